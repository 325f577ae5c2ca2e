//! Finds a Go module's tests in its source files, which is where Go itself looks for them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use super::folder;
use crate::base::RepoPath;
use crate::base::process::{self, Job, Stream, Watcher};
use crate::base::text::regex;
use crate::runners::report::TestKey;
use crate::runners::{RunnerRequest, ToolError};

static DECLARATION: LazyLock<Regex> = LazyLock::new(|| regex(r"(?m)^func\s+((?:Test|Example|Fuzz)\w*)\s*\("));

pub struct Module {
    import_path: String,
    dir: RepoPath,
    /// The test functions, including those that a build constraint hides.
    pub tests: Vec<TestKey>,
    /// The folders of the packages that declare `TestMain`.
    pub with_main: BTreeSet<RepoPath>,
    /// The folders of the packages that use Ginkgo, which refuses to run under `-parallel`.
    pub with_ginkgo: BTreeSet<RepoPath>,
}

impl Module {
    pub fn read(request: &RunnerRequest) -> Result<Self, ToolError> {
        let tree = request.env.tree;
        let mut above = request.runner.dir.ancestors();
        let found = above.find_map(|dir| Some((module_name(&tree.text(&dir.join("go.mod"))?)?, dir)));
        let (import_path, dir) =
            found.ok_or_else(|| ToolError::new("no go.mod names a module; check the runner's `dir`"))?;
        let (tests, with_main, with_ginkgo) = Default::default();
        let mut module = Self { import_path, dir, tests, with_main, with_ginkgo };
        for file in test_files(request) {
            let text = tree.text(file).unwrap_or_default();
            if text.contains("github.com/onsi/ginkgo") {
                module.with_ginkgo.extend(file.parent());
            }
            for found in DECLARATION.captures_iter(&text) {
                match &found[1] {
                    "TestMain" => module.with_main.extend(file.parent()),
                    name => module.tests.push(TestKey { file: Some(file.clone()), parts: vec![name.into()] }),
                }
            }
        }
        module.drop_hidden_namesakes(request)?;
        Ok(module)
    }

    /// The folder of the package with that import path.
    pub fn folder_of(&self, import_path: &str) -> Option<RepoPath> {
        match import_path.strip_prefix(&self.import_path)? {
            "" => Some(self.dir.clone()),
            rest => Some(self.dir.join(rest.strip_prefix('/')?)),
        }
    }

    /// Go reports a test without its file. Where two files of a package declare the name, ask Go which is built.
    fn drop_hidden_namesakes(&mut self, request: &RunnerRequest) -> Result<(), ToolError> {
        let mut counts = BTreeMap::<_, usize>::new();
        self.tests.iter().for_each(|test| *counts.entry((folder(test), &test.parts)).or_default() += 1);
        let folders: BTreeSet<_> = counts.into_iter().filter(|(_, count)| *count > 1).map(|(key, _)| key.0).collect();
        if !folders.is_empty() {
            let built = listed_files(request, &["TestGoFiles", "XTestGoFiles"], &folders)?;
            self.tests.retain(|t| !folders.contains(&folder(t)) || t.file.as_ref().is_some_and(|f| built.contains(f)));
        }
        Ok(())
    }
}

fn test_files<'a>(request: &RunnerRequest<'a>) -> impl Iterator<Item = &'a RepoPath> {
    let (tree, root) = (request.env.tree, &request.runner.dir);
    let modules = tree.files.iter().filter(|file| file.file_name() == "go.mod").filter_map(RepoPath::parent);
    let inner: Vec<_> = modules.filter(|dir| dir.is_within(root) && dir != root).collect();
    let is_ignored_by_go = |part: &str| part.starts_with(['.', '_']) || matches!(part, "testdata" | "vendor");
    tree.files.iter().filter(move |file| {
        file.as_str().ends_with("_test.go")
            && file.is_within(root)
            && !inner.iter().any(|dir| file.is_within(dir))
            && !file.as_str()[root.as_str().len()..].split('/').any(is_ignored_by_go)
    })
}

/// The files in these fields of the packages, such as `GoFiles`, which hold only what the build constraints let in.
/// It runs `go list` in place of `go test`, with the flags of the runner's command that select files.
pub fn listed_files(
    request: &RunnerRequest,
    fields: &[&str],
    folders: &BTreeSet<RepoPath>,
) -> Result<BTreeSet<RepoPath>, ToolError> {
    let words = &request.runner.command;
    let (mut command, flags) = match words.iter().position(|word| word == "test") {
        Some(at @ 1..) => {
            let mut command = process::command(request.program(&words[0]));
            command.args(&words[1..at]);
            (command, &words[at..])
        }
        _ => (process::command("go"), &words[..]),
    };
    request.enter_dir(&mut command);
    let print = |field: &&str| ["{{range .", field, r#"}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}"#].concat();
    command.args(["list", "-e", &format!("-f={}", fields.iter().map(print).collect::<String>())]);
    for (at, word) in flags.iter().enumerate().filter(|(_, word)| word.starts_with('-')) {
        match word.trim_start_matches('-') {
            "tags" | "mod" => _ = command.args(flags[at..].iter().take(2)),
            "race" | "msan" | "asan" => _ = command.arg(word),
            flag if flag.starts_with("tags=") || flag.starts_with("mod=") => _ = command.arg(word),
            _ => {}
        }
    }
    command.args(folders.iter().map(|dir| package_argument(request, dir)));
    let mut files = Files { request, found: BTreeSet::new() };
    let finished = request.start(Job::new(command), &mut files)?;
    if !finished.succeeded() {
        return Err(ToolError::quoting("`go list` cannot tell which files are built", &finished.stderr));
    }
    Ok(files.found)
}

pub fn module_name(manifest: &str) -> Option<String> {
    let name = manifest.lines().find_map(|line| line.trim().strip_prefix("module")?.split_whitespace().next())?;
    Some(name.trim_matches('"').to_owned())
}

/// Names a package's folder on Go's command line.
pub fn package_argument(request: &RunnerRequest, folder: &RepoPath) -> std::path::PathBuf {
    std::path::Path::new(".").join(RepoPath::relative(&request.dir(), &request.env.tree.root.join(folder)))
}

struct Files<'a> {
    request: &'a RunnerRequest<'a>,
    found: BTreeSet<RepoPath>,
}

impl Watcher for Files<'_> {
    fn line(&mut self, stream: Stream, line: &str) {
        self.found.extend((stream == Stream::Out).then(|| self.request.repo_path(&self.request.dir(), line)));
    }
}
