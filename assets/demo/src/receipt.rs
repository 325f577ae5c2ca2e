//! Prints what was bought.

pub fn total(cents: &[u64]) -> Option<String> {
    let sum: u64 = cents.iter().sum();
    (!cents.is_empty()).then(|| format!("Total: {}.{:02}", sum / 100, sum % 100))
}
