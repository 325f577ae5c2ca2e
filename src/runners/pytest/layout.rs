//! Which folders are Python projects, and where pytest finds their settings.

use super::environment::site_packages;
use crate::base::RepoPath;
use crate::runners::Runners;
use crate::source::is_test_file;

const PACKAGE_MANIFESTS: [&str; 2] = ["pyproject.toml", "setup.py"];
const SETTINGS: [&str; 5] = ["pytest.ini", ".pytest.ini", "pytest.toml", "setup.cfg", "tox.ini"];

pub fn is_named_as_a_test(file: &RepoPath) -> bool {
    let name = file.file_name();
    name.starts_with("test_") && name.ends_with(".py") || name.ends_with("_test.py")
}

pub fn marks_a_project(project: &Runners, file: &RepoPath) -> bool {
    let (name, dir) = (file.file_name(), || file.parent().unwrap_or_default());
    match name {
        "requirements.txt" => !is_test_file(&dir().join("x.py")),
        _ if SETTINGS.contains(&name) => package_tested_by(project, &dir()).is_none(),
        _ => PACKAGE_MANIFESTS.contains(&name),
    }
}

/// The package above `dir`, if `dir` is a folder of tests that holds all of that package's.
fn package_tested_by(project: &Runners, dir: &RepoPath) -> Option<RepoPath> {
    let is_package =
        |dir: &RepoPath| PACKAGE_MANIFESTS.iter().any(|name| project.tree.files.binary_search(&dir.join(name)).is_ok());
    let package_of = |dir: Option<RepoPath>| std::iter::successors(dir, RepoPath::parent).find(is_package);
    let package = package_of(Some(dir.clone())).filter(|package| package != dir && is_test_file(&dir.join("x.py")))?;
    let is_elsewhere = |file: &RepoPath| {
        is_named_as_a_test(file) && !file.is_within(dir) && package_of(file.parent()).as_ref() == Some(&package)
    };
    (!project.own_files().any(is_elsewhere)).then_some(package)
}

/// The folder of a package's tests, if it has settings of its own. pytest reads them only when it is given that folder.
pub fn folder_with_settings(project: &Runners, package: &RepoPath) -> Option<RepoPath> {
    let folders = project.own_files().filter(|file| SETTINGS.contains(&file.file_name())).filter_map(RepoPath::parent);
    folders.filter(|dir| dir.is_within(package)).find(|dir| package_tested_by(project, dir).as_ref() == Some(package))
}

/// Whether the folder has an environment of its own, or one above it has the package that the folder declares.
pub fn is_installed_in(project: &Runners, dir: &RepoPath, name: Option<&str>) -> bool {
    let environments = |dir: &RepoPath| [".venv", "venv"].map(|name| project.tree.root.join(dir).join(name));
    let start = name.map(|name| format!("{}-", name.to_lowercase().replace(['-', '.'], "_")));
    let above = dir.ancestors().skip(1).flat_map(|dir| environments(&dir));
    let mut installed = above.flat_map(|it| site_packages(&it)).flat_map(std::fs::read_dir).flatten().flatten();
    environments(dir).iter().any(|environment| environment.is_dir())
        || start.is_some_and(|start| {
            installed.any(|it| it.file_name().to_string_lossy().to_lowercase().starts_with(&start))
        })
}
