//! Where plans lie, and which of their files holds what.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::Path;

use super::inline::plain;
use super::model::{PlanFormat, Requirements};
use super::tasks::{self, PlanTask};
use super::{feature, headings, markdown, prose};
use crate::base::{Context, Error, RepoPath, Result, text};
use crate::contract::{ContractFiles, Disk};

const SIZE_LIMIT: usize = 1 << 20;
/// These tools' folders are often ignored by git.
const PRIVATE_HOMES: [&str; 2] = [".coderrr/specs", ".kiro/specs"];
const SAMPLE_FOLDERS: [&str; 7] =
    ["node_modules", "vendor", "third_party", "fixtures", "__fixtures__", "testdata", "templates"];

/// A plan's folder, or a `.feature` file.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Plan {
    pub path: RepoPath,
    pub format: PlanFormat,
}

fn has_folder(path: &RepoPath, name: &str) -> bool {
    path.as_str().split('/').any(|folder| folder == name)
}

/// The plans in their tools' usual places, sorted by path. `files` are those of the repository, sorted.
pub fn discover(root: &Path, files: &[RepoPath]) -> Result<Vec<Plan>> {
    let mut candidates = BTreeSet::new();
    for file in files {
        let is_usual = match file.file_name() {
            "requirements.md" | "bugfix.md" => PRIVATE_HOMES.iter().any(|home| file.as_str().contains(home)),
            "proposal.md" => file.as_str().contains("openspec/changes/"),
            "spec.md" if !has_folder(file, "openspec") => file.parent().is_some_and(|folder| {
                let has = |name| files.binary_search(&folder.join(name)).is_ok();
                has_folder(&folder, "specs")
                    && (folder.file_name().starts_with(|c: char| c.is_ascii_digit())
                        || has("tasks.md")
                        || has("plan.md"))
            }),
            _ => file.extension() == "feature",
        };
        if is_usual && !SAMPLE_FOLDERS.iter().any(|name| has_folder(file, name)) {
            candidates.insert(file.clone());
        }
    }
    for home in PRIVATE_HOMES {
        candidates.extend(entries(root, &home.into())?);
    }
    let plans: BTreeSet<_> = candidates.iter().filter_map(|path| Plan::at(root, path)).collect();
    Ok(plans.into_iter().collect())
}

/// What a folder holds, sorted. One that does not exist holds nothing.
fn entries(root: &Path, folder: &RepoPath) -> Result<Vec<RepoPath>> {
    let listed = match std::fs::read_dir(root.join(folder)) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(Vec::new()),
        listed => listed.and_then(Iterator::collect::<std::io::Result<Vec<_>>>),
    };
    let listed = listed.cannot(format_args!("list {folder}"))?;
    let mut paths: Vec<_> = listed.iter().map(|entry| folder.join(&entry.file_name().to_string_lossy())).collect();
    paths.sort();
    Ok(paths)
}

/// Text that was pasted from a web page has spaces that Markdown does not take for such.
fn read(root: &Path, path: &RepoPath) -> Result<Option<String>> {
    let is_odd_space = |c| matches!(c, '\u{a0}' | '\u{2000}'..='\u{200a}' | '\u{202f}' | '\u{205f}');
    Ok(read_as_written(root, path)?.map(|text| text.replace(is_odd_space, " ").replace(['\u{200b}', '\u{feff}'], "")))
}

fn read_as_written(root: &Path, path: &RepoPath) -> Result<Option<String>> {
    let Some(bytes) = Disk(root).read(path).cannot(format_args!("read {path}"))? else { return Ok(None) };
    if bytes.len() > SIZE_LIMIT {
        return Err(Error::input(format!("{path} is over the limit of 1 MB")).hint("split the plan"));
    }
    match str::from_utf8(&bytes) {
        Ok(content) => Ok(Some(text::normalised(content))),
        Err(_) => Err(Error::input(format!("{path} is not UTF-8")).hint("save it as UTF-8")),
    }
}

impl Plan {
    /// The plan at a folder, or at one of its files.
    pub fn at(root: &Path, path: &RepoPath) -> Option<Self> {
        let is_file = root.join(path).is_file();
        if is_file && path.extension().eq_ignore_ascii_case("feature") {
            return Some(Self { path: path.clone(), format: PlanFormat::Gherkin });
        }
        let path = if is_file && path.extension() == "md" { path.parent()? } else { path.clone() };
        let has = |name: &str| root.join(path.join(name)).is_file();
        let format = if has("proposal.md") || has("spec.md") && has_folder(&path, "openspec") {
            PlanFormat::OpenSpec
        } else if has("requirements.md") && has_folder(&path, ".coderrr") {
            PlanFormat::Coderrr
        } else if has("spec.md") {
            PlanFormat::SpecKit
        } else if has("requirements.md") || has("bugfix.md") {
            PlanFormat::Kiro
        } else {
            return None;
        };
        (!path.is_root()).then_some(Self { path, format })
    }

    /// The plan that a contract was imported from. OpenSpec moves a finished change into its archive.
    pub fn once_at(root: &Path, path: &RepoPath) -> Result<Option<Self>> {
        if let Some(plan) = Self::at(root, path) {
            return Ok(Some(plan));
        }
        let archived = entries(root, &path.parent().unwrap_or_default().join("archive"))?;
        Ok(archived.iter().rev().filter_map(|folder| Self::at(root, folder)).find(|plan| plan.was_at(path)))
    }

    pub fn was_at(&self, path: &RepoPath) -> bool {
        let home = self.path.parent().and_then(|archive| archive.parent());
        self.path == *path || self.is_archived() && home == path.parent() && self.slug() == path.file_name()
    }

    pub fn is_archived(&self) -> bool {
        self.format == PlanFormat::OpenSpec && self.path.parent().is_some_and(|folder| folder.file_name() == "archive")
    }

    /// Path rules for the plan's own files. OpenSpec's archiving moves the folder, and merges its specs into the project's.
    pub fn own_paths(&self, root: &Path) -> Result<Vec<String>> {
        let mut rules = vec![format!("{}/**", self.path)];
        let changes = self.path.parent().filter(|folder| folder.file_name() == "changes");
        if let Some(changes) = changes.filter(|_| self.format == PlanFormat::OpenSpec) {
            rules.push(format!("{changes}/archive/????-??-??-{}/**", self.slug()));
            let (home, own) = (changes.parent().unwrap_or_default(), format!("{}/", self.path));
            for file in self.requirement_files(root)? {
                let delta = file.as_str().strip_prefix(&own).filter(|delta| delta.starts_with("specs/"));
                rules.extend(delta.map(|delta| home.join(delta).to_string()));
            }
        }
        Ok(rules)
    }

    /// The name of its folder or file, without the date that an archive adds.
    pub fn slug(&self) -> &str {
        let name = self.path.file_name();
        let undated =
            name.get(11..).filter(|_| self.is_archived() && name[..11].chars().all(|c| c.is_ascii_digit() || c == '-'));
        match self.format {
            PlanFormat::Gherkin => name.rsplit_once('.').map_or(name, |(stem, _)| stem),
            _ => undated.filter(|rest| !rest.is_empty()).unwrap_or(name),
        }
    }

    fn texts(&self, root: &Path, paths: impl IntoIterator<Item = RepoPath>) -> Result<Vec<String>> {
        paths.into_iter().filter_map(|path| read(root, &path).transpose()).collect()
    }

    /// The files that say what is asked for. Some of them may not exist.
    fn requirement_files(&self, root: &Path) -> Result<Vec<RepoPath>> {
        let named = |names: &[&str]| names.iter().map(|name| self.path.join(name)).collect::<Vec<_>>();
        Ok(match self.format {
            PlanFormat::Gherkin => vec![self.path.clone()],
            PlanFormat::SpecKit => named(&["spec.md"]),
            PlanFormat::Coderrr | PlanFormat::Kiro => named(&["requirements.md", "bugfix.md"]),
            PlanFormat::OpenSpec => {
                let (mut files, mut level) = (named(&["proposal.md", "spec.md"]), named(&["specs"]));
                // A link that leads back up must not make this endless.
                for _ in 0..5 {
                    level = level.iter().map(|folder| entries(root, folder)).collect::<Result<Vec<_>>>()?.concat();
                    files.extend(level.iter().filter(|file| file.extension() == "md").cloned());
                }
                files
            }
        })
    }

    /// The plan's other files and folders, which a contract only points to.
    pub fn other_files(&self, root: &Path) -> Result<Vec<RepoPath>> {
        let copied = self.requirement_files(root)?;
        let is_other =
            |path: &RepoPath| !path.file_name().starts_with('.') && !copied.iter().any(|file| file.is_within(path));
        Ok(entries(root, &self.path)?.into_iter().filter(is_other).collect())
    }

    fn feature(&self, root: &Path) -> Result<(String, Requirements)> {
        let (path, content) = (&self.path, read(root, &self.path)?.unwrap_or_default());
        feature::parse(&content).map_err(|cause| {
            if !content.lines().any(|line| line.contains(':') && !line.trim_start().starts_with(['#', '@'])) {
                return Error::input(format!("{path} has no feature"))
                    .hint("write a `Feature:` line and its scenarios");
            }
            // The parser tells how far it got, which may be past the mistake.
            let line = feature::line_of(&cause).filter(|line| *line <= content.lines().count());
            let place = line.map(|line| format!(": the mistake is in line {line} or above it")).unwrap_or_default();
            Error::input(format!("{path} is not Gherkin{place}"))
                .hint("open it with `Feature:`, put steps beneath a `Scenario:`, and check their keywords")
        })
    }

    pub fn title(&self, root: &Path) -> Result<String> {
        let title = match self.format {
            PlanFormat::Gherkin => Some(self.feature(root)?.0),
            _ => {
                let own = ["proposal.md", "spec.md", "requirements.md"].map(|name| self.path.join(name));
                let text = self.texts(root, own)?.into_iter().next().unwrap_or_default();
                let title = markdown::sections(&text)
                    .iter()
                    .find(|section| section.level() == 1)
                    .map(|first| plain(first.title()));
                // Kiro gives every plan the same title, in the plan's language.
                let is_own = |title: &String| {
                    (self.format != PlanFormat::Kiro || title.contains([':', '：']))
                        && headings::topic(title).is_none()
                        && !["proposal", "requirements"].contains(&title.to_lowercase().as_str())
                };
                title.filter(is_own).map(|title| match self.format {
                    PlanFormat::Coderrr => title.trim_start_matches("Requirements: ").to_owned(),
                    _ => headings::after_label(&title).to_owned(),
                })
            }
        };
        Ok(title.filter(|title| !title.is_empty()).unwrap_or_else(|| self.slug().replace(['-', '_'], " ")))
    }

    pub fn tasks(&self, root: &Path) -> Result<Vec<PlanTask>> {
        Ok(read(root, &self.path.join("tasks.md"))?.map(|text| tasks::parse(&text)).unwrap_or_default())
    }

    pub fn requirements(&self, root: &Path) -> Result<Requirements> {
        if self.format == PlanFormat::Gherkin {
            return Ok(self.feature(root)?.1);
        }
        let (mut plan, documents) = (Requirements::default(), self.texts(root, self.requirement_files(root)?)?);
        for text in &documents {
            plan.add_document(text, self.format);
        }
        if let Some(first) = documents.first().filter(|_| plan.intent.is_empty()) {
            plan.add_first_words(first);
        }
        let designs = self.texts(root, ["design.md", "plan.md"].map(|name| self.path.join(name)))?;
        for text in &designs {
            plan.add_design(text);
        }
        Ok(plan)
    }

    /// A hash of the requirements' words. Ticks, white space and a line such as `**Status**:` do not count.
    pub fn digest(&self, root: &Path) -> Result<String> {
        let mut hasher = blake3::Hasher::new();
        for path in self.requirement_files(root)? {
            let Some(text) = read_as_written(root, &path)? else { continue };
            let (head, body) = text.split_at(text.find("\n##").unwrap_or(text.len()));
            for line in head.lines().filter(|line| !prose::is_bookkeeping(line)).chain(body.lines()) {
                let line = line.replacen("[x]", "[ ]", 1).replacen("[X]", "[ ]", 1);
                for word in line.split_whitespace() {
                    hasher.update(word.as_bytes()).update(b" ");
                }
            }
        }
        Ok(hasher.finalize().to_hex()[..16].to_owned())
    }
}
