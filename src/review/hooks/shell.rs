//! Spots a human's decision, or a reach for the ledger, in a shell command. It stops shortcuts, not an attacker.

const DECISIONS: [&str; 5] = ["seal", "unseal", "rule", "approve", "stamp"];
/// Programs whose arguments are only text.
const TALKERS: [&str; 6] = ["echo", "printf", "grep", "rg", "git", "man"];
const SHELLS: [&str; 5] = ["sh", "bash", "zsh", "dash", "eval"];

pub fn objection_to_command(script: &str) -> Option<String> {
    commands(script).iter().find_map(|command| {
        let words = shlex::split(command).unwrap_or_else(|| command.split_whitespace().map(String::from).collect());
        objection_to_words(&words)
    })
}

fn program(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}

fn objection_to_words(words: &[String]) -> Option<String> {
    if words.iter().any(|word| {
        word.contains(".git/specdeck") || word.contains(".specdeck/") || word.contains("specdeck/ledger.sqlite")
    }) {
        return Some("The ledger is specdeck's own. Read it with `specdeck status` or `specdeck history`.".into());
    }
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
            "",
        ] {
            assert_eq!(objection_to_command(script), None, "{script}");
        }
    }
}
