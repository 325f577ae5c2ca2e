//! Makes and checks SSH signatures with `ssh-keygen -Y`, using the key that git or jj signs commits with.

use std::fs;
use std::path::PathBuf;

use tempfile::NamedTempFile;

use super::git::{Call, unreadable};
use super::jj::jj;
use super::{ObjectId, Prompts, Repo, Vcs, temp_folder};
use crate::base::{Context, Result, process};

/// A signature that was made for another purpose, such as a commit, does not count.
const NAMESPACE: &str = "specdeck";
const ARMOUR: [&str; 2] = ["-----BEGIN SSH SIGNATURE-----", "-----END SSH SIGNATURE-----"];

#[derive(Debug, Clone)]
pub enum SigningKey {
    File(PathBuf),
    /// A public key, whose private half is in the SSH agent.
    Public(String),
}

impl Repo {
    /// `specdeck.signingKey` serves those who sign their commits with GnuPG.
    pub fn signing_key(&self) -> Result<Option<SigningKey>> {
        let in_git = |key| self.git(&["config", "--get", key]).answer();
        let in_jj = |key| jj(&self.root, &["config", "get", "--ignore-working-copy", key]).answer();
        let mut setting = in_git("specdeck.signingKey")?;
        if setting.is_none() && self.vcs == Vcs::Jj && in_jj("signing.backend")?.as_deref() == Some("ssh") {
            setting = in_jj("signing.key")?;
        }
        if setting.is_none() && in_git("gpg.format")?.as_deref() == Some("ssh") {
            setting = in_git("user.signingKey")?;
        }
        Ok(setting.filter(|setting| !setting.is_empty()).map(|setting| {
            let in_home = setting.strip_prefix("~/").and_then(|path| Some(std::env::home_dir()?.join(path)));
            match setting.strip_prefix("key::") {
                Some(key) => SigningKey::Public(key.into()),
                None if setting.starts_with("ssh-") && setting.contains(' ') => SigningKey::Public(setting),
                None => SigningKey::File(in_home.unwrap_or_else(|| self.root.join(setting))),
            }
        }))
    }

    /// The tip of trunk, which no branch can change.
    pub fn trunk_commit(&self) -> Result<Option<ObjectId>> {
        Ok(if self.vcs == Vcs::Jj { self.jj_trunk()? } else { self.git_head()?.trunk }.map(|(_, commit)| commit))
    }

    /// `HEAD`, or in jj the first parent of `@`.
    pub fn head_commit(&self) -> Result<Option<ObjectId>> {
        if self.vcs == Vcs::Jj { Ok(self.jj_commits("@-")?.into_iter().next()) } else { Ok(self.git_head()?.commit) }
    }
}

fn ssh_keygen(action: &str) -> Call {
    let mut command = process::command("ssh-keygen");
    command.args(["-Y", action, "-n", NAMESPACE]);
    Call::new(command)
}

impl SigningKey {
    /// The signature as one word of base64, which no wrapping of lines can break.
    pub fn sign(&self, text: &str, prompts: Prompts) -> Result<String> {
        let folder = temp_folder()?;
        let [message, signature, public] = ["message", "message.sig", "key.pub"].map(|name| folder.path().join(name));
        let key = match self {
            Self::File(path) => path,
            Self::Public(key) => fs::write(&public, key).map(|()| &public).cannot("write to the temporary folder")?,
        };
        fs::write(&message, text).cannot("write to the temporary folder")?;
        prompts.run(ssh_keygen("sign").arg("-q").arg("-f").arg(key).arg(&message))?;
        let armoured = fs::read_to_string(signature).cannot("read the signature that ssh-keygen made")?;
        Ok(armoured.lines().filter(|line| !ARMOUR.contains(line)).collect())
    }
}

/// A text, with what is said to be its signature.
#[derive(Debug, Clone, Copy)]
pub struct Signed<'a> {
    pub text: &'a str,
    pub signature: &'a str,
}

impl Signed<'_> {
    /// The fingerprint of the key that made the signature, or `None` if it is no signature of this text.
    pub fn key(self) -> Result<Option<String>> {
        let Some(output) = self.check(ssh_keygen("check-novalidate"))? else { return Ok(None) };
        let fingerprint = output.split_once(" with ").ok_or_else(|| unreadable("ssh-keygen", &output))?.1;
        Ok(Some(fingerprint.trim().into()))
    }

    /// Whether a key that the text `allowed_signers` lists for `principal` made the signature.
    pub fn is_by(self, principal: &str, allowed_signers: &str) -> Result<bool> {
        if principal.is_empty() || principal.contains('\0') || principal.len() > 1000 {
            return Ok(false);
        }
        let list = temporary_file(allowed_signers)?;
        Ok(self.check(ssh_keygen("verify").arg("-f").arg(list.path()).arg("-I").arg(principal))?.is_some())
    }

    fn check(self, call: Call) -> Result<Option<String>> {
        let file = temporary_file(&format!("{}\n{}\n{}\n", ARMOUR[0], self.signature, ARMOUR[1]))?;
        let output = call.arg("-s").arg(file.path()).input(self.text).output(|code| code == 0 || code == 255);
        let output = output.map_err(|error| error.hint("signatures need OpenSSH 8.2 or later"))?;
        Ok(output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned()))
    }
}

fn temporary_file(text: &str) -> Result<NamedTempFile> {
    NamedTempFile::new().and_then(|file| fs::write(&file, text).map(|()| file)).cannot("write to the temporary folder")
}
