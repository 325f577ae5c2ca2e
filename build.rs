//! Links the program to a fixed address, on Linux with glibc.
//!
//! specdeck starts itself once for each test program of a Rust project. At a random address, each start would first
//! adjust 70,000 pointers, which adds a tenth to a quick `lifecycle` and 2 MB to the cockpit.

use std::env;

fn main() {
    let has = |name: &str, value: &str| env::var(name).is_ok_and(|values| values.split(',').any(|it| it == value));
    let is_glibc = has("CARGO_CFG_TARGET_OS", "linux") && has("CARGO_CFG_TARGET_ENV", "gnu");
    if is_glibc && !has("CARGO_CFG_TARGET_FEATURE", "crt-static") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
