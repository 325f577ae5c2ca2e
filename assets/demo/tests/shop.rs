use shop::{limiter::Limiter, receipt, refund::refund, shipping::mean_grams};

#[test]
fn refuses_the_fourth_call() {
    let mut limiter = Limiter::default();
    let answers = [0, 1, 2, 3].map(|second| limiter.allows(second));
    assert_eq!(answers, [true, true, true, false]);
}

#[test]
fn forgets_calls_after_a_minute() {
    let mut limiter = Limiter::default();
    let answers = [0, 1, 2, 70].map(|second| limiter.allows(second));
    assert!(answers[3], "calls from over a minute ago still count");
}

#[test]
fn refunds_a_part() {
    assert_eq!(refund(1000, 300), Ok(700));
}

#[test]
fn refuses_to_refund_more_than_was_paid() {
    assert_eq!(refund(1000, 1001), Err("AMOUNT_TOO_LARGE"));
}

#[test]
fn adds_up_the_receipt() {
    assert_eq!(receipt::total(&[250, 1005]).as_deref(), Some("Total: 12.55"));
}

#[test]
fn refuses_an_empty_receipt() {
    assert_eq!(receipt::total(&[]), None);
}

#[test]
fn averages_the_parcels() {
    assert_eq!(mean_grams(&[2000, 4000]), 3000);
}
