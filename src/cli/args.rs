//! The commands and their flags. `docs/commands.md` and the man page are made from these.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{ArgGroup, Args, Parser, Subcommand, ValueEnum};

use crate::contract::NaturalLanguage;
use crate::review::run::DEFAULT_MIN_SCORE;

/// Verify and accept code that an agent wrote against a contract. With no command, opens the cockpit.
#[derive(Parser)]
#[command(name = "specdeck", version)]
pub struct Cli {
    /// Work as if started in this folder
    #[arg(short = 'C', global = true, value_name = "DIR")]
    pub directory: Option<PathBuf>,
    /// Open the cockpit on this commit instead of the working copy
    #[arg(long, value_name = "REV")]
    pub at: Option<String>,
    #[command(subcommand)]
    pub command: Option<Command>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Build a sample repository, and open the cockpit on it while scripted agents work
    Demo {
        /// A new or empty folder [default: a temporary one]
        dir: Option<PathBuf>,
    },
    /// Write the settings with this project's checks, a project contract and the guide for agents
    Setup(Consent),
    /// Write a task's contract that fits this repository
    New(New),
    /// Write a contract from a plan of spec-kit, OpenSpec, Kiro or Coderrr, or from a Gherkin feature
    Import {
        /// The plan's folder, or a .feature file
        #[arg(value_name = "PATH")]
        plan: PathBuf,
    },
    /// Say what was detected here, and how to fix what is missing
    Doctor,
    /// Write a template as agent-spec does, or the guide for agents; `new` fits a contract to the repository
    Init(Init),
    /// Show how contract files are read, without inheritance
    Parse {
        /// Contract files
        #[arg(required = true)]
        files: Vec<PathBuf>,
        #[command(flatten)]
        format: TextFirst,
    },
    /// Point out what makes contracts hard to verify
    Lint(Lint),
    /// Print a contract with all that it inherits, the required checks and the reviewer's notes
    Contract {
        #[command(flatten)]
        spec: Spec,
        #[command(flatten)]
        format: TextFirst,
    },
    /// Run every gate on one contract, and report to the agent
    Lifecycle(Lifecycle),
    /// Run every gate on one contract, and print the verdicts
    Verify {
        #[command(flatten)]
        run: Verification,
        /// Print the scenarios that await a ruling as JSON, and exit 0
        #[arg(long)]
        emit_questions: bool,
    },
    /// Print each scenario with its test and its verdict
    Matrix(Verification),
    /// Mutate the changed lines in a scratch copy, and list those where no test notices
    Prove(Prove),
    /// Have three models argue about the change, and run the tests of their claims
    Challenge(Challenge),
    /// Check all contracts, for a commit hook or CI
    Guard(Guard),
    /// Summarise a contract and its run for a reviewer or a pull request
    Explain {
        #[command(flatten)]
        target: Target,
        #[command(flatten)]
        format: TextFirst,
        /// Add the earlier runs
        #[arg(long)]
        history: bool,
    },
    /// Record a model's decisions as evidence for scenarios that no test covers
    ResolveAi {
        #[command(flatten)]
        target: Target,
        /// A JSON array of decisions, or the answered output of `verify --emit-questions`
        #[arg(long, value_name = "FILE")]
        decisions: PathBuf,
        /// Form of the output
        #[arg(long, value_enum, default_value_t = Format::Json)]
        format: Format,
    },
    /// List every contract with its standing; runs nothing
    Status(TextFirst),
    /// List runs and decisions, oldest first
    History {
        /// A contract file [default: all]
        spec: Option<PathBuf>,
        #[command(flatten)]
        format: TextFirst,
    },
    /// Show what changed between two runs
    Diff {
        /// The older run's number, or a contract for its last two runs
        #[arg(value_name = "RUN|SPEC")]
        older: String,
        /// The newer run's number
        #[arg(value_name = "RUN")]
        newer: Option<i64>,
    },
    /// Accept a contract before the work; a later edit fails until it is sealed again
    Seal {
        #[command(flatten)]
        spec: Spec,
        #[command(flatten)]
        revision: Revision,
        /// The commit where the work begins [default: that of the first seal, or HEAD]
        #[arg(long, value_name = "REV")]
        base: Option<String>,
        #[command(flatten)]
        consent: Consent,
    },
    /// Lift a seal
    Unseal {
        #[command(flatten)]
        spec: Spec,
        #[command(flatten)]
        consent: Consent,
    },
    /// Settle a manual, uncertain or pending scenario for this very code
    Rule(Rule),
    /// Accept the failures that a check shows now, and no later ones
    Waive(Waive),
    /// Hide a finding for as long as its cause stays the same
    Dismiss(Dismiss),
    /// Run the suite, and accept this very code and contract if all passes
    Approve {
        #[command(flatten)]
        target: Target,
        /// Kept with the approval
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        note: Option<String>,
        #[command(flatten)]
        consent: Consent,
    },
    /// Send the work back, with the comments drafted in the cockpit
    Reject {
        #[command(flatten)]
        spec: Spec,
        #[command(flatten)]
        revision: Revision,
        /// What the agent should change
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        note: Option<String>,
        /// Accepted like the other decisions' flag; this one never asks
        #[arg(long, hide = true)]
        yes: bool,
    },
    /// Write the approval as trailers on the commit that holds the approved code
    Stamp(Stamp),
    /// Check that each stamp holds on its commit, also after a rebase or a squash
    VerifyStamps(VerifyStamps),
    /// Exchange seals, rulings, waivers, approvals, notes, halts and escapes with other clones, through a git remote
    Sync(Sync),
    /// Check a pull request: fetch the decisions, verify the stamps, guard, and report as Markdown
    Ci(Ci),
    /// Name the contract, stamp and approver under which code came in
    Blame {
        /// A file, or one line of it
        #[arg(value_name = "FILE[:LINE]")]
        place: PathBuf,
        #[command(flatten)]
        format: TextFirst,
    },
    /// Record a defect that got past every gate, or close one
    #[command(subcommand)]
    Escape(EscapeCommand),
    /// Show what was accepted, what escaped, and what each rule caught
    Report(Report),
    /// For the agent: say that the contract cannot be met as written
    Halt {
        #[command(flatten)]
        spec: Spec,
        /// What stands in the way
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        reason: String,
    },
    /// Run an agent, with the prompt on its stdin, until the sealed contract passes or a person is needed
    Loop {
        #[command(flatten)]
        spec: Spec,
        /// How often the agent may be started
        #[arg(long, value_name = "N", default_value_t = 5)]
        max_rounds: u32,
        #[command(flatten)]
        limits: Limits,
        /// The agent's command line
        #[arg(last = true, required = true)]
        command: Vec<String>,
    },
    /// Answer an agent's hook, which sends JSON on stdin
    Hook {
        /// Which hook
        event: HookEvent,
    },
    /// Run `guard` before each commit, or hook into an agent
    InstallHooks {
        /// Install this agent's hooks instead of git's
        #[arg(long)]
        agent: Option<AgentKind>,
    },
    /// Drop old runs, snapshots and scratch copies, but nothing that a decision rests on
    Gc {
        /// Runs to keep for each contract and worktree
        #[arg(long, value_name = "N", default_value_t = 20)]
        keep: usize,
        /// Also keep all runs younger than this
        #[arg(long, value_name = "N", default_value_t = 0)]
        days: u32,
    },
    /// Print a completion script
    Completions {
        /// Which shell
        shell: clap_complete::Shell,
    },
    /// Print the man page
    Man,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    #[value(alias = "md")]
    Markdown,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum ChangeScope {
    Worktree,
    Jj,
    Staged,
    None,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum AiMode {
    Off,
    Stub,
    Caller,
    Command,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum LayerName {
    Lint,
    Structural,
    #[value(alias = "boundaries")]
    Boundary,
    Test,
    Ai,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Resume {
    Incremental,
    Conservative,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum ReviewMode {
    Auto,
    Strict,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum HookEvent {
    PreToolUse,
    Stop,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum AgentKind {
    Claude,
    Codex,
    Gemini,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum LevelName {
    Org,
    Project,
    Task,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum LanguageName {
    En,
    Zh,
    Both,
}

impl From<LanguageName> for NaturalLanguage {
    fn from(name: LanguageName) -> Self {
        match name {
            LanguageName::En => Self::English,
            LanguageName::Zh => Self::Chinese,
            LanguageName::Both => Self::Both,
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum TemplateName {
    Standard,
    RewriteParity,
}

#[derive(Args)]
pub struct Spec {
    /// A contract file
    pub spec: PathBuf,
}

#[derive(Args)]
pub struct TextFirst {
    /// Form of the output
    #[arg(long, value_enum, default_value_t = Format::Text)]
    pub format: Format,
}

#[derive(Args)]
pub struct Consent {
    /// Do not ask; needed where there is no terminal
    #[arg(long)]
    pub yes: bool,
}

#[derive(Args)]
pub struct Limits {
    /// Seconds that each test may take [default: 120]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..=31_536_000))]
    pub timeout: Option<u64>,
    /// Tests that run side by side [default: one for each core]
    #[arg(long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
}

#[derive(Args)]
pub struct Code {
    /// The folder of the code under test
    #[arg(long, value_name = "DIR", default_value = ".")]
    pub code: PathBuf,
    /// The commit where the work began [default: the seal's, the fork from trunk, or HEAD]
    #[arg(long, value_name = "REV")]
    pub base: Option<String>,
    #[command(flatten)]
    pub limits: Limits,
}

#[derive(Args)]
pub struct Target {
    #[command(flatten)]
    pub spec: Spec,
    #[command(flatten)]
    pub code: Code,
    #[command(flatten)]
    pub revision: Revision,
}

#[derive(Args)]
pub struct Revision {
    /// Judge this commit instead of the working copy, which stays as it is
    #[arg(long, value_name = "REV")]
    pub at: Option<String>,
}

#[derive(Args, Default)]
pub struct Changes {
    /// Judge this path instead of the detected changes; may be repeated
    #[arg(long, value_name = "PATH")]
    pub change: Vec<PathBuf>,
    /// Which changes the boundaries judge [default: base to working copy]
    #[arg(long, value_name = "SCOPE")]
    pub change_scope: Option<ChangeScope>,
}

#[derive(Args)]
pub struct Gates {
    #[command(flatten)]
    pub changes: Changes,
    /// Who gives an opinion on scenarios that no test covers
    #[arg(long, value_enum, value_name = "MODE", default_value_t = AiMode::Off)]
    pub ai_mode: AiMode,
}

#[derive(Args)]
pub struct Verification {
    #[command(flatten)]
    pub target: Target,
    #[command(flatten)]
    pub gates: Gates,
    #[command(flatten)]
    pub format: TextFirst,
}

#[derive(Args)]
pub struct Lifecycle {
    #[command(flatten)]
    pub target: Target,
    #[command(flatten)]
    pub gates: Gates,
    /// The lowest lint score that passes
    #[arg(long, value_name = "SCORE", default_value_t = DEFAULT_MIN_SCORE, value_parser = score)]
    pub min_score: f64,
    /// Form of the output
    #[arg(long, value_enum, default_value_t = Format::Json)]
    pub format: Format,
    /// Also write a run log, in DIR/.agent-spec/runs
    #[arg(long, value_name = "DIR")]
    pub run_log_dir: Option<PathBuf>,
    /// Also challenge the change, once no check fails
    #[arg(long)]
    pub adversarial: bool,
    /// Run only these gates; such a run sets no standing
    #[arg(long, value_delimiter = ',', value_name = "GATES", ignore_case = true)]
    pub layers: Vec<LayerName>,
    /// With `incremental`, skip scenarios that passed on this very code and contract
    #[arg(long, value_name = "MODE", num_args = 0..=1, default_missing_value = "incremental")]
    pub resume: Option<Resume>,
    /// With `strict`, a scenario that awaits review exits 1
    #[arg(long, value_enum, value_name = "MODE", default_value_t = ReviewMode::Auto)]
    pub review_mode: ReviewMode,
}

#[derive(Args)]
pub struct Prove {
    #[command(flatten)]
    pub target: Target,
    #[command(flatten)]
    pub format: TextFirst,
    /// Do not reuse a finished proof of the same change
    #[arg(long)]
    pub again: bool,
}

#[derive(Args)]
pub struct VerifyStamps {
    /// A git range or a jj revset [default: the commits since trunk, or else the tip]
    pub range: Option<String>,
    /// Fail for a stamp that was carried to another base
    #[arg(long)]
    pub exact: bool,
    /// Also fail for a change that is under no stamp and is no chore
    #[arg(long)]
    pub require: bool,
    #[command(flatten)]
    pub format: TextFirst,
}

#[derive(Args)]
pub struct Challenge {
    #[command(flatten)]
    pub target: Target,
    #[command(flatten)]
    pub format: TextFirst,
    /// Ask the models even if this change was challenged before
    #[arg(long)]
    pub again: bool,
}

#[derive(Args)]
pub struct Report {
    /// The first day, such as 2026-03-01 [default: the beginning]
    #[arg(long, value_name = "DATE")]
    pub since: Option<chrono::NaiveDate>,
    #[command(flatten)]
    pub format: TextFirst,
}

#[derive(Args)]
pub struct Guard {
    /// The contract that answers for this change; may be repeated [default: those that this worktree took up]
    #[arg(long = "for", value_name = "SPEC")]
    pub answering: Vec<PathBuf>,
    /// First forget that this worktree ran or read this contract; may be repeated
    #[arg(long, value_name = "SPEC")]
    pub drop: Vec<PathBuf>,
    /// Check only the contracts in this folder; may be repeated [default: all]
    #[arg(long, value_name = "DIR")]
    pub spec_dir: Vec<PathBuf>,
    #[command(flatten)]
    pub code: Code,
    #[command(flatten)]
    pub changes: Changes,
    /// The lowest lint score that passes
    #[arg(long, value_name = "SCORE", default_value_t = DEFAULT_MIN_SCORE, value_parser = score)]
    pub min_score: f64,
    #[command(flatten)]
    pub format: TextFirst,
}

#[derive(Args)]
pub struct New {
    /// Its name, and that of the file specs/NAME.spec.md
    pub name: String,
    /// Allow the paths that have changed, and write a scenario for each new test
    #[arg(long)]
    pub from_diff: bool,
    /// NaturalLanguage of the headings and keywords [default: that of the other contracts, or en]
    #[arg(long, value_enum)]
    pub lang: Option<LanguageName>,
}

#[derive(Args)]
pub struct Init {
    /// Which layer the contract is for
    #[arg(long, value_enum, default_value_t = LevelName::Task)]
    pub level: LevelName,
    /// Its name, and that of the file NAME.spec.md [default: unnamed, or the level]
    #[arg(long)]
    pub name: Option<String>,
    /// NaturalLanguage of the headings and keywords
    #[arg(long, value_enum, default_value_t = LanguageName::Zh)]
    pub lang: LanguageName,
    /// Which skeleton
    #[arg(long, value_enum, default_value_t = TemplateName::Standard)]
    pub template: TemplateName,
    /// Add the guide for agents to AGENTS.md and as a skill, instead of writing a contract
    #[arg(long)]
    pub agents: bool,
}

#[derive(Args)]
pub struct Lint {
    /// Contract files [default: all]
    pub files: Vec<PathBuf>,
    #[command(flatten)]
    pub format: TextFirst,
    /// The lowest score that passes
    #[arg(long, value_name = "SCORE", default_value_t = 0.0, value_parser = score)]
    pub min_score: f64,
    /// Also warn of open tasks whose allow-lists overlap
    #[arg(long)]
    pub cross_check: bool,
}

#[derive(Args)]
#[command(group = clap::ArgGroup::new("verdict").required(true).args(["pass", "fail"]))]
pub struct Rule {
    #[command(flatten)]
    pub target: Target,
    /// The scenario's name
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    pub scenario: String,
    /// It is met
    #[arg(long)]
    pub pass: bool,
    /// It is not met
    #[arg(long)]
    pub fail: bool,
    /// What you saw
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub note: String,
    #[command(flatten)]
    pub consent: Consent,
}

#[derive(Args)]
pub struct Waive {
    #[command(flatten)]
    pub target: Target,
    /// `boundaries`, `suite`, `proof`, a required check's name, or part of a rule's text
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    pub check: String,
    /// Why these failures are acceptable
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub note: String,
    #[command(flatten)]
    pub consent: Consent,
}

#[derive(Args)]
pub struct Dismiss {
    #[command(flatten)]
    pub target: Target,
    /// A kind of finding, or part of its message
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub finding: String,
    #[command(flatten)]
    pub consent: Consent,
}

#[derive(Args)]
pub struct Stamp {
    #[command(flatten)]
    pub target: Target,
    /// The commit message [default: the existing one, or the contract's name]
    #[arg(short, long, allow_hyphen_values = true)]
    pub message: Option<String>,
    /// Stamp a new commit instead of rewriting one, as a pushed branch needs
    #[arg(long)]
    pub new_commit: bool,
    /// Only print the trailers; needs no approval
    #[arg(long)]
    pub dry_run: bool,
    /// Accepted like the other decisions' flag; this one never asks
    #[arg(long, hide = true)]
    pub yes: bool,
}

#[derive(Args)]
pub struct Ci {
    /// Fetch this branch of origin, and make it the clone's trunk
    #[arg(long, value_name = "BRANCH")]
    pub target: Option<String>,
    /// Fail while a commit is under no stamp and is no chore
    #[arg(long)]
    pub require: bool,
    /// Fail a stamp that was carried to another base
    #[arg(long)]
    pub exact: bool,
    /// Also prove the change
    #[arg(long)]
    pub prove: bool,
    /// Write annotations and the job's summary for GitHub Actions
    #[arg(long)]
    pub github: bool,
    /// Keep the report in one comment on this pull request, through `gh`
    #[arg(long, value_name = "NUMBER", requires = "github")]
    pub comment: Option<u64>,
    /// Write the annotations as a GitLab Code Quality report
    #[arg(long, value_name = "FILE")]
    pub code_quality: Option<PathBuf>,
    #[command(flatten)]
    pub limits: Limits,
}

#[derive(Args)]
pub struct Sync {
    /// A git remote's name or address [default: origin, or the only remote]
    pub remote: Option<String>,
    /// Take the others' decisions, and send none
    #[arg(long)]
    pub fetch_only: bool,
    #[command(flatten)]
    pub format: TextFirst,
}

fn score(text: &str) -> Result<f64, String> {
    text.parse().ok().filter(|score: &f64| *score >= 0.0).ok_or_else(|| "expected a number from 0 to 1".into())
}

#[derive(Subcommand)]
pub enum EscapeCommand {
    /// Record a defect that got past every gate
    Add {
        /// The line at fault, or else the stamped contract
        #[arg(value_name = "FILE:LINE|SPEC")]
        place: PathBuf,
        /// What goes wrong
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        note: String,
        /// Why the gates let it through
        #[arg(long)]
        gap: Option<GapName>,
        #[command(flatten)]
        consent: Consent,
    },
    /// Close an escape with a scenario or a check that fails on the stamped code and passes now
    Answer(AnswerArgs),
    /// Write a contract for the fix
    Contract {
        /// The escape's id, or its start
        id: String,
    },
    /// List the escapes, oldest first
    List(TextFirst),
}

#[derive(Args)]
#[command(group(ArgGroup::new("answer").required(true).args(["scenario", "check", "accept"])))]
pub struct AnswerArgs {
    /// The escape's id, or its start
    pub id: String,
    /// The contract that has the scenario
    #[arg(long, requires = "scenario")]
    pub spec: Option<PathBuf>,
    /// The scenario that catches the defect
    #[arg(long, value_name = "NAME", requires = "spec")]
    pub scenario: Option<String>,
    /// The required check that catches the defect
    #[arg(long, value_name = "NAME")]
    pub check: Option<String>,
    /// Rule that no gate is worth it
    #[arg(long, requires = "note")]
    pub accept: bool,
    /// Why no gate is worth it
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub note: Option<String>,
    /// Why the gates let it through
    #[arg(long)]
    pub gap: Option<GapName>,
    #[command(flatten)]
    pub limits: Limits,
    #[command(flatten)]
    pub consent: Consent,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum GapName {
    /// The contract had not asked for it
    NotAsked,
    /// The contract had asked, and no gate noticed
    NotNoticed,
}
