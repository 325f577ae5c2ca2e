//! The commands and their flags. `docs/commands.md` and the man page are made from these.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{ArgGroup, Args, Parser, Subcommand, ValueEnum};

use crate::contract::NaturalLanguage;
use crate::review::run::DEFAULT_MIN_SCORE;
use crate::settings::personal::AgentKind;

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
    /// Open the cockpit on the change since this commit
    #[arg(long, value_name = "REV")]
    pub base: Option<String>,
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
    Setup(ConsentArgs),
    /// Write a task's contract that fits this repository
    New(NewArgs),
    /// Write a contract from a plan of spec-kit, OpenSpec, Kiro or Coderrr, or from a Gherkin feature
    Import {
        /// The plan's folder, or a .feature file
        #[arg(value_name = "PATH")]
        plan: PathBuf,
    },
    /// Say what was detected here, and how to fix what is missing
    Doctor,
    /// Write a template as agent-spec does, or the guide for agents; `new` fits a contract to the repository
    Init(InitArgs),
    /// Show how contract files are read, without inheritance
    Parse {
        /// Contract files
        #[arg(required = true)]
        files: Vec<PathBuf>,
        #[command(flatten)]
        format: TextFirstArgs,
    },
    /// Point out what makes contracts hard to verify
    Lint(LintArgs),
    /// Print a contract with all that it inherits, the required checks and the reviewer's notes
    Contract {
        #[command(flatten)]
        spec: SpecArgs,
        #[command(flatten)]
        format: TextFirstArgs,
    },
    /// Run every gate on one contract, and report to the agent
    Lifecycle(LifecycleArgs),
    /// Run every gate on one contract, and print the verdicts
    Verify {
        #[command(flatten)]
        run: VerificationArgs,
        /// Print the scenarios that await a ruling as JSON, and exit 0
        #[arg(long)]
        emit_questions: bool,
    },
    /// Print each scenario with its test and its verdict
    Matrix(VerificationArgs),
    /// Mutate the changed lines in a scratch copy, and list those where no test notices
    Prove(ProveArgs),
    /// Try inputs beside the tested ones on the old code and the new, and show what differs or crashes
    Probe(ProveArgs),
    /// Have three models argue about the change, and run the tests of their claims
    Challenge(ChallengeArgs),
    /// Check all contracts, for a commit hook or CI
    Guard(GuardArgs),
    /// Summarise a contract and its run for a reviewer or a pull request
    Explain {
        #[command(flatten)]
        target: TargetArgs,
        #[command(flatten)]
        format: TextFirstArgs,
        /// Add the earlier runs
        #[arg(long)]
        history: bool,
    },
    /// Record a model's decisions as evidence for scenarios that no test covers
    ResolveAi {
        #[command(flatten)]
        target: TargetArgs,
        /// A JSON array of decisions, or the answered output of `verify --emit-questions`
        #[arg(long, value_name = "FILE")]
        decisions: PathBuf,
        /// Form of the output
        #[arg(long, value_enum, default_value_t = Format::Json)]
        format: Format,
    },
    /// List every contract with its standing; runs nothing
    Status(TextFirstArgs),
    /// List runs and decisions, oldest first
    History {
        /// A contract file [default: all]
        spec: Option<PathBuf>,
        #[command(flatten)]
        format: TextFirstArgs,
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
        /// Contract files
        #[arg(required = true, value_name = "SPEC")]
        specs: Vec<PathBuf>,
        #[command(flatten)]
        revision: RevisionArgs,
        /// The commit where the work begins [default: that of the first seal, or HEAD]
        #[arg(long, value_name = "REV")]
        base: Option<String>,
        #[command(flatten)]
        consent: ConsentArgs,
    },
    /// Lift a seal
    Unseal {
        #[command(flatten)]
        spec: SpecArgs,
        #[command(flatten)]
        consent: ConsentArgs,
    },
    /// Settle a manual, uncertain or pending scenario for this very code
    Rule(RuleArgs),
    /// Accept the failures that a check shows now, and no later ones
    Waive(WaiveArgs),
    /// Hide a finding for as long as its cause stays the same
    Dismiss(DismissArgs),
    /// Run the suite, and accept this very code and contract if all passes
    Approve {
        #[command(flatten)]
        target: TargetArgs,
        /// Kept with the approval
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        note: Option<String>,
        #[command(flatten)]
        consent: ConsentArgs,
    },
    /// Send the work back, with the comments drafted in the cockpit
    Reject {
        /// A contract file [default: those that answer for the change, if any]
        spec: Option<PathBuf>,
        #[command(flatten)]
        revision: RevisionArgs,
        /// What the agent should change
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        note: Option<String>,
        /// Accepted like the other decisions' flag; this one never asks
        #[arg(long, hide = true)]
        yes: bool,
    },
    /// Write the approval as trailers on the commit that holds the approved code
    Stamp(StampArgs),
    /// Check that each stamp holds on its commit, also after a rebase or a squash
    VerifyStamps(VerifyStampsArgs),
    /// Exchange seals, rulings, waivers, approvals, notes, halts and escapes with other clones, through a git remote
    Sync(SyncArgs),
    /// Check a pull request: fetch the decisions, verify the stamps, guard, and report as Markdown
    Ci(CiArgs),
    /// Name the contract, stamp and approver under which code came in
    Blame {
        /// A file, or one line of it
        #[arg(value_name = "FILE[:LINE]")]
        place: PathBuf,
        #[command(flatten)]
        format: TextFirstArgs,
    },
    /// Record a defect that got past every gate, or close one
    #[command(subcommand)]
    Escape(EscapeCommand),
    /// Show what was accepted, what escaped, and what each rule caught
    Report(ReportArgs),
    /// For the agent: say that the contract cannot be met as written
    Halt {
        #[command(flatten)]
        spec: SpecArgs,
        /// What stands in the way
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        reason: String,
    },
    /// Run an agent, with the prompt on its stdin, until the sealed contract passes or a person is needed
    Loop {
        #[command(flatten)]
        spec: SpecArgs,
        /// How often the agent may be started
        #[arg(long, value_name = "N", default_value_t = 5)]
        max_rounds: u32,
        #[command(flatten)]
        limits: LimitsArgs,
        /// Work in the contract's own worktree, and make one if it has none
        #[arg(long)]
        worktree: bool,
        /// The agent's command line, if not that of [agent] in your config.toml
        #[arg(last = true)]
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
pub struct SpecArgs {
    /// A contract file
    pub spec: PathBuf,
}

#[derive(Args)]
pub struct TextFirstArgs {
    /// Form of the output
    #[arg(long, value_enum, default_value_t = Format::Text)]
    pub format: Format,
}

#[derive(Args)]
pub struct ConsentArgs {
    /// Do not ask; needed where there is no terminal
    #[arg(long)]
    pub yes: bool,
}

#[derive(Args)]
pub struct LimitsArgs {
    /// Seconds that each test may take [default: 120]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..=31_536_000))]
    pub timeout: Option<u64>,
    /// Tests that run side by side [default: one for each core]
    #[arg(long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
}

#[derive(Args)]
pub struct CodeArgs {
    /// The folder of the code under test
    #[arg(long, value_name = "DIR", default_value = ".")]
    pub code: PathBuf,
    /// The commit where the work began [default: the seal's, the fork from trunk, or HEAD]
    #[arg(long, value_name = "REV")]
    pub base: Option<String>,
    #[command(flatten)]
    pub limits: LimitsArgs,
}

#[derive(Args)]
pub struct TargetArgs {
    /// A contract file [default: those that answer for the change, if any]
    pub spec: Option<PathBuf>,
    #[command(flatten)]
    pub code: CodeArgs,
    #[command(flatten)]
    pub revision: RevisionArgs,
}

#[derive(Args)]
pub struct RevisionArgs {
    /// Judge this commit instead of the working copy, which stays as it is
    #[arg(long, value_name = "REV")]
    pub at: Option<String>,
}

#[derive(Args, Default)]
pub struct ChangesArgs {
    /// Judge this path instead of the detected changes; may be repeated
    #[arg(long, value_name = "PATH")]
    pub change: Vec<PathBuf>,
    /// Which changes the boundaries judge [default: base to working copy]
    #[arg(long, value_name = "SCOPE")]
    pub change_scope: Option<ChangeScope>,
}

#[derive(Args)]
pub struct GatesArgs {
    #[command(flatten)]
    pub changes: ChangesArgs,
    /// Who gives an opinion on scenarios that no test covers
    #[arg(long, value_enum, value_name = "MODE", default_value_t = AiMode::Off)]
    pub ai_mode: AiMode,
}

#[derive(Args)]
pub struct VerificationArgs {
    #[command(flatten)]
    pub target: TargetArgs,
    #[command(flatten)]
    pub gates: GatesArgs,
    #[command(flatten)]
    pub format: TextFirstArgs,
}

#[derive(Args)]
pub struct LifecycleArgs {
    #[command(flatten)]
    pub target: TargetArgs,
    #[command(flatten)]
    pub gates: GatesArgs,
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
pub struct ProveArgs {
    #[command(flatten)]
    pub target: TargetArgs,
    #[command(flatten)]
    pub format: TextFirstArgs,
    /// Do not reuse the result for the same change
    #[arg(long)]
    pub again: bool,
}

#[derive(Args)]
pub struct VerifyStampsArgs {
    /// A git range or a jj revset [default: the commits since trunk, or else the tip]
    pub range: Option<String>,
    /// Fail for a stamp that was carried to another base
    #[arg(long)]
    pub exact: bool,
    /// Also fail for a change that is under no stamp and is no chore
    #[arg(long)]
    pub require: bool,
    #[command(flatten)]
    pub format: TextFirstArgs,
}

#[derive(Args)]
pub struct ChallengeArgs {
    #[command(flatten)]
    pub target: TargetArgs,
    #[command(flatten)]
    pub format: TextFirstArgs,
    /// Ask the models even if this change was challenged before
    #[arg(long)]
    pub again: bool,
}

#[derive(Args)]
pub struct ReportArgs {
    /// The first day, such as 2026-03-01 [default: the beginning]
    #[arg(long, value_name = "DATE")]
    pub since: Option<chrono::NaiveDate>,
    #[command(flatten)]
    pub format: TextFirstArgs,
}

#[derive(Args)]
pub struct GuardArgs {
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
    pub code: CodeArgs,
    #[command(flatten)]
    pub changes: ChangesArgs,
    /// The lowest lint score that passes
    #[arg(long, value_name = "SCORE", default_value_t = DEFAULT_MIN_SCORE, value_parser = score)]
    pub min_score: f64,
    #[command(flatten)]
    pub format: TextFirstArgs,
}

#[derive(Args)]
pub struct NewArgs {
    /// Its name, and that of the file specs/NAME.spec.md
    pub name: String,
    /// Allow the paths that have changed, and write a scenario for each new test
    #[arg(long)]
    pub from_diff: bool,
    /// Language of the headings and keywords [default: that of the other contracts, or en]
    #[arg(long, value_enum)]
    pub lang: Option<LanguageName>,
}

#[derive(Args)]
pub struct InitArgs {
    /// Which layer the contract is for
    #[arg(long, value_enum, default_value_t = LevelName::Task)]
    pub level: LevelName,
    /// Its name, and that of the file NAME.spec.md [default: unnamed, or the level]
    #[arg(long)]
    pub name: Option<String>,
    /// Language of the headings and keywords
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
pub struct LintArgs {
    /// Contract files [default: all]
    pub files: Vec<PathBuf>,
    #[command(flatten)]
    pub format: TextFirstArgs,
    /// The lowest score that passes
    #[arg(long, value_name = "SCORE", default_value_t = 0.0, value_parser = score)]
    pub min_score: f64,
    /// Also warn of open tasks whose allow-lists overlap
    #[arg(long)]
    pub cross_check: bool,
}

#[derive(Args)]
#[command(group = clap::ArgGroup::new("verdict").required(true).args(["pass", "fail"]))]
pub struct RuleArgs {
    #[command(flatten)]
    pub target: TargetArgs,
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
    pub consent: ConsentArgs,
}

#[derive(Args)]
pub struct WaiveArgs {
    #[command(flatten)]
    pub target: TargetArgs,
    /// `boundaries`, `suite`, `proof`, a required check's name, or part of a rule's text
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    pub check: String,
    /// Why these failures are acceptable
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub note: String,
    #[command(flatten)]
    pub consent: ConsentArgs,
}

#[derive(Args)]
pub struct DismissArgs {
    #[command(flatten)]
    pub target: TargetArgs,
    /// A kind of finding, or part of its message
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub finding: String,
    #[command(flatten)]
    pub consent: ConsentArgs,
}

#[derive(Args)]
pub struct StampArgs {
    #[command(flatten)]
    pub target: TargetArgs,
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
pub struct CiArgs {
    /// Fetch this branch of origin, and make it the clone's trunk
    #[arg(long, value_name = "BRANCH")]
    pub target: Option<String>,
    /// Fail while a commit is under no approval and is no chore
    #[arg(long)]
    pub require: bool,
    /// Fail a stamp that was carried to another base
    #[arg(long)]
    pub exact: bool,
    /// Also prove and probe the change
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
    pub limits: LimitsArgs,
}

#[derive(Args)]
pub struct SyncArgs {
    /// A git remote's name or address [default: origin, or the only remote]
    pub remote: Option<String>,
    /// Take the others' decisions, and send none
    #[arg(long)]
    pub fetch_only: bool,
    #[command(flatten)]
    pub format: TextFirstArgs,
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
        consent: ConsentArgs,
    },
    /// Close an escape with a scenario or a check that fails on the stamped code and passes now
    Answer(AnswerArgs),
    /// Write a contract for the fix
    Contract {
        /// The escape's id, or its start
        id: String,
    },
    /// List the escapes, oldest first
    List(TextFirstArgs),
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
    pub limits: LimitsArgs,
    #[command(flatten)]
    pub consent: ConsentArgs,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum GapName {
    /// The contract had not asked for it
    NotAsked,
    /// The contract had asked, and no gate noticed
    NotNoticed,
}
