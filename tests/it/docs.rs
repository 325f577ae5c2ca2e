//! The manual's links lead somewhere, and its first pages need few of specdeck's own words.

use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use regex::Regex;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn read(file: &Path) -> String {
    std::fs::read_to_string(file).unwrap()
}

fn events(page: &str) -> Parser<'_> {
    Parser::new_ext(page, Options::ENABLE_TABLES)
}

fn manual() -> Vec<PathBuf> {
    std::fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().path()).collect()
}

/// The names that GitHub gives to a page's headings.
fn anchors(page: &str) -> Vec<String> {
    let (mut anchors, mut heading) = (Vec::new(), None);
    for event in events(page) {
        match (event, &mut heading) {
            (Event::Start(Tag::Heading { .. }), _) => heading = Some(String::new()),
            (Event::Text(text) | Event::Code(text), Some(heading)) => heading.push_str(&text.to_lowercase()),
            (Event::End(TagEnd::Heading(_)), _) => anchors.extend(heading.take()),
            _ => {}
        }
    }
    let is_dropped = |it: char| !it.is_alphanumeric() && !"-_".contains(it);
    anchors.iter().map(|heading| heading.replace(' ', "-").replace(is_dropped, "")).collect()
}

#[test]
fn every_link_leads_to_one_file_or_heading() {
    let (mut followed, mut broken) = (0, Vec::new());
    for file in manual().into_iter().chain(["README.md", "CHANGELOG.md"].map(|name| root().join(name))) {
        for event in events(&read(&file)) {
            let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event else { continue };
            if dest_url.contains("://") {
                continue;
            }
            let (path, anchor) = dest_url.split_once('#').unwrap_or((&dest_url, ""));
            let target = if path.is_empty() { file.clone() } else { file.with_file_name(path) };
            let headings = || anchors(&read(&target)).into_iter().filter(|own| own == anchor).count();
            if !target.exists() || !anchor.is_empty() && headings() != 1 {
                broken.push(format!("{}: {dest_url}", file.display()));
            }
            followed += 1;
        }
    }
    assert!(followed > 100 && broken.is_empty(), "of {followed} links, these are broken or ambiguous: {broken:#?}");
}

#[test]
fn the_readme_lists_every_page() {
    let readme = read(&root().join("README.md"));
    for page in manual() {
        let link = format!("](docs/{}) |", page.file_name().unwrap().display());
        assert!(readme.contains(&link), "the table of pages lacks {}", page.display());
    }
}

#[test]
fn the_readme_and_the_tutorial_need_only_the_ten_daily_words() {
    let glossary = read(&root().join("docs/reviewing.md"));
    let (daily, others) = glossary.split_once("## Glossary").unwrap().1.split_once("\n### ").unwrap();
    let word = Regex::new(r"(?m)^\| \[?([\w ]+?)(\]\S+)? \|").unwrap();
    let words = |table| word.captures_iter(table).skip(1).map(|row| row[1].to_owned()).collect::<Vec<_>>();
    assert_eq!(words(daily).len(), 10);
    let other_word = Regex::new(&format!(r"(?i)\b({})s?\b", words(others).join("|"))).unwrap();
    for (name, end) in [("README.md", "## Speed"), ("docs/tutorial.md", "Read on in")] {
        let page = read(&root().join(name));
        let found = other_word.find(page.split_once(end).unwrap().0);
        assert_eq!(found.map(|it| it.as_str()), None, "{name} needs one word more");
    }
}
