//! Lint rules about clauses that an author would expect a gate to enforce, although none does.

use crate::base::text::listed;
use crate::contract::coverage::{why_unchecked, without_leads};
use crate::contract::diagnostic::Diagnostic;
use crate::contract::document::Document;
use crate::contract::markup::{after, any_word, code_spans, is_cjk, is_one_of};
use crate::contract::model::{Clause, ClauseKind};
use crate::contract::parser::KEYS;
use crate::contract::paths;
use crate::contract::titles::forbids_touching;

/// The paths that a sentence mentions. They are only ever suggested, never enforced.
fn mentioned_paths(text: &str) -> Vec<&str> {
    let outside = text.split('`').step_by(2).flat_map(|prose| prose.split(|c: char| c.is_whitespace() || is_cjk(c)));
    let words = outside.map(|word| word.trim_matches([',', ';', ':', '(', ')']).trim_end_matches('.'));
    let is_marked =
        |word: &&str| word.contains('.') || word.ends_with(['/', '*']) && word.len() > 2 && word.contains('/');
    code_spans(text).chain(words.filter(is_marked)).filter(|span| paths::is_path(span)).collect()
}

fn as_items(paths: &[&str]) -> String {
    listed(paths.iter().map(|path| format!("`{path}`")))
}

/// What follows "do not" and one of `verbs`, in either language.
fn object_of<'a>(text: &'a str, verbs: &str) -> Option<&'a str> {
    let negations = ["do not ", "don't ", "never ", "must not ", "no ", "禁止", "不要", "不得", "不", ""];
    let rests = negations.iter().filter_map(|negation| after(text.trim_start_matches('*'), negation));
    let mut rests = rests.map(|rest| rest.trim_start_matches(['*', ' ']));
    rests.find_map(|rest| verbs.split('|').find_map(|verb| after(rest, verb))).map(str::trim_start)
}

/// How a prohibition could be written for a gate, where that is plain to see.
fn rewrite(clause: &Clause) -> Option<String> {
    let touching = "modify or delete |modify |change |touch |edit |alter |delete |changes to |修改|改动|改|动|触碰";
    let object = object_of(&clause.text, touching).unwrap_or(&clause.text);
    let object =
        ["anything in ", "anything under ", "files in ", "files under ", "any file in ", "any file under ", "the "]
            .iter()
            .find_map(|filler| after(object, filler))
            .unwrap_or(object);
    let is_about_paths = clause.kind != ClauseKind::Must || forbids_touching(&clause.text);
    // "Do not change `api.rs`'s exports" protects less than the file.
    let whole_files = |rule: &paths::PathList| {
        let names_more =
            ["or ", "and ", "folder", "directory", "目录", "下"].iter().any(|word| rule.comment.starts_with(word));
        let ends =
            rule.comment.is_empty() || rule.comment.starts_with(['.', '。', ',', '，', ';', '；', '(', '（', '—']);
        rule.is_certain && (ends || names_more) && !rule.names_exception()
    };
    if let Some(rule) = paths::read(object, ClauseKind::Allowed).filter(whole_files).filter(|_| is_about_paths) {
        return Some(format!(
            "under `## Boundaries`, `### Forbidden`, list the paths alone: - {}",
            as_items(&rule.paths)
        ));
    }
    let used = object_of(&clause.text, "use |call |import |使用|调用").filter(|_| clause.kind != ClauseKind::Must)?;
    let name = used.split(|c: char| c.is_whitespace() || is_cjk(c)).next()?.trim_end_matches([',', '.', ';']);
    let is_code =
        !name.contains('`') && (name.contains(['_', '.', '!']) || name.contains("::") || name.ends_with("()"));
    is_code.then(|| format!("put the code in backticks: - Do not use `{name}`"))
}

/// A prohibition with a plain rewrite is a warning. Every report lists the others as unchecked, so lint mentions them
/// only where a gate checks none at all.
pub fn uncheckable_prohibition(document: &Document) -> Vec<Diagnostic> {
    const RULE: &str = "uncheckable-prohibition";
    let is_rule = |clause: &&Clause| clause.kind.is_constraint() || clause.kind == ClauseKind::Forbidden;
    let (mut found, mut in_prose) = (vec![], vec![]);
    for clause in without_leads(document.clauses()).filter(is_rule).filter(|clause| why_unchecked(clause).is_some()) {
        match rewrite(clause).filter(|_| paths::of(clause).is_none()) {
            Some(rewrite) => {
                let message = "no gate can check this prohibition as it is written";
                found.push(Diagnostic::warning(RULE, clause.line, message).suggesting(rewrite));
            }
            None => {
                if clause.kind != ClauseKind::Must {
                    in_prose.push(clause.line);
                }
            }
        }
    }
    let is_limit = |clause: &&Clause| is_rule(clause) || clause.kind == ClauseKind::Allowed;
    let checks_some = || document.clauses().filter(is_limit).any(|clause| why_unchecked(clause).is_none());
    if let Some(&first) = in_prose.first().filter(|_| !checks_some()) {
        let lines = if in_prose.len() == 1 { "prohibition on line" } else { "prohibitions on lines" };
        let message = format!("only a reviewer can check the {lines} {}", listed(in_prose));
        let advice = "a gate checks a path under `### Forbidden`, code in backticks (Do not use `x`), or a scenario";
        found.push(Diagnostic::info(RULE, first, message).suggesting(advice));
    }
    found
}

pub fn prose_allow_list(document: &Document) -> Vec<Diagnostic> {
    const RULE: &str = "uncheckable-allowance";
    let is_allowance = |clause: &&Clause| {
        clause.kind == ClauseKind::Allowed && (paths::of(clause).is_some() || why_unchecked(clause).is_some())
    };
    let allowed: Vec<_> = without_leads(document.clauses()).filter(is_allowance).collect();
    let has_paths = document.clauses().any(|clause| clause.kind == ClauseKind::Allowed && paths::of(clause).is_some());
    if let Some(first) = allowed.first().filter(|_| !has_paths) {
        let named: Vec<_> = allowed.iter().flat_map(|clause| mentioned_paths(&clause.text)).collect();
        let example = if named.is_empty() { "`src/**`".into() } else { as_items(&named) };
        let found = Diagnostic::warning(RULE, first.line, "this allow-list is all prose, so it limits nothing");
        return vec![found.suggesting(format!("open each item with a path or a glob: - {example}"))];
    }
    let rules = paths::PathRules::new(allowed.iter().copied());
    let unread = allowed.iter().filter_map(|clause| match paths::of(clause) {
        Some(rule) => rule.has_exception().then(|| {
            Diagnostic::warning(RULE, clause.line, "all of this path is allowed; the exception is not checked")
                .suggesting("list what is left out under `### Forbidden`")
        }),
        None => {
            let mut named = mentioned_paths(&clause.text);
            named.retain(|path| clause.depth == 0 && rules.allowing(&path.replace('*', "x").as_str().into()).is_none());
            let is_negated = any_word(&clause.text.to_lowercase(), "not|never|不|禁").is_some();
            (!named.is_empty() && !is_negated).then(|| {
                Diagnostic::warning(RULE, clause.line, "a path inside a sentence does not count as allowed")
                    .suggesting(format!("open the item with the path: - {}", as_items(&named)))
            })
        }
    });
    unread.collect()
}

pub fn unlabelled_boundary(document: &Document) -> Vec<Diagnostic> {
    let first =
        document.clauses().find(|clause| clause.unlabelled && paths::of(clause).is_some_and(|rule| rule.is_certain));
    let found = first.map(|clause| {
        Diagnostic::warning("unlabelled-boundary", clause.line, "paths with no heading above them count as forbidden")
            .suggesting("put them under `### Allowed Changes` or `### Forbidden`")
    });
    found.into_iter().collect()
}

pub fn test_command(document: &Document) -> Vec<Diagnostic> {
    let found = document.meta.entry("test_command").map(|entry| {
        let placed = |word: &str| word.replace("{selectors}", "{tests}").replace("{junit}", "{report}");
        let command = entry.text();
        let needs_shell = command.contains(['|', '&', ';', '$', '>']);
        let words =
            shlex::split(&command).filter(|_| !needs_shell).unwrap_or_else(|| vec!["sh".into(), "-c".into(), command]);
        let words: Vec<_> = words.iter().map(|word| placed(word)).collect();
        let report = match document.meta.entry("test_report") {
            _ if words.iter().any(|word| word.contains("{report}")) => String::new(),
            Some(report) => format!("\nreport = {}", serde_json::json!(report.text())),
            None => "\nreport = \"junit.xml\"  # where the command writes JUnit XML".into(),
        };
        let words: Vec<_> = words.iter().map(|word| serde_json::json!(word).to_string()).collect();
        let runner = format!("[runners.tests]\nkind = \"junit\"\ncommand = [{}]{report}", words.join(", "));
        Diagnostic::warning("test-command", entry.line, "a command in a contract is never run")
            .suggesting(format!("put this in specdeck.toml instead:\n{runner}"))
    });
    found.into_iter().collect()
}

/// Other keys are welcome, but `inherit:` would silently drop every inherited rule.
pub fn mistyped_key(document: &Document) -> Vec<Diagnostic> {
    let unknown = document.meta.entries.iter().filter(|entry| !is_one_of(&entry.key, KEYS));
    let mistyped = unknown.filter_map(|entry| {
        let is_near = |key: &&str| strsim::osa_distance(key, &entry.key) <= if key.len() > 7 { 2 } else { 1 };
        let synonym = is_one_of(&entry.key, "extends|parent|inherits_from").then_some("inherits");
        let meant = KEYS.split('|').find(is_near).or(synonym).filter(|key| document.meta.entry(key).is_none())?;
        let found = Diagnostic::warning("mistyped-key", entry.line, format!("`{}:` has no effect", entry.key));
        Some(found.suggesting(format!("write `{meant}:`")))
    });
    mistyped.collect()
}
