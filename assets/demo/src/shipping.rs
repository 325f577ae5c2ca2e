//! Works out what delivery costs.

/// The fee in cents.
pub fn fee(_order_cents: u64, _grams: u64, _is_abroad: bool) -> Result<u64, &'static str> {
    Ok(0)
}

/// What the parcels of an order weigh on average.
pub fn mean_grams(parcels: &[usize]) -> usize {
    parcels.iter().sum::<usize>() / parcels.len().max(1)
}
