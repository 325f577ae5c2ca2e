//! The challenge: one model claims defects in a change, a second tries to refute them, and a third decides.
//! specdeck runs each claim's test itself.

mod answers;
mod claim_test;
mod diff_parts;
mod model;
mod model_files;

use std::time::Duration;

use answers::{NewClaim, RefereeDecision, Reply};
use diff_parts::DiffPart;
use model::ModelRole;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::base::process::Cancel;
use crate::base::{Error, Result, text};
use crate::settings::{Models, Settings};
use crate::vcs::{ObjectId, Repo};
use crate::verdict::Unchecked;
use crate::verdict::challenge::{Argument, Challenge, Claim, ClaimState, TestOutcome};
use crate::verdict::probe::Probe;
use crate::verdict::proof::{AtBase, LineState, Proof};

/// Each claim costs a build, and nobody reads more.
const MOST_CLAIMS: usize = 50;

pub struct ChallengeRequest<'a> {
    pub repo: &'a Repo,
    pub base: &'a ObjectId,
    /// The snapshot's tree.
    pub tree: &'a ObjectId,
    pub settings: &'a Settings,
    pub models: &'a Models,
    /// The contract with all that it inherits, as Markdown.
    pub contract: &'a str,
    /// The contract's `runner:`.
    pub runner: Option<&'a str>,
    pub unchecked: &'a [Unchecked],
    pub proof: Option<&'a Proof>,
    pub probe: Option<&'a Probe>,
    /// The time limit for each test.
    pub timeout: Duration,
    pub jobs: usize,
    pub answers: &'a dyn AnswerStore,
    pub cancel: &'a Cancel,
    pub say: &'a (dyn Fn(&str) + Sync),
}

/// Keeps good answers, so that one model's failure does not cost the others' work.
pub trait AnswerStore {
    fn get(&self, key: &str) -> Result<Option<String>>;
    fn keep(&self, key: &str, answer: &str);
}

pub fn challenge(request: &ChallengeRequest) -> Result<Challenge> {
    let (parts, left_out) = diff_parts::split(request.repo, request.base, request.tree)?;
    if parts.is_empty() {
        let cause = "nothing has changed that a model could read";
        return Err(Error::refused(cause).hint("pass --base if the work is already committed"));
    }
    let mut claims = Vec::new();
    for (index, part) in parts.iter().enumerate() {
        claims.extend(Debate { request, part, number: index + 1, parts: parts.len() }.run()?);
    }
    claims.sort_by_key(|claim| (claim.state(), !claim.is_regression()));
    Ok(Challenge { claims, parts: parts.len(), left_out })
}

/// The three models' turns on one part of the diff.
struct Debate<'a> {
    request: &'a ChallengeRequest<'a>,
    part: &'a DiffPart,
    number: usize,
    parts: usize,
}

impl Debate<'_> {
    fn run(&self) -> Result<Vec<Claim>> {
        let request = self.request;
        let found = self.ask(ModelRole::Finder, &[], |found: &[NewClaim]| match found.len() {
            ..=MOST_CLAIMS => Ok(()),
            count => Err(format!("it makes {count} claims, and at most {MOST_CLAIMS} are taken")),
        })?;
        let (files, mut claims) = (request.repo.files_in(request.tree)?, Vec::new());
        for mut claim in found.into_iter().map(|found| found.located(&files)) {
            if let Some(test) = &claim.test {
                (request.say)(&format!("challenging: running the test of claim {}", claims.len() + 1));
                let outcome = claim.outcome.insert(claim_test::run(request, test, request.tree)?);
                if matches!(outcome, TestOutcome::Fails(_)) {
                    claim.at_base = Some(match claim_test::run(request, test, request.base)? {
                        TestOutcome::Fails(_) => AtBase::Fails,
                        TestOutcome::Passes => AtBase::Passes,
                        TestOutcome::DidNotRun(_) => AtBase::Unknown,
                    });
                }
            }
            claims.push(claim);
        }
        let open: Vec<_> = (0..claims.len()).filter(|index| claims[*index].state() != ClaimState::Dismissed).collect();
        if claims.is_empty() {
            return Ok(claims);
        }
        let count = claims.len();
        let replies = self.ask(ModelRole::Skeptic, &claims, |replies: &[Reply]| {
            answers::check_indices(replies.iter().map(|reply| reply.claim), count, &[])
        })?;
        for Reply { claim, refuted, why } in replies {
            claims[claim].skeptic = Some(Argument { is_for_the_claim: !refuted, why });
        }
        let decisions = self.ask(ModelRole::Referee, &claims, |decisions: &[RefereeDecision]| {
            answers::check_indices(decisions.iter().map(|decision| decision.claim), count, &open)
        })?;
        for RefereeDecision { claim, upheld, why } in decisions {
            claims[claim].referee = Some(Argument { is_for_the_claim: upheld, why });
        }
        Ok(claims)
    }

    /// `check` says what is wrong with an answer that has the right form.
    fn ask<T: DeserializeOwned>(
        &self,
        role: ModelRole,
        claims: &[Claim],
        check: impl Fn(&[T]) -> Result<(), String>,
    ) -> Result<Vec<T>> {
        let Self { request, number, parts, .. } = *self;
        let input = self.input(role, claims).to_string();
        let key = blake3::hash(format!("{:?}\n{input}", request.models).as_bytes()).to_hex();
        let kept = request.answers.get(&key)?;
        let of_parts = if parts > 1 { format!(", part {number} of {parts}") } else { String::new() };
        (request.say)(&format!("challenging: asking the {role}{of_parts}"));
        let answer = kept.map_or_else(|| model::ask(request, role, input), Ok)?;
        let list = answers::list_in(&answer, role.answer_key()).and_then(|list| check(&list).map(|()| list));
        let list = list.map_err(|cause| {
            let began = text::shortened(&text::one_line(&answer), 200);
            let began = if began.is_empty() { began } else { format!(". It begins: {began}") };
            Error::system(format!("the {role}'s answer cannot be used: {cause}{began}"))
                .hint("challenge again, or use another model")
        })?;
        request.answers.keep(&key, &answer);
        Ok(list)
    }

    fn input(&self, role: ModelRole, claims: &[Claim]) -> Value {
        let request = self.request;
        let weak_lines = |proof: &Proof| -> Vec<_> {
            let weak = proof.lines.iter().filter(|line| matches!(line.state, LineState::Loose | LineState::Unrun));
            let shown = weak.filter(|line| self.part.paths.contains(&line.path)).map(|line| {
                let mutation = line.survivor.as_ref().map(|survivor| &survivor.description);
                json!({"path": line.path, "line": line.line, "state": line.state, "mutation": mutation})
            });
            shown.collect()
        };
        let reports = |probe: &Probe| -> Vec<_> {
            let own = probe.reports.iter().filter(|it| self.part.paths.contains(&it.path) && !it.is_asked_for);
            own.map(|it| json!({"path": it.path, "line": it.line, "input": it.input, "before": it.before, "after": it.after})).collect()
        };
        let claim = |(index, claim): (usize, &Claim)| {
            let reply = claim.skeptic.as_ref().map(|it| json!({"refuted": !it.is_for_the_claim, "why": it.why}));
            json!({
                "index": index, "path": claim.path, "line": claim.line, "title": claim.title, "why": claim.why,
                "test": claim.test, "test_result": claim.outcome.as_ref().map(ToString::to_string), "reply": reply,
                "at_base": claim.at_base,
            })
        };
        json!({
            "role": role.to_string(),
            "prompt": role.prompt(),
            "schema": role.schema(),
            "contract": request.contract,
            "unchecked": request.unchecked,
            "proof": request.proof.map(|proof| json!({"complete": proof.complete, "lines": weak_lines(proof)})),
            "probe": request.probe.map(reports),
            "part": {"number": self.number, "of": self.parts},
            "diff": self.part.diff,
            "claims": claims.iter().enumerate().map(claim).collect::<Vec<_>>(),
        })
    }
}
