//! The AI gate: asks a model about scenarios that no test covers. Its opinion is evidence, and never a pass.

use std::path::PathBuf;
use std::time::Duration;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::base::process::{self, Cancel, Ending, Job};
use crate::base::text;
use crate::verdict::{Opinion, Verdict};

/// One scenario, as it is put to a model.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct AiRequest {
    /// The contract's name.
    pub spec_name: String,
    /// The scenario's name.
    pub scenario_name: String,
    /// The scenario's steps, without their keywords.
    pub steps: Vec<String>,
    /// The folders that hold the code.
    pub code_paths: Vec<String>,
    /// The contract's intent.
    pub contract_intent: String,
    /// The contract's constraints, inherited ones included.
    pub contract_constraints: Vec<String>,
    /// The changed files, as absolute paths.
    pub change_paths: Vec<String>,
    /// What the other gates found about this scenario.
    pub prior_evidence: Vec<String>,
}

/// A model's answer.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[non_exhaustive]
pub struct AiDecision {
    #[serde(default)]
    pub(crate) scenario_name: Option<String>,
    model: String,
    confidence: f64,
    #[serde(deserialize_with = "verdict_in_any_case")]
    verdict: Verdict,
    reasoning: String,
}

fn verdict_in_any_case<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Verdict, D::Error> {
    let written = String::deserialize(deserializer)?;
    let word = written.trim().to_lowercase();
    let word = word.strip_suffix("ped").or_else(|| word.strip_suffix("ed")).unwrap_or(&word);
    let unknown = |_| D::Error::custom(format!("\"{written}\" is not a verdict; write pass, fail or uncertain"));
    Verdict::deserialize(Value::from(word)).map_err(unknown)
}

/// The JSON in a model's answer: all of the answer, or the one Markdown fence in it that holds JSON.
pub(crate) fn json_in(answer: &str) -> Result<Value, String> {
    let answer = text::normalised(answer);
    let lines: Vec<_> = answer.lines().collect();
    let fences = lines.split(|line| line.trim_start().starts_with("```")).skip(1).step_by(2);
    let mut fenced = fences.map(|lines| serde_json::from_str(&lines.join("\n"))).collect::<Vec<_>>();
    if fenced.iter().any(Result::is_ok) {
        fenced.retain(Result::is_ok);
    }
    match fenced.pop() {
        Some(Ok(_)) if !fenced.is_empty() => Err("several Markdown fences hold JSON, and only one may".into()),
        found => {
            found.unwrap_or_else(|| serde_json::from_str(&answer)).map_err(|cause| format!("it is not JSON ({cause})"))
        }
    }
}

impl AiDecision {
    /// The model holds that the scenario is met. `confidence` lies from 0 to 1.
    pub fn pass(model: impl Into<String>, confidence: f64, reasoning: impl Into<String>) -> Self {
        Self {
            scenario_name: None,
            model: model.into(),
            confidence,
            verdict: Verdict::Pass,
            reasoning: reasoning.into(),
        }
    }

    /// The model holds that the scenario is not met.
    pub fn fail(model: impl Into<String>, confidence: f64, reasoning: impl Into<String>) -> Self {
        Self { verdict: Verdict::Fail, ..Self::pass(model, confidence, reasoning) }
    }

    /// The model cannot tell.
    pub fn uncertain(model: impl Into<String>, confidence: f64, reasoning: impl Into<String>) -> Self {
        Self { verdict: Verdict::Uncertain, ..Self::pass(model, confidence, reasoning) }
    }

    pub(crate) fn about(self, scenario: &str) -> Result<Opinion, String> {
        let Self { scenario_name, model, confidence, verdict, reasoning } = self;
        match scenario_name {
            Some(other) if other != scenario => Err(format!("the decision is about \"{other}\", not \"{scenario}\"")),
            _ if !(0.0..=1.0).contains(&confidence) => {
                Err(format!("the confidence for \"{scenario}\" is {confidence}, and must lie from 0 to 1"))
            }
            _ => Ok(Opinion { model, confidence, verdict, reasoning }),
        }
    }
}

/// Gives a model's opinion of a scenario, for `--ai-mode command`.
pub trait AiVerifier: Sync {
    /// Answers one request. An error leaves the scenario `uncertain`, with the error as the reason.
    fn decide(&self, request: &AiRequest) -> Result<AiDecision, Box<dyn std::error::Error + Send + Sync>>;
}

/// For `--ai-mode stub`.
pub(crate) struct NoModel;

impl AiVerifier for NoModel {
    fn decide(&self, _: &AiRequest) -> Result<AiDecision, Box<dyn std::error::Error + Send + Sync>> {
        Ok(AiDecision::uncertain("stub", 0.0, "No model was asked."))
    }
}

/// Tells a model's command which folder holds the code to judge.
pub(crate) const CODE_VARIABLE: &str = "SPECDECK_CODE";

/// The program that `[ai]` names in the settings.
pub(crate) struct AiCommand {
    pub words: Vec<String>,
    /// Where it starts.
    pub dir: PathBuf,
    /// Where the code to judge is.
    pub code: PathBuf,
    pub limit: Duration,
    pub cancel: Cancel,
}

impl AiVerifier for AiCommand {
    fn decide(&self, request: &AiRequest) -> Result<AiDecision, Box<dyn std::error::Error + Send + Sync>> {
        let (program, args) = self.words.split_first().ok_or("the [ai] command is empty")?;
        let mut command = process::command(if program.contains('/') { self.dir.join(program) } else { program.into() });
        command.args(args).current_dir(&self.dir).env(CODE_VARIABLE, &self.code);
        let job = Job {
            stdin: Some((serde_json::to_string(request)? + "\n").into()),
            limit: Some(self.limit),
            ..Job::new(command)
        };
        let done = job.run(&self.cancel, &mut ()).map_err(|cause| format!("{program} did not start: {cause}"))?;
        match done.ending {
            Ending::Exited(status) if status.success() => {
                let began = || text::shortened(&text::one_line(&done.stdout), 200);
                let json = json_in(&done.stdout).map_err(|cause| format!("{cause}, and begins: {}", began()));
                let decision = json.and_then(|json| serde_json::from_value(json).map_err(|cause| cause.to_string()));
                decision.map_err(|cause| format!("{program} printed no decision: {cause}").into())
            }
            Ending::Exited(status) => Err(format!("{program} failed ({status}): {}", done.stderr.trim()).into()),
            Ending::TimedOut => Err(format!("{program} timed out after {} s", self.limit.as_secs()).into()),
            Ending::Cancelled => Err("interrupted".into()),
        }
    }
}
