//! Works out what delivery costs.

/// The fee in cents.
pub fn fee(order_cents: u64, grams: u64, is_abroad: bool) -> Result<u64, &'static str> {
    if grams > 30_000 {
        return Err("TOO_HEAVY");
    }
    if is_abroad {
        let customs = order_cents / 10;
        return Ok(1500 + customs);
    }
    if order_cents >= 5000 {
        return Ok(0);
    }
    Ok(490 + grams / 1000 * 50)
}

/// What the parcels of an order weigh on average.
pub fn mean_grams(parcels: &[usize]) -> usize {
    parcels.iter().sum::<usize>() / parcels.len()
}
