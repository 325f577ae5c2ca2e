//! Signs users up.

#[derive(Default)]
pub struct Accounts {
    emails: Vec<String>,
}

impl Accounts {
    /// Gives the HTTP status of the attempt.
    pub fn register(&mut self, email: &str, _password: &str) -> u16 {
        self.emails.push(email.to_string());
        201
    }
}
