//! Limits how often a client may call.

#[derive(Default)]
pub struct Limiter {
    calls: Vec<u64>,
}

impl Limiter {
    pub fn allows(&mut self, second: u64) -> bool {
        self.calls.push(second);
        self.calls.len() <= 3
    }
}
