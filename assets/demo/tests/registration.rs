use shop::registration::Accounts;

#[test]
fn registers_a_new_user() {
    let mut accounts = Accounts::default();
    assert_eq!(accounts.register("ada@example.com", "long enough"), 201);
}

#[test]
fn rejects_a_short_password() {
    let mut accounts = Accounts::default();
    assert_eq!(accounts.register("ada@example.com", "short"), 400);
}

#[test]
fn rejects_a_duplicate_email() {
    let mut accounts = Accounts::default();
    accounts.register("ada@example.com", "long enough");
    assert_eq!(accounts.register("ada@example.com", "another one"), 409);
}

#[test]
fn rejects_a_duplicate_in_other_case() {
    let mut accounts = Accounts::default();
    accounts.register("ada@example.com", "long enough");
    let status = accounts.register("Ada@Example.com", "another one");
    assert_eq!(status, 409, "the same mailbox got a second account");
}
