//! Finds the Python environment in which a project's tests run.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use crate::base::RepoPath;
use crate::base::process::{self, Cancel, Job, Mode, Sandbox};
use crate::runners::{RunnerRequest, ToolError};
use crate::vcs;

/// Poetry only looks a path up, so more than this means that it hangs.
const POETRY_LIMIT: Duration = Duration::from_secs(60);

/// The environment to run the tests in, which need `package`. It is the user's, also for a scratch copy.
pub fn of(request: &RunnerRequest, package: Option<&str>) -> Result<Option<PathBuf>, ToolError> {
    match request.runner.command.first() {
        // Poetry would make an empty environment for each new path.
        Some(program) if program != "poetry" => {
            let active = env::var_os("VIRTUAL_ENV").map(PathBuf::from).filter(|folder| folder.is_dir());
            Ok(in_command(request).map(|(environment, _)| environment).or(active))
        }
        _ => find(request, package),
    }
}

/// The virtual environment and the program's name, for a command such as `.tox/unit/bin/pytest`.
pub fn in_command<'a>(request: &RunnerRequest<'a>) -> Option<(PathBuf, &'a str)> {
    let (environment, program) = request.runner.command.first()?.rsplit_once("/bin/")?;
    let environment = request.env.home.join(&request.runner.dir).join(environment);
    environment.join("pyvenv.cfg").is_file().then_some((environment, program))
}

/// The first environment that has the package, or else the first at all.
fn find(request: &RunnerRequest, package: Option<&str>) -> Result<Option<PathBuf>, ToolError> {
    let home = request.env.home;
    let main = || vcs::other_checkouts(home).into_iter().next();
    let own = || Ok(in_checkout(request, home));
    let active = || Ok(env::var_os("VIRTUAL_ENV").map(PathBuf::from).into_iter().collect());
    let of_main = || {
        let Some(main) = main() else { return Ok(Vec::new()) };
        let found = [in_checkout(request, &main), of_poetry(request, &main)?].concat();
        Ok(found.into_iter().filter(|environment| has_package(environment, package)).collect())
    };
    let places: [&dyn Fn() -> Result<Vec<PathBuf>, ToolError>; 5] =
        [&own, &|| made_by_uv(request, package), &|| of_poetry(request, home), &active, &of_main];
    let mut first = None;
    for place in places {
        for environment in place()?.into_iter().filter(|folder| folder.join("bin/python").is_file()) {
            if has_package(&environment, package) {
                return Ok(Some(environment));
            }
            first.get_or_insert(environment);
        }
    }
    Ok(first)
}

/// The runner's folder and those above it.
fn folders(request: &RunnerRequest) -> impl Iterator<Item = RepoPath> {
    request.runner.dir.ancestors()
}

fn in_checkout(request: &RunnerRequest, root: &Path) -> Vec<PathBuf> {
    let names = [env::var_os("UV_PROJECT_ENVIRONMENT"), Some(".venv".into()), Some("venv".into())];
    folders(request).flat_map(|dir| names.iter().flatten().map(move |name| root.join(&dir).join(name))).collect()
}

/// Has uv install what `uv.lock` lists, as `uv run` would. A fresh worktree has no environment yet.
fn made_by_uv(request: &RunnerRequest, package: Option<&str>) -> Result<Vec<PathBuf>, ToolError> {
    let tree = request.env.tree;
    let lock = folders(request).find_map(|dir| Some((tree.text(&dir.join("uv.lock"))?, dir)));
    let lists_it = |lock: &str| package.is_none_or(|name| lock.contains(&format!("name = \"{name}\"")));
    let Some((_, dir)) = lock.filter(|(lock, _)| lists_it(lock) && is_on_path("uv")) else {
        return Ok(Vec::new());
    };
    if request.env.is_confined() {
        return fetched_by_uv(request, &dir);
    }
    let name = env::var_os("UV_PROJECT_ENVIRONMENT").map_or_else(|| ".venv".into(), PathBuf::from);
    let environment = tree.root.join(dir).join(&name);
    // uv would install this checkout's code in an environment that others use.
    if name.is_absolute() || environment.is_symlink() {
        return Ok(Vec::new());
    }
    let (mut command, is_new) = (process::command("uv"), !environment.exists());
    let manifest = tree.text(&request.runner.dir.join("pyproject.toml")).unwrap_or_default();
    request.enter_dir(command.args(["sync", "--frozen", "--inexact"]).args(flag_for_pytest(&manifest)));
    request.announce("installing what uv.lock lists");
    request.start(Job::new(command), &mut ())?;
    if has_package(&environment, package) {
        return Ok(vec![environment]);
    }
    // Without a network the install fails. Another environment may still serve, and an empty one would hide it.
    if is_new && environment.exists() {
        fs::remove_dir_all(environment)?;
    }
    Ok(Vec::new())
}

/// Confined code has no network. So its packages are installed outside the sandbox, but only those that need no build,
/// and without the project's settings for uv. The project's own code is put on the path instead.
fn fetched_by_uv(request: &RunnerRequest, lock_dir: &RepoPath) -> Result<Vec<PathBuf>, ToolError> {
    let (tree, Some(copy)) = (request.env.tree, request.env.scratch) else { return Ok(Vec::new()) };
    let environment = copy.place_for_python_environment().map_err(|error| ToolError::new(error.to_string()))?;
    let manifest = tree.text(&request.runner.dir.join("pyproject.toml")).unwrap_or_default();
    let mut command = process::command("uv");
    command
        .args(["sync", "--frozen", "--no-build", "--no-install-local", "--no-config", "--project"])
        .arg(request.dir());
    command.args(flag_for_pytest(&manifest)).current_dir("/").env("UV_PROJECT_ENVIRONMENT", &environment);
    request.announce("fetching what uv.lock lists");
    if !Job::new(command).run(request.env.cancel, &mut ()).is_ok_and(|finished| finished.succeeded()) {
        return Ok(Vec::new());
    }
    let manifests =
        request.all_runners.own_files().filter(|file| file.file_name() == "pyproject.toml" && file.is_within(lock_dir));
    let projects = manifests.map(|file| tree.root.join(file.parent().unwrap_or_default()));
    let sources = projects.map(|dir| if dir.join("src").is_dir() { dir.join("src") } else { dir });
    let lines: String = sources.map(|dir| format!("{}\n", dir.display())).collect();
    for folder in site_packages(&environment) {
        fs::write(folder.join("specdeck-project.pth"), &lines)?;
    }
    Ok(vec![environment])
}

/// uv installs a dependency group other than `dev`, or an extra, only when asked.
fn flag_for_pytest(manifest: &str) -> Option<String> {
    let manifest: toml::Table = manifest.parse().ok()?;
    let with_pytest = |lists: Option<&toml::Value>| {
        let has_it = |list: &toml::Value| {
            list.as_array().into_iter().flatten().filter_map(toml::Value::as_str).any(|it| it.starts_with("pytest"))
        };
        lists?.as_table()?.iter().find(|(_, list)| has_it(list)).map(|(name, _)| name.clone())
    };
    let extra = || with_pytest(manifest.get("project")?.get("optional-dependencies"));
    let group = with_pytest(manifest.get("dependency-groups")).map(|name| format!("--group={name}"));
    group.or_else(|| extra().map(|name| format!("--extra={name}")))
}

/// Poetry keeps its environments outside the project, and names them by the project's path.
fn of_poetry(request: &RunnerRequest, root: &Path) -> Result<Vec<PathBuf>, ToolError> {
    let tree = request.env.tree;
    let is_poetrys = |dir: &RepoPath| {
        tree.root.join(dir).join("poetry.lock").is_file()
            || tree.text(&dir.join("pyproject.toml")).is_some_and(|text| text.contains("[tool.poetry"))
    };
    let project = folders(request).find(is_poetrys).map(|dir| root.join(dir));
    let Some(project) = project.filter(|project| project.is_dir() && is_on_path("poetry")) else {
        return Ok(Vec::new());
    };
    Ok(poetry_environment(&project, request.env.sandbox, request.env.cancel).into_iter().collect())
}

/// The environment that Poetry has for the project in this folder.
pub fn poetry_environment(project: &Path, sandbox: Option<&Sandbox>, cancel: &Cancel) -> Option<PathBuf> {
    // In the sandbox, the path leads through a link in a home folder that does not last.
    let mut command = process::command("sh");
    command.args(["-c", r#"path=$(poetry env info --path --no-ansi | tail -n 1) && cd "${path:?}" && pwd -P"#]);
    command.current_dir(project);
    let job = Job { limit: Some(POETRY_LIMIT), ..Job::in_mode(command, Mode::confined_by(sandbox)) };
    let finished = job.run(cancel, &mut ()).ok().filter(|finished| finished.succeeded())?;
    finished.stdout.lines().last().map(PathBuf::from)
}

pub fn is_on_path(program: &str) -> bool {
    process::folders_on_path().iter().any(|dir| dir.join(program).is_file())
}

fn has_package(environment: &Path, package: Option<&str>) -> bool {
    let Some(name) = package else { return environment.join("bin/python").is_file() };
    let settings = fs::read_to_string(environment.join("pyvenv.cfg")).unwrap_or_default();
    settings.contains("include-system-site-packages = true")
        || environment.join("bin").join(name).is_file()
        || site_packages(environment).any(|folder| folder.join(name).is_dir())
}

pub fn site_packages(environment: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let versions = fs::read_dir(environment.join("lib")).into_iter().flatten().flatten();
    versions.map(|version| version.path().join("site-packages")).filter(|folder| folder.is_dir())
}
