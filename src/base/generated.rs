//! For tests that keep a generated part of the docs current.

const MARK: &str = "<!-- From here on generated. `UPDATE_DOCS=1 cargo test --lib` rewrites it. -->\n";

pub fn assert_current(doc: &str, generated: &str) {
    let file = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(doc);
    let page = std::fs::read_to_string(&file).unwrap();
    let (written, stored) = page.split_once(MARK).unwrap();
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(file, format!("{written}{MARK}{generated}")).unwrap();
    } else {
        assert_eq!(stored, generated, "{doc} is out of date");
    }
}
