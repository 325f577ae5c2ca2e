//! Finds the files that a plan's tasks name.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use regex::Regex;

use super::tasks::PlanTask;
use crate::base::RepoPath;
use crate::base::text::regex;

/// Without one of these, a word such as `console.log` is a file only if the repository has it.
const EXTENSIONS: &str = "rs|py|go|ts|tsx|js|jsx|mjs|cjs|vue|svelte|java|kt|swift|cs|csproj|rb|php|c|h|cpp|hpp|lisp|sh|sql|\
                          toml|json|yaml|yml|xml|css|html|md";

const MANIFESTS: [&str; 7] =
    ["Cargo.toml", "package.json", "pyproject.toml", "setup.py", "go.mod", "pom.xml", "build.gradle"];

/// Path rules for the files that the tasks name. `files` are those of the repository, sorted.
pub fn allow_list(tasks: &[PlanTask], plan: &RepoPath, files: &[RepoPath]) -> Vec<String> {
    static WORD: LazyLock<Regex> =
        LazyLock::new(|| regex(r"[a-z]+://\S+|(?:[A-Za-z0-9_.*/@~$-]|\{[\w,.-]+\}|\[[\w.]+\]|<[\w-]+>|\(\w+\)/)+"));
    static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| regex(r"<[\w-]+>|\{\w+\}"));
    // To run a script or to follow a guide is not to change it.
    static ONLY_USES: LazyLock<Regex> = LazyLock::new(|| regex(r"^(?:[\W\d]|T\d+|\[\w+\])*(?:Run|Execute|See|Read)\b"));
    let lines = tasks.iter().flat_map(|task| task.text.lines()).filter(|line| !ONLY_USES.is_match(line));
    let member = Member::around(plan, files);
    let listed = |file: &String| {
        let file = file.replace('\\', "/");
        let rule = format!("{}{}", file.trim_start_matches("./"), if file.ends_with('/') { "**" } else { "" });
        match &member {
            Some(member) if is_inside(&rule) && member.is_meant_by(&rule, files) => {
                member.folder.join(&rule).to_string()
            }
            _ => rule,
        }
    };
    let mut rules: BTreeSet<String> = tasks.iter().flat_map(|task| &task.files).map(listed).collect();
    let (mut resolved, mut doubtful) = (HashMap::new(), BTreeSet::new());
    for line in lines {
        let mut named = Vec::new();
        for word in WORD.find_iter(line).map(|word| without_marks(word.as_str())) {
            named.extend_from_slice(resolved.entry(word).or_insert_with(|| {
                let word = word.trim_start_matches("./").replace(".../", "**/");
                let word = PLACEHOLDER.replace_all(&word, "*");
                match &member {
                    Some(member) if member.is_meant_by(&word, files) => member.resolve(&word),
                    _ => resolve(&word, plan, files),
                }
            }));
        }
        // In "test that `out/` is made, in tests/a.rs", an unknown folder is the test's data.
        let names_a_file = named.iter().any(|rule| rule.contains('/') && !rule.contains('*'));
        for rule in named {
            if names_a_file && rule.ends_with("/**") { &mut doubtful } else { &mut rules }.insert(rule);
        }
    }
    let top = |path: &str| path.split('/').next().map(str::to_owned);
    let known: BTreeSet<_> =
        files.iter().map(RepoPath::as_str).chain(rules.iter().map(String::as_str)).map(top).collect();
    rules.extend(doubtful.into_iter().filter(|rule| rule.starts_with("**/") || known.contains(&top(rule))));
    // To mention the folder of all plans is no leave to edit the others.
    let home = plan.parent().map(|home| format!("{home}/**"));
    rules.retain(|rule| Some(rule) != home.as_ref());
    rules.retain(|rule| is_inside(rule) && globset::Glob::new(rule).is_ok());
    let is_covered = |rule: &String| {
        let anywhere = member.as_ref().and_then(|member| rule.strip_prefix(&format!("{}/**/", member.folder)));
        let name = anywhere.or(rule.strip_prefix("**/")).map(|name| format!("/{name}"));
        let in_folder = |other: &str| other.strip_suffix("**").is_some_and(|folder| rule.starts_with(folder));
        let in_full = |other: &str| name.as_ref().is_some_and(|name| format!("/{other}").ends_with(name));
        rules.iter().any(|other| other != rule && (in_folder(other) || in_full(other)))
    };
    rules.iter().filter(|rule| !is_covered(rule)).cloned().collect()
}

/// The package of a monorepo that a plan lies in. The plan's paths start there.
struct Member {
    folder: RepoPath,
    /// These two are relative to the folder.
    plan: RepoPath,
    files: Vec<RepoPath>,
}

impl Member {
    fn around(plan: &RepoPath, files: &[RepoPath]) -> Option<Self> {
        let is_package = |folder: &RepoPath| {
            MANIFESTS.iter().any(|name| files.binary_search(&folder.join(name)).is_ok())
                || has_path(files, folder.join("src").as_str())
        };
        let mut above = plan.ancestors().skip(1).take_while(|folder| !folder.is_root());
        let folder = above.find(is_package)?;
        let start = format!("{folder}/");
        let within = |path: &RepoPath| path.as_str().strip_prefix(&start).map(RepoPath::from);
        Some(Self { plan: within(plan)?, files: files.iter().filter_map(within).collect(), folder })
    }

    /// A path starts at the repository's root only if more of it exists there than in the member.
    fn is_meant_by(&self, path: &str, all_files: &[RepoPath]) -> bool {
        let known_parts = |files: &[RepoPath]| {
            let ends = path.match_indices('/').map(|(at, _)| at).chain([path.len()]);
            ends.take_while(|end| has_path(files, &path[..*end])).count()
        };
        known_parts(&self.files) >= known_parts(all_files)
    }

    fn resolve(&self, word: &str) -> Vec<String> {
        let rules = resolve(word, &self.plan, &self.files);
        rules.iter().map(|rule| format!("{}/{rule}", self.folder)).collect()
    }
}

/// Whether it is a file or a folder.
fn has_path(files: &[RepoPath], path: &str) -> bool {
    let path = RepoPath::from(path);
    files.iter().any(|file| file.is_within(&path))
}

/// Takes away emphasis, and the full stop of the sentence.
fn without_marks(word: &str) -> &str {
    let word = word.trim_end_matches(['.', '_']);
    let word = if word.starts_with("**/") { word } else { word.trim_start_matches("**") };
    if word.ends_with("/**") { word } else { word.trim_end_matches("**") }
}

fn is_inside(rule: &str) -> bool {
    rule.contains(char::is_alphanumeric)
        && !rule.starts_with(['/', '~', '!', '@', '-'])
        && !rule.contains(['$', '`', ':', '\n'])
        && !rule.split('/').any(|part| part == "..")
}

fn resolve(word: &str, plan: &RepoPath, files: &[RepoPath]) -> Vec<String> {
    let has = |path: &RepoPath| files.binary_search(path).is_ok();
    if has(&word.into()) || word == ".gitignore" {
        return vec![word.to_owned()];
    }
    if !word.contains(['/', '.']) || !is_inside(word) || has(&plan.join(word)) {
        return Vec::new();
    }
    // Tasks often give only the end of a path.
    let tail = format!("/{word}");
    let namesakes: Vec<_> = files.iter().map(RepoPath::as_str).filter(|file| file.ends_with(&tail)).collect();
    if !namesakes.is_empty() {
        return namesakes.iter().filter(|_| namesakes.len() <= 3).map(|file| (*file).to_owned()).collect();
    }
    let (folder, name) = word.rsplit_once('/').unwrap_or(("", word));
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    let is_known = EXTENSIONS.split('|').any(|known| known == extension) && !stem.is_empty();
    let is_folder_here = |folder: &str| {
        files.iter().any(|file| file.as_str().strip_prefix(folder).is_some_and(|rest| rest.starts_with('/')))
    };
    if folder.is_empty() {
        // `Node.js` is no file, and a document that is named without a folder is one of the plan's.
        let is_other =
            extension == "js" && stem.starts_with(char::is_uppercase) || extension == "md" || stem.contains('*');
        return if is_known && !is_other { vec![format!("**/{word}")] } else { Vec::new() };
    }
    let top = word.split('/').next().unwrap_or_default();
    let rule = match name {
        _ if top.contains('.') && !top.starts_with('.') && !is_folder_here(top) => return Vec::new(),
        // A slash after a word also means "or", and a folder may be one of the plan's.
        "" if !is_folder_here(top)
            && (folder == top && top.contains(char::is_uppercase) || is_folder_here(plan.join(top).as_str())) =>
        {
            return Vec::new();
        }
        "" | "*" | "**" => format!("{}/**", folder.trim_end_matches("/**")),
        _ if is_folder_here(word) => format!("{word}/**"),
        _ if is_known || !stem.is_empty() && extension.starts_with(|c: char| c.is_ascii_lowercase()) => word.to_owned(),
        _ => return Vec::new(),
    };
    // A folder that is not at the root may be one further down, or be made beside the module of its name.
    let inner = [format!("/{top}/"), format!("/{top}.")];
    let is_deeper =
        !is_folder_here(top) && files.iter().any(|file| inner.iter().any(|part| file.as_str().contains(part)));
    vec![if is_deeper { format!("**/{rule}") } else { rule }]
}
