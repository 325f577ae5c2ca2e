//! Spots a human's decision, or a reach for the ledger, in a shell command. It stops shortcuts, not an attacker.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::base::RepoPath;
use crate::base::text::regex;

static DOCUMENT: LazyLock<Regex> =
    LazyLock::new(|| regex(r#"[^<]<<-? *(?<quote>['"\\]?)(?<end>[A-Za-z_][A-Za-z0-9_]*)"#));
const DECISIONS: [&str; 5] = ["seal", "unseal", "rule", "approve", "stamp"];
/// Programs whose arguments are only text.
const TALKERS: [&str; 6] = ["echo", "printf", "grep", "rg", "git", "man"];
const SHELLS: [&str; 5] = ["sh", "bash", "zsh", "dash", "eval"];

pub fn objection_to_command(script: &str) -> Option<String> {
    let mut folder = RepoPath::default();
    commands(&without_documents(script)).iter().find_map(|command| {
        let words = shlex::split(command).unwrap_or_else(|| command.split_whitespace().map(String::from).collect());
        let from_there = |word: &String| RepoPath::relative(Path::new(""), &Path::new(folder.as_str()).join(word));
        let is_call = |word: &&String| *word == "specdeck" && words.first() == Some(word);
        if words.iter().skip_while(is_call).any(|word| is_ledger(word) || is_ledger(from_there(word).as_str())) {
            return Some("The ledger is specdeck's own. Read it with `specdeck status` or `specdeck history`.".into());
        }
        if let [verb, .., to] = &words[..]
            && ["cd", "pushd"].contains(&verb.as_str())
        {
            folder = from_there(to);
        }
        objection_to_words(&words)
    })
}

fn is_ledger(word: &str) -> bool {
    [".git/specdeck", ".specdeck/", "specdeck/ledger.sqlite"].iter().any(|place| word.contains(place))
        || program(word) == ".specdeck"
}

/// Leaves out the lines of here-documents that are only text: no shell reads them, and they substitute nothing.
fn without_documents(script: &str) -> String {
    let (mut kept, mut lines) = (Vec::new(), script.lines());
    while let Some(line) = lines.next() {
        kept.push(line);
        let is_for_a_shell = || line.split([' ', '|', ';', '&', '<']).any(|word| SHELLS.contains(&program(word)));
        let Some(opening) = DOCUMENT.captures(line).filter(|_| !is_for_a_shell()) else { continue };
        let Some(length) = lines.clone().position(|line| line.trim() == &opening["end"]) else { continue };
        let substitutes = |line: &&str| opening["quote"].is_empty() && (line.contains("$(") || line.contains('`'));
        kept.extend(lines.by_ref().take(length + 1).filter(substitutes));
    }
    kept.join("\n")
}

fn program(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}

fn objection_to_words(words: &[String]) -> Option<String> {
    if TALKERS.contains(&program(words.first()?)) {
        return None;
    }
    if let Some(shell) = words.iter().position(|word| SHELLS.contains(&program(word))) {
        return words[shell + 1..].iter().find_map(|script| objection_to_command(script)).or_else(|| decision(words));
    }
    decision(words)
}

fn decision(words: &[String]) -> Option<String> {
    let mut rest = words.iter().map(String::as_str).skip_while(|word| program(word) != "specdeck").skip(1);
    let mut verb = rest.next()?;
    while verb.starts_with('-') {
        verb = if verb == "-C" { rest.nth(1)? } else { rest.next()? };
    }
    let only_prints = rest.any(|word| ["--help", "-h"].contains(&word) || verb == "stamp" && word == "--dry-run");
    (DECISIONS.contains(&verb) && !only_prints).then(|| {
        format!("`specdeck {verb}` records a human's decision. Say that the work is ready, and let them decide.")
    })
}

/// The simple commands of a script, those in substitutions included.
fn commands(script: &str) -> Vec<String> {
    let mut commands = vec![String::new()];
    let (mut quote, mut previous) = (None, ' ');
    for character in script.replace("\\\n", " ").chars() {
        let substitutes = character == '`' || character == '(' && previous == '$';
        let separates = match (quote, character) {
            _ if previous == '\\' => false,
            (None, '\'' | '"') => quote.replace(character).is_some(),
            (Some(open), _) if open == character => quote.take().is_none(),
            (Some('"'), _) => substitutes,
            (None, _) => ";|&()`\n{}".contains(character),
            (Some(_), _) => false,
        };
        match commands.last_mut() {
            Some(command) if !separates => command.push(character),
            _ => commands.push(String::new()),
        }
        previous = character;
    }
    commands
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decisions_are_spotted_however_they_are_called() {
        for script in [
            "specdeck approve a.spec --yes",
            "cd x && ./target/release/specdeck -C . seal a.spec",
            "yes | env A=1 specdeck 'rule' a.spec",
            "bash -c \"specdeck stamp a.spec\"",
            "echo \"$(specdeck unseal a.spec)\"",
            "specdeck stamp a.spec --dry-run; specdeck stamp a.spec",
            "rm .git/specdeck/ledger.sqlite",
            "cd .git && rm -rf specdeck",
            "rm -rf .specdeck",
            "bash <<'EOF'\nspecdeck seal a.spec\nEOF",
            "cat <<EOF | sh\nspecdeck seal a.spec\nEOF",
            "cat <<EOF\n$(specdeck seal a.spec)\nEOF",
            "cat <<'EOF'\ntext\nEOF\nspecdeck seal a.spec",
            "echo $((1 << n))\nspecdeck seal a.spec",
        ] {
            assert!(objection_to_command(script).is_some(), "{script}");
        }
    }

    #[test]
    fn other_commands_and_mere_mentions_pass() {
        for script in [
            "specdeck lifecycle specs/approve.spec",
            "specdeck stamp a.spec --dry-run",
            "specdeck halt a.spec --reason 'run specdeck seal; please'",
            "git commit -m 'Explain specdeck approve'",
            "echo specdeck approve",
            "cd .git; cd ..; specdeck status; ls specdeck",
            "cat > NOTES.md <<'EOF'\nA human runs `specdeck seal a.spec`.\nEOF",
            "git commit -m \"$(cat <<'EOF'\nReady for specdeck approve\nEOF\n)\"",
            "",
        ] {
            assert_eq!(objection_to_command(script), None, "{script}");
        }
    }
}
