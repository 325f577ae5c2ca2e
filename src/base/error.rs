//! The one error type: a kind, a cause and the next step.

use std::error::Error as StdError;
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
    /// For a system error: what could not be done, and then each cause in turn. `cause` says the same in one line.
    pub chain: Box<[String]>,
}

impl Error {
    pub fn new(kind: ErrorKind, cause: impl Into<String>) -> Self {
        Self { kind, cause: cause.into(), hint: None, chain: Box::default() }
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

    fn caused_by(failure: String, cause: &(dyn StdError + 'static)) -> Self {
        let error = Self::system(format!("{failure}: {cause}"));
        let mut chain = vec![failure];
        for cause in std::iter::successors(Some(cause), |cause| (*cause).source()) {
            match cause.downcast_ref::<Self>().filter(|own| !own.chain.is_empty()) {
                Some(own) => chain.extend_from_slice(&own.chain),
                None => chain.push(cause.to_string()),
            }
        }
        Self { chain: chain.into(), ..error }
    }

    pub fn interrupted() -> Self {
        Self::new(ErrorKind::Interrupted, "interrupted")
    }

    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// Rewrites all that the error says.
    pub fn map_text(self, rewrite: impl Fn(&str) -> String) -> Self {
        let chain = self.chain.iter().map(|cause| rewrite(cause)).collect();
        Self { cause: rewrite(&self.cause), hint: self.hint.as_deref().map(&rewrite), chain, ..self }
    }
}

/// Turns a library's error into ours, saying what could not be done.
pub trait Context<T> {
    fn cannot(self, what: impl Display) -> Result<T>;
}

impl<T, E: Into<Box<dyn StdError>>> Context<T> for std::result::Result<T, E> {
    fn cannot(self, what: impl Display) -> Result<T> {
        self.map_err(|cause| Error::caused_by(format!("cannot {what}"), &*cause.into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, thiserror::Error)]
    #[error("the connection failed")]
    struct Outer(#[source] std::io::Error);

    #[test]
    fn a_system_error_keeps_each_of_its_causes() {
        let failed: Result<(), _> = Err(Outer(std::io::Error::other("the disk is full")));
        let error = failed.cannot("open the ledger").cannot("record the run").unwrap_err();
        let causes = ["cannot record the run", "cannot open the ledger", "the connection failed", "the disk is full"];
        assert_eq!((&*error.chain, &error.cause), (&causes.map(String::from)[..], &causes[..3].join(": ")));
    }
}
