//! Finds shell commands that record a person's decision or touch the ledger. It stops shortcuts, not an attacker.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::base::RepoPath;
use crate::base::shell::simple_commands;
use crate::base::text::regex;

static HEREDOC: LazyLock<Regex> =
    LazyLock::new(|| regex(r#"[^<]<<-? *(?<quote>['"\\]?)(?<end>[A-Za-z_][A-Za-z0-9_]*)"#));
const DECISIONS: [&str; 8] = ["escape", "seal", "unseal", "rule", "approve", "stamp", "waive", "dismiss"];
/// These programs take their arguments as text, so a decision that is named there is only mentioned.
const TEXT_PROGRAMS: [&str; 7] = ["echo", "printf", "grep", "rg", "git", "jj", "man"];
const KEYWORDS: [&str; 7] = ["if", "then", "elif", "else", "while", "do", "!"];
const SHELLS: [&str; 5] = ["sh", "bash", "zsh", "dash", "eval"];

pub fn objection(script: &str) -> Option<String> {
    let mut folder = RepoPath::default();
    simple_commands(&without_heredoc_text(script)).iter().find_map(|command| {
        let words = command.words().unwrap_or_else(|| command.text.split_whitespace().map(String::from).collect());
        let from_folder = |word: &String| RepoPath::relative(Path::new(""), &folder.as_ref().join(word));
        let is_call = |word: &&String| *word == "specdeck" && words.first() == Some(word);
        if words.iter().skip_while(is_call).any(|word| is_ledger(word) || is_ledger(from_folder(word).as_str())) {
            return Some(
                "Only specdeck may touch its ledger. Read it with `specdeck status` or `specdeck history`.".into(),
            );
        }
        if let [verb, .., to] = &words[..]
            && ["cd", "pushd"].contains(&verb.as_str())
        {
            folder = from_folder(to);
        }
        objection_to_words(&words)
    })
}

fn is_ledger(word: &str) -> bool {
    [".git/specdeck", ".specdeck/", "specdeck/ledger.sqlite"].iter().any(|place| word.contains(place))
        || program(word) == ".specdeck"
}

/// Leaves out the lines of here-documents that are only text: no shell reads them, and they substitute nothing.
fn without_heredoc_text(script: &str) -> String {
    let (mut kept, mut lines) = (Vec::new(), script.lines());
    while let Some(line) = lines.next() {
        kept.push(line);
        let is_for_a_shell = || line.split([' ', '|', ';', '&', '<']).any(|word| SHELLS.contains(&program(word)));
        let Some(opening) = HEREDOC.captures(line).filter(|_| !is_for_a_shell()) else { continue };
        let Some(length) = lines.clone().position(|line| line.trim() == &opening["end"]) else { continue };
        let substitutes =
            |line: &&str| opening["quote"].is_empty() && (line.contains("$(") || line.replace("\\`", "").contains('`'));
        kept.extend(lines.by_ref().take(length + 1).filter(substitutes));
    }
    kept.join("\n")
}

fn program(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}

fn objection_to_words(words: &[String]) -> Option<String> {
    let name = words.iter().find(|word| !KEYWORDS.contains(&word.as_str()))?;
    if TEXT_PROGRAMS.contains(&program(name)) {
        return None;
    }
    if let Some(shell) = words.iter().position(|word| SHELLS.contains(&program(word))) {
        return words[shell + 1..].iter().find_map(|script| objection(script)).or_else(|| objection_to_decision(words));
    }
    objection_to_decision(words)
}

fn objection_to_decision(words: &[String]) -> Option<String> {
    let rest = words.iter().map(String::as_str).skip_while(|word| program(word) != "specdeck").skip(1);
    let mut rest = rest.filter(|word| !word.contains(['<', '>']));
    let mut verb = rest.next()?;
    while verb.starts_with('-') {
        verb = if verb == "-C" { rest.nth(1)? } else { rest.next()? };
    }
    let decides_nothing = verb == "escape" && matches!(rest.clone().next(), Some("list" | "contract"));
    let only_prints =
        decides_nothing || rest.any(|word| ["--help", "-h"].contains(&word) || verb == "stamp" && word == "--dry-run");
    (DECISIONS.contains(&verb) && !only_prints).then(|| {
        format!("This `specdeck {verb}` records a person's decision. Say that the work is ready, and let them decide.")
    })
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
            "specdeck waive a.spec --check suite --note ok --yes",
            "specdeck dismiss a.spec overlap",
            "# don't wait\nif true; then for s in a b; do (specdeck \\\n seal $s) 2>&1; done; fi",
            "cat <<EOF\nnow `specdeck seal a.spec`\nEOF",
            "cat > a <<'EOF' && specdeck seal a.spec\ntext\nEOF",
            "cat > a <<'EOF'; specdeck seal a.spec\ntext\nEOF",
            "cat > a <<'EOF'; echo done\ntext\nEOF\nspecdeck seal a.spec",
            "cat <<A <<B\na\nA\nb\nB\nspecdeck seal a.spec",
            "echo x >.git/specdeck/ledger.sqlite",
            "export DB=.git/specdeck; rm -r $DB",
            "for f in .git/specdeck/*; do rm $f; done",
            "ls | xargs -n1 specdeck approve --yes; echo 'unclosed",
            "specdeck 2>/dev/null approve a.spec",
            "bash <<< 'specdeck seal a.spec'",
            "echo $((1 << n))\nspecdeck seal a.spec",
        ] {
            assert!(objection(script).is_some(), "{script}");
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
            "cat > NOTES.md <<'EOF'\nA person runs `specdeck seal a.spec`.\nEOF",
            "git commit -m \"$(cat <<'EOF'\nReady for specdeck approve\nEOF\n)\"",
            "specdeck status # then specdeck approve a.spec",
            "cat <<'EOF' > NOTES.md && git add -A\nspecdeck approve a.spec\nEOF",
            "cat <<EOF | tee NOTES.md\nspecdeck approve a.spec, or \\`specdeck seal a.spec\\`\nEOF",
            "mkdir -p d; cat > d/a <<-\"EOF\"\n\tspecdeck approve a.spec\n\tEOF\ncat > d/b <<\\E\n`specdeck seal`\nE",
            "cat > a <<'EOF'; echo done\nspecdeck approve a.spec\nEOF",
            "python3 - <<'EOF' 2>&1 | tail\nprint('é')\n# specdeck approve a.spec\nEOF",
            "specdeck waive --help",
            "for f in a b; do echo specdeck approve $f; done",
            "",
        ] {
            assert_eq!(objection(script), None, "{script}");
        }
    }
}
