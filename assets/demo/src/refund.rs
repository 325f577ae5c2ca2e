//! Pays money back.

pub fn refund(paid_cents: u64, asked_cents: u64) -> Result<u64, &'static str> {
    paid_cents.checked_sub(asked_cents).ok_or("AMOUNT_TOO_LARGE")
}
