//! The cockpit.
pub fn run(_: &std::path::Path, _: Option<&str>) -> crate::base::Result<()> {
    Ok(())
}
