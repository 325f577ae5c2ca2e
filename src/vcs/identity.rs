//! Who the user is, according to git or jj.

use std::process::Command;

use super::jj::jj;
use super::{Repo, Vcs};

/// Gives `command` the author from our environment. Commands normally lose it, because git sets it for every hook.
pub fn pass_on_author(command: &mut Command) {
    let names = ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE"];
    command.envs(names.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
}

impl Repo {
    /// The user as `Name <mail>`, or else their login name. It is never blank.
    pub fn user(&self) -> String {
        let in_jj = || (self.vcs == Vcs::Jj).then(|| self.jj_user()).flatten();
        let login = || std::env::var("USER").ok().filter(|name| !name.trim().is_empty());
        in_jj().or_else(|| self.git_user()).or_else(login).unwrap_or_else(|| "unknown".into())
    }

    /// An identity that the user has set comes before one that git guesses from the host's name.
    fn git_user(&self) -> Option<String> {
        let sources = [("GIT_COMMITTER_IDENT", "true"), ("GIT_AUTHOR_IDENT", "true"), ("GIT_COMMITTER_IDENT", "false")];
        sources.into_iter().find_map(|(variable, must_be_set)| {
            let mut call = self.git(&["var", variable]).config("user.useConfigOnly", must_be_set);
            pass_on_author(&mut call.job.command);
            // Git fails if it has no such identity.
            let identity = call.text().ok()?;
            Some(format!("{}>", identity.split_once('>')?.0))
        })
    }

    fn jj_user(&self) -> Option<String> {
        let get = |key| jj(&self.root, &["config", "get", "--ignore-working-copy", key]).text().ok();
        let name = get("user.name").filter(|name| !name.trim().is_empty())?;
        Some(format!("{} <{}>", name.trim(), get("user.email")?))
    }
}
