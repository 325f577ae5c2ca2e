//! Signs users up.

#[derive(Default)]
pub struct Accounts {
    emails: Vec<String>,
}

impl Accounts {
    /// Gives the HTTP status of the attempt.
    pub fn register(&mut self, email: &str, password: &str) -> u16 {
        if password.chars().count() < 8 {
            return 400;
        }
        if self.emails.contains(&email.to_lowercase()) {
            return 409;
        }
        self.emails.push(email.to_lowercase());
        201
    }
}
