//! The command line: reads the arguments, calls a use case, and prints. Results go to stdout, progress to stderr.

mod agent_hooks;
mod agents;
mod args;
mod challenge;
mod ci;
mod contracts;
mod decisions;
mod escapes;
mod explain;
mod guard;
mod help;
mod history;
mod hook;
mod install;
mod json;
mod markdown;
mod output;
mod probe;
mod prove;
#[cfg(test)]
mod reference;
mod report;
mod session;
mod signals;
mod start;
mod sync;
mod tool_call;
mod verify;
mod verify_stamps;

use std::io::IsTerminal;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::process::ExitCode;

use args::{Cli, Command};
use clap::error::ErrorKind;
use clap::{CommandFactory, Parser};
use output::{note, print};
use session::Host;

use crate::base::{Context, Error, Result, diagnostics, join, secrets};
use crate::gates::ai::AiVerifier;
use crate::{demo, tui};

/// The exit code of any Rust program that panics.
const CRASHED: u8 = 101;

pub fn main(verifier: Option<&dyn AiVerifier>) -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => return refuse_arguments(&error),
    };
    diagnostics::report_panics();
    let run = || {
        diagnostics::start_log()?;
        tracing::info!(version = env!("CARGO_PKG_VERSION"), "{}", secrets::command_line(std::env::args_os()));
        dispatch(cli, &Host::new(verifier))
    };
    let ended = catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|_| Err(diagnostics::crashed()));
    ended.unwrap_or_else(|error| {
        output::report(&error);
        if diagnostics::has_panicked() { ExitCode::from(CRASHED) } else { ExitCode::FAILURE }
    })
}

fn refuse_arguments(error: &clap::Error) -> ExitCode {
    // Scripts expect 1 for a wrong value. From a hook, 2 would block the agent.
    if matches!(error.kind(), ErrorKind::InvalidValue | ErrorKind::ValueValidation) {
        let rendered = error.to_string();
        let message = rendered.split("For more information").next().unwrap_or_default().trim_start_matches("error: ");
        output::report(&Error::input(crate::base::text::one_line(message)));
        return ExitCode::FAILURE;
    }
    // Grouping the commands takes time, so it is done only when help is asked for.
    let grouped = (error.kind() == ErrorKind::DisplayHelp).then(|| help::grouped().try_get_matches().err());
    grouped.flatten().as_ref().unwrap_or(error).print().ok();
    match error.use_stderr() {
        false => ExitCode::SUCCESS,
        true if std::env::args_os().any(|arg| arg == "hook") => ExitCode::FAILURE,
        true => ExitCode::from(2),
    }
}

fn dispatch(cli: Cli, host: &Host) -> Result<ExitCode> {
    if let Some(dir) = &cli.directory {
        std::env::set_current_dir(dir).cannot(format_args!("enter {}", dir.display()))?;
    }
    let done = match cli.command {
        None => tui::run(Path::new("."), cli.at.as_deref(), cli.base.as_deref(), None),
        Some(_) if cli.at.is_some() || cli.base.is_some() => {
            Err(Error::input("--at and --base before a command are for the cockpit").hint("put them after the command"))
        }
        Some(Command::Demo { dir }) => run_demo(dir.as_deref(), host),
        Some(Command::Setup(consent)) => start::setup(&consent, host),
        Some(Command::New(new)) => start::new(&new),
        Some(Command::Import { plan }) => start::import(&plan),
        Some(Command::Doctor) => start::doctor(),
        Some(Command::Init(init)) if init.agents => install::agent_guide(),
        Some(Command::Init(init)) => contracts::init(&init),
        Some(Command::Parse { files, format }) => contracts::parse(&files, format.format),
        Some(Command::Lint(lint)) => contracts::lint(&lint),
        Some(Command::Contract { spec, format }) => contracts::show(&spec.spec, format.format),
        Some(Command::Lifecycle(lifecycle)) => verify::lifecycle(&lifecycle, host),
        Some(Command::Verify { run, emit_questions: false }) => verify::verify(&run, host),
        Some(Command::Verify { run, emit_questions: true }) => verify::questions(&run, host),
        Some(Command::Matrix(run)) => explain::matrix(&run, host),
        Some(Command::Probe(probe)) => probe::probe(&probe, host),
        Some(Command::Prove(prove)) => prove::prove(&prove, host),
        Some(Command::Challenge(args)) => challenge::challenge(&args, host),
        Some(Command::Blame { place, format }) => escapes::blame(&place, format.format),
        Some(Command::Escape(command)) => escapes::escape(command, host),
        Some(Command::Report(args)) => report::report(&args),
        Some(Command::Guard(guard)) => guard::guard(&guard, host),
        Some(Command::Explain { target, format, history }) => explain::explain(&target, format.format, history, host),
        Some(Command::ResolveAi { target, decisions, format }) => verify::resolve_ai(&target, &decisions, format, host),
        Some(Command::Status(format)) => history::status(format.format),
        Some(Command::History { spec, format }) => history::history(spec.as_deref(), format.format),
        Some(Command::Diff { older, newer }) => history::diff(&older, newer),
        Some(Command::Gc { keep, days }) => history::gc(keep, days),
        Some(Command::Seal { specs, revision, base, consent }) => {
            specs.iter().try_for_each(|spec| decisions::seal(spec, revision.at.as_deref(), base.clone(), &consent))
        }
        Some(Command::Unseal { spec, consent }) => decisions::unseal(&spec.spec, &consent),
        Some(Command::Rule(rule)) => decisions::rule(&rule, host),
        Some(Command::Waive(waive)) => decisions::waive(&waive, host),
        Some(Command::Dismiss(dismiss)) => decisions::dismiss(&dismiss, host),
        Some(Command::Approve { target, note, consent }) => {
            decisions::approve(&target, note.as_deref(), &consent, host)
        }
        Some(Command::Reject { spec, revision, note, .. }) => {
            decisions::reject(spec.as_deref(), revision.at.as_deref(), &note.unwrap_or_default())
        }
        Some(Command::Stamp(stamp)) => decisions::stamp(&stamp, host),
        Some(Command::VerifyStamps(args)) => verify_stamps::verify_stamps(&args),
        Some(Command::Ci(args)) => ci::ci(&args, host),
        Some(Command::Sync(args)) => sync::sync(&args),
        Some(Command::Halt { spec, reason }) => agents::halt(&spec.spec, &reason),
        Some(Command::Loop { spec, max_rounds, limits, worktree, command }) => {
            agents::drive(&spec.spec, max_rounds, &limits, worktree, &command, host)
        }
        Some(Command::Hook { event }) => return hook::hook(event, host),
        Some(Command::InstallHooks { agent: None }) => install::commit_hook(),
        Some(Command::InstallHooks { agent: Some(agent) }) => agent_hooks::install(agent),
        Some(Command::Completions { shell }) => generated(|out| {
            clap_complete::generate(shell, &mut Cli::command(), "specdeck", out);
            Ok(())
        }),
        Some(Command::Man) => generated(man_page),
    };
    done.map(|()| ExitCode::SUCCESS)
}

fn generated(generate: impl FnOnce(&mut Vec<u8>) -> std::io::Result<()>) -> Result<()> {
    let mut text = Vec::new();
    generate(&mut text).cannot("generate the text")?;
    print(&String::from_utf8_lossy(&text))
}

/// One page, with a section for each command.
fn man_page(out: &mut Vec<u8>) -> std::io::Result<()> {
    use std::io::Write;
    let mut cli = Cli::command().disable_help_subcommand(true);
    cli.build();
    let page = clap_mangen::Man::new(cli.clone());
    page.render_title(out)?;
    page.render_name_section(out)?;
    page.render_synopsis_section(out)?;
    page.render_options_section(out)?;
    for command in help::groups(&cli).flat_map(|(_, commands)| commands) {
        let mut options = Vec::new();
        clap_mangen::Man::new(command.clone()).render_options_section(&mut options)?;
        let heading = format!(
            ".SH \"SPECDECK {}\"\n{}.\n",
            command.get_name().to_uppercase(),
            command.get_about().unwrap_or_default()
        );
        out.write_all(String::from_utf8_lossy(&options).replacen(".SH OPTIONS\n", &heading, 1).as_bytes())?;
    }
    Ok(())
}

fn run_demo(dir: Option<&Path>, host: &Host) -> Result<()> {
    let dir = demo::create(dir)?;
    let ended = if std::io::stdin().is_terminal() && std::io::stdout().is_terminal() {
        let watch = || {
            let closed = tui::run(&dir, None, None, Some(demo::BANNER));
            host.cancel.cancel();
            closed
        };
        let (closed, played) = join(watch, || demo::play(&dir, &host.cancel, demo::Audience::Cockpit));
        closed.and(played)
    } else {
        note("There is no terminal, so the scripted agents work without the cockpit.");
        signals::cancel_on_signal(&host.cancel);
        demo::play(&dir, &host.cancel, demo::Audience::Log(&note))?;
        std::env::set_current_dir(&dir).cannot("enter the demo")?;
        history::status(args::Format::Text)
    };
    note(&format!("The demo project stays in {0}. Open it again with: specdeck -C {0}", dir.display()));
    ended
}
