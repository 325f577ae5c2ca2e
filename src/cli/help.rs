//! Groups the commands by who needs them, for `--help`, the man page and the reference.

use clap::{Command, CommandFactory};

use super::args::Cli;

const GROUPS: [(&str, &[&str]); 7] = [
    ("Every day", &["status", "new", "seal", "loop", "approve", "stamp"]),
    (
        "In a review",
        &["prove", "probe", "explain", "challenge", "reject", "rule", "waive", "dismiss", "history", "diff"],
    ),
    (
        "Setting up and tidying",
        &["demo", "setup", "doctor", "import", "lint", "unseal", "install-hooks", "gc", "completions", "man"],
    ),
    ("For the agent", &["contract", "lifecycle", "halt", "hook"]),
    ("For teams and CI", &["sync", "ci", "guard", "verify-stamps"]),
    ("After the stamp", &["blame", "escape", "report"]),
    ("For scripts that were written for agent-spec", &["init", "parse", "verify", "matrix", "resolve-ai"]),
];

/// Each heading with its commands.
pub fn groups(cli: &Command) -> impl Iterator<Item = (&'static str, Vec<&Command>)> {
    GROUPS
        .into_iter()
        .map(|(heading, names)| (heading, names.iter().filter_map(|it| cli.find_subcommand(it)).collect()))
}

/// The command line with a help of its own, since clap has one heading for all commands.
pub fn grouped() -> Command {
    let cli = Cli::command();
    let style = *cli.get_styles().get_header();
    let mut lists = String::new();
    for (heading, commands) in groups(&cli) {
        let in_order = commands.into_iter().enumerate().map(|(at, command)| command.clone().display_order(at));
        let mut group =
            Command::new("").subcommands(in_order).disable_help_subcommand(true).help_template("{subcommands}");
        lists += &format!("{style}{heading}:{style:#}\n{}\n", group.render_help().ansi());
    }
    let options = format!("{style}Options:{style:#}\n{{options}}");
    cli.help_template(format!("{{about}}\n\n{{usage-heading}} {{usage}}\n\n{lists}{options}{{after-help}}"))
        .after_help("`specdeck help COMMAND` gives a command's flags.")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_help_lists_each_command_once_with_the_everyday_ones_first() {
        let help = grouped().term_width(200).render_help().to_string();
        let entries = help.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
        let mut listed: Vec<_> = entries.filter(|name| name.starts_with(char::is_alphabetic)).collect();
        assert_eq!(listed[..6], ["status", "new", "seal", "loop", "approve", "stamp"]);
        assert_eq!(listed.last(), Some(&"resolve-ai"));
        let cli = Cli::command();
        let mut all: Vec<_> = cli.get_subcommands().filter(|it| !it.is_hide_set()).map(Command::get_name).collect();
        all.sort_unstable();
        listed.sort_unstable();
        assert_eq!(listed, all, "give each command a place in GROUPS");
    }
}
