//! Starts a model in a scratch copy, and gives what it prints.

use std::env;
use std::process::Command;

use serde_json::{Value, json};

use super::{ChallengeRequest, model_files};
use crate::base::process::{self, Ending, Job, Stream, Watcher};
use crate::base::{Context, Error, Result, TempFolder, text};
use crate::gates::ai::CODE_VARIABLE;
use crate::scratch::{Checkout, Trust};
use crate::settings::{self, Models, Preset};
use crate::vcs::ObjectId;

const LONGEST_ANSWER: usize = 4_000_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum ModelRole {
    Finder,
    Skeptic,
    Referee,
}

impl ModelRole {
    pub fn prompt(self) -> &'static str {
        match self {
            Self::Finder => include_str!("../../assets/challenge/finder.md"),
            Self::Skeptic => include_str!("../../assets/challenge/skeptic.md"),
            Self::Referee => include_str!("../../assets/challenge/referee.md"),
        }
    }

    pub fn answer_key(self) -> &'static str {
        match self {
            Self::Finder => "claims",
            Self::Skeptic => "replies",
            Self::Referee => "decisions",
        }
    }

    /// Codex takes only a schema in which every property is required and no other is allowed.
    pub fn schema(self) -> Value {
        let object = |properties: Value| {
            let required: Vec<_> = properties.as_object().into_iter().flat_map(|all| all.keys().cloned()).collect();
            json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
        };
        let [string, integer, boolean] = ["string", "integer", "boolean"].map(|kind| json!({"type": kind}));
        let item = object(match self {
            Self::Finder => {
                let test = object(json!({"path": string, "content": string, "selector": string}));
                let test = json!({"anyOf": [test, {"type": "null"}]});
                json!({"path": string, "line": integer, "title": string, "why": string, "test": test})
            }
            Self::Skeptic => json!({"claim": integer, "refuted": boolean, "why": string}),
            Self::Referee => json!({"claim": integer, "upheld": boolean, "why": string}),
        });
        object(json!({self.answer_key(): {"type": "array", "items": item}}))
    }
}

/// A job keeps only the start and the end of its output.
#[derive(Default)]
struct WholeOutput(String);

impl Watcher for WholeOutput {
    fn line(&mut self, stream: Stream, line: &str) {
        if stream == Stream::Out && !self.is_overdue() {
            self.0.extend([line, "\n"]);
        }
    }

    fn is_overdue(&mut self) -> bool {
        self.0.len() > LONGEST_ANSWER
    }
}

/// Each call gets the copy anew, so that nothing that one model writes reaches another model or a test.
fn copy_for_a_model(ChallengeRequest { repo, base, .. }: &ChallengeRequest, tree: &ObjectId) -> Result<Checkout> {
    Checkout::new(repo, &model_files::tree_for_models(repo, base, tree)?, Trust::Model)
}

pub fn ask(request: &ChallengeRequest, role: ModelRole, input: String) -> Result<String> {
    let folder = TempFolder::new().cannot("make a temporary folder")?;
    let mut command = command(request, role, &folder)?;
    let code = copy_for_a_model(request, request.tree)?;
    // A model is not confined, and under `--at` nobody chose to run the change's code. Almost any command loads code from
    // its working folder, as `python3 -m`, `npx` and `make` do, so it starts among the files of base.
    let is_foreign = request.repo.revision.is_some();
    let is_command = matches!(request.models, Models::Commands { .. });
    let base = if is_foreign && is_command { Some(copy_for_a_model(request, request.base)?) } else { None };
    let start = base.as_ref().unwrap_or(&code);
    if is_foreign && !is_command {
        keep_path_out_of_the_copy(&mut command)?;
    } else {
        start.apply_to(&mut command);
    }
    command.current_dir(&start.dir).env("PWD", &start.dir).env(CODE_VARIABLE, &code.dir);
    let (limit, mut output) = (request.settings.challenge.timeout(), WholeOutput::default());
    let program = command.get_program().display().to_string();
    let job = Job { stdin: Some((input + "\n").into()), limit: Some(limit), ..Job::new(command) };
    let done = job.run(request.cancel, &mut output).map_err(|cause| {
        Error::input(format!("cannot start the {role}, `{program}`: {cause}"))
            .hint(format!("install it, or fix [challenge] in {}", settings::FILE))
    })?;
    let failed = |cause: String| Err(Error::system(format!("the {role} {cause}")));
    let envelope: Value = match request.models {
        Models::Preset(Preset::Claude) => serde_json::from_str(&output.0).unwrap_or_default(),
        _ => Value::Null,
    };
    match done.ending {
        Ending::Cancelled => Err(Error::interrupted()),
        _ if output.is_overdue() => failed("printed more than 4 MB, which is the limit for an answer".into()),
        Ending::TimedOut => failed(format!(
            "timed out after {} s; raise `timeout` under [challenge] if it needs longer",
            limit.as_secs_f64()
        )),
        Ending::Exited(status) if !status.success() || envelope["is_error"] == true => {
            let said = [envelope["result"].as_str().unwrap_or_default(), &done.stderr, &done.stdout];
            let said = said.into_iter().map(str::trim).find(|said| !said.is_empty()).unwrap_or("it printed nothing");
            let end = &said[said.ceil_char_boundary(said.len().saturating_sub(600))..];
            failed(format!("failed ({status}): {}", text::one_line(end)))
        }
        Ending::Exited(_) => Ok(match (&envelope["structured_output"], envelope["result"].as_str()) {
            (Value::Null, Some(prose)) => prose.into(),
            (Value::Null, None) => output.0,
            (answer, _) => answer.to_string(),
        }),
    }
}

/// A relative folder, such as `node_modules/.bin`, would be looked for in the working folder.
fn keep_path_out_of_the_copy(command: &mut Command) -> Result<()> {
    for name in ["PATH", "PYTHONPATH", "NODE_PATH"] {
        if let Some(value) = env::var_os(name) {
            let folders = env::split_paths(&value).filter(|folder| folder.is_absolute());
            command.env(name, env::join_paths(folders).cannot(format_args!("read {name}"))?);
        }
    }
    Ok(())
}

fn command(request: &ChallengeRequest, role: ModelRole, folder: &TempFolder) -> Result<Command> {
    let (program, arguments): (_, Vec<String>) = match request.models {
        Models::Commands { finder, skeptic, referee } => {
            let words = match role {
                ModelRole::Finder => finder,
                ModelRole::Skeptic => skeptic,
                ModelRole::Referee => referee,
            };
            let (program, arguments) = words.split_first().ok_or_else(|| Error::input("the command is empty"))?;
            (program.as_str(), arguments.into())
        }
        // A hook, even one of the user's own, would run the project's scripts.
        Models::Preset(Preset::Claude) => {
            let flags = "--tools Read,Grep,Glob --permission-mode dontAsk --setting-sources user --strict-mcp-config \
                         --settings {\"disableAllHooks\":true} \
                         --no-session-persistence --output-format json --json-schema";
            let flags = ["-p", role.prompt()].into_iter().chain(flags.split_whitespace()).map(String::from);
            ("claude", flags.chain([role.schema().to_string()]).collect())
        }
        Models::Preset(Preset::Codex) => {
            let schema = folder.path().join("schema.json");
            std::fs::write(&schema, role.schema().to_string()).cannot("write a temporary file")?;
            let flags = "exec --sandbox read-only --ephemeral --skip-git-repo-check \
                         --config project_doc_fallback_filenames=[] --output-schema";
            let flags = flags.split(' ');
            ("codex", flags.chain([&*schema.to_string_lossy(), role.prompt()]).map(String::from).collect())
        }
    };
    // A script with a key in it may be ignored by git, and so is taken from the working copy.
    let mut command =
        process::command(if program.contains('/') { request.repo.root.join(program) } else { program.into() });
    command.args(arguments);
    Ok(command)
}
