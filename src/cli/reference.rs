//! Keeps `docs/commands.md` in step with the arguments.

use clap::{Arg, CommandFactory};

use super::args::Cli;
use super::help;

fn row(arg: &Arg) -> String {
    let takes_value = arg.get_action().takes_values();
    let values: Vec<_> = arg.get_possible_values().iter().map(|value| format!("`{}`", value.get_name())).collect();
    let values = if takes_value && !values.is_empty() { format!(": {}", values.join(", ")) } else { String::new() };
    let default = arg
        .get_default_values()
        .first()
        .filter(|_| takes_value)
        .map(|value| format!(" [default: {}]", value.display()));
    let help = arg.get_help().map(ToString::to_string).unwrap_or_default();
    format!("| `{}` | {help}{values}{} |\n", arg.to_string().replace('|', "\\|"), default.unwrap_or_default())
}

#[test]
fn the_command_reference_is_current() {
    let mut cli = Cli::command().disable_help_subcommand(true);
    cli.build();
    let section = |name: &str, command: &clap::Command| {
        let shown =
            command.get_arguments().filter(|arg| !arg.is_hide_set() && !arg.is_global_set() && arg.get_id() != "help");
        let rows: String = shown.map(row).collect();
        let table = if rows.is_empty() { rows } else { format!("\n| Argument | Meaning |\n|---|---|\n{rows}") };
        format!("\n#### {}\n\n{}.\n{table}", name, command.get_about().unwrap())
    };
    let mut page = String::new();
    for (heading, commands) in help::groups(&cli) {
        page += &format!("\n### {heading}\n");
        for outer in commands {
            page += &section(&outer.to_string(), outer);
            page.extend(outer.get_subcommands().map(|inner| section(&format!("{outer} {inner}"), inner)));
        }
    }
    crate::base::generated::assert_current("docs/commands.md", &page);
}
