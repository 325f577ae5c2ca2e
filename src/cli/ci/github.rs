//! Tells GitHub Actions: annotations in the log, the job's summary, and one comment through the `gh` command.

use std::ffi::OsString;
use std::fs::OpenOptions;
use std::hash::{BuildHasher, RandomState};
use std::io::Write;

use serde::Deserialize;

use super::annotations::Annotation;
use super::masked;
use crate::base::process::{self, Cancel, Job};
use crate::base::{Context, Error, Result, TempFolder, text};
use crate::cli::output::print;

/// A later run knows its own comment by this first line.
const MARKER: &str = "<!-- specdeck -->";
const UPDATE: &str =
    "mutation($id: ID!, $body: String!) { updateIssueComment(input: {id: $id, body: $body}) { clientMutationId } }";

pub fn publish(markdown: &str, annotations: &[Annotation], pull_request: Option<u64>) -> Result<()> {
    // The runner obeys lines of the log that look like commands, and the report holds the output of tests.
    let token = format!("specdeck-{:x}", RandomState::new().hash_one(0));
    print(&format!("::stop-commands::{token}\n{markdown}\n::{token}::"))?;
    annotations.iter().try_for_each(|annotation| print(&as_command(annotation)))?;
    if let Some(file) = std::env::var_os("GITHUB_STEP_SUMMARY") {
        let summary = OpenOptions::new().create(true).append(true).open(file);
        summary.and_then(|mut summary| summary.write_all(markdown.as_bytes())).cannot("write the job's summary")?;
    }
    // A pull request from a fork gets a token that may not comment, and that is no fault of the branch.
    match pull_request.map_or(Ok(()), |number| comment(number, markdown)) {
        Err(error) => {
            let warning = masked(&format!("the report is only in the job's summary: {error}"));
            print(&format!("::warning::{}", escaped(&warning)))
        }
        Ok(()) => Ok(()),
    }
}

fn escaped(message: &str) -> String {
    message.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

fn as_command(Annotation { level, path, line, title, message }: &Annotation) -> String {
    let [file, title] = [path.as_str(), title].map(|value| escaped(value).replace(':', "%3A").replace(',', "%2C"));
    format!("::{level} file={file},line={line},title={title}::{}", escaped(message))
}

#[derive(Deserialize)]
struct Comments {
    comments: Vec<Comment>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Comment {
    id: String,
    body: String,
    viewer_did_author: bool,
}

/// Only a comment of our own is updated, since its author could edit any other afterwards.
fn comment(number: u64, markdown: &str) -> Result<()> {
    let (number, folder) = (number.to_string(), TempFolder::new().cannot("create a temporary folder")?);
    let file = folder.path().join("comment.md");
    std::fs::write(&file, format!("{MARKER}\n{markdown}")).cannot("write to the temporary folder")?;
    let listed = gh(&["pr", "view", &number, "--json", "comments"], None)?;
    let Comments { comments } =
        serde_json::from_str(&String::from_utf8_lossy(&listed)).cannot("read the comments that gh listed")?;
    match comments.into_iter().find(|comment| comment.viewer_did_author && comment.body.starts_with(MARKER)) {
        Some(Comment { id, .. }) => {
            let mut body = OsString::from("body=@");
            body.push(&file);
            gh(&["api", "graphql", "-f", &format!("query={UPDATE}"), "-f", &format!("id={id}"), "-F"], Some(body))
        }
        None => gh(&["pr", "comment", &number, "--body-file"], Some(file.into())),
    }
    .map(drop)
}

fn gh(args: &[&str], last: Option<OsString>) -> Result<Vec<u8>> {
    let mut command = process::command("gh");
    let server = std::env::var("GITHUB_SERVER_URL").unwrap_or_default();
    let host = server.split_once("://").map_or("github.com", |(_, host)| host.trim_end_matches('/'));
    // Without a host, `gh api` asks github.com. It sends each variable only to hosts of that kind.
    let is_cloud = host == "github.com" || host.ends_with(".ghe.com");
    let token = std::env::var_os(process::FORGE_TOKEN)
        .map(|it| (if is_cloud { "GH_TOKEN" } else { "GH_ENTERPRISE_TOKEN" }, it));
    command.args(args).args(last).env("GH_HOST", host).envs(token);
    let output = Job::new(command).output(&Cancel::at_exit()).cannot("run gh")?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    Err(Error::system(format!("gh failed: {}", text::one_line(&String::from_utf8_lossy(&output.stderr)))))
}

#[cfg(test)]
mod tests {
    use super::super::annotations::AnnotationLevel;
    use super::*;

    #[test]
    fn text_cannot_end_its_command_or_add_a_property() {
        let (path, title, message) = ("a,line=9::b\n.rs".into(), "x: y".into(), "50%\n::error::z".into());
        assert_eq!(
            as_command(&Annotation { level: AnnotationLevel::Warning, path, line: 3, title, message }),
            "::warning file=a%2Cline=9%3A%3Ab%0A.rs,line=3,title=x%3A y::50%25%0A::error::z"
        );
    }
}
