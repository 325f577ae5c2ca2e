//! The one error type: a kind, a cause and the next step.

use std::fmt::Display;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    /// A file, flag or setting that the user has to fix.
    Input,
    /// The request was understood, and the rules do not allow it.
    Refused,
    /// A commit that others may have cannot take a stamp; a new commit on top can.
    Published,
    /// The file system, the ledger or another program failed.
    System,
    Interrupted,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{cause}{}", hint.as_ref().map(|hint| format!("; {hint}")).unwrap_or_default())]
pub struct Error {
    pub kind: ErrorKind,
    pub cause: String,
    pub hint: Option<String>,
}

impl Error {
    pub fn new(kind: ErrorKind, cause: impl Into<String>) -> Self {
        Self { kind, cause: cause.into(), hint: None }
    }

    pub fn input(cause: impl Into<String>) -> Self {
        Self::new(ErrorKind::Input, cause)
    }

    pub fn refused(cause: impl Into<String>) -> Self {
        Self::new(ErrorKind::Refused, cause)
    }

    pub fn system(cause: impl Into<String>) -> Self {
        Self::new(ErrorKind::System, cause)
    }

    pub fn interrupted() -> Self {
        Self::new(ErrorKind::Interrupted, "interrupted")
    }

    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// Rewrites all that the error says.
    pub fn map_text(self, rewrite: impl Fn(&str) -> String) -> Self {
        Self { cause: rewrite(&self.cause), hint: self.hint.as_deref().map(&rewrite), ..self }
    }
}

/// Turns a library's error into ours, saying what could not be done.
pub trait Context<T> {
    fn cannot(self, what: impl Display) -> Result<T>;
}

impl<T, E: Display> Context<T> for std::result::Result<T, E> {
    fn cannot(self, what: impl Display) -> Result<T> {
        self.map_err(|cause| Error::system(format!("cannot {what}: {cause}")))
    }
}
