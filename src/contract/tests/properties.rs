//! What holds for any text. The seed is fixed, so a failure can be repeated.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;

const OPENINGS: &[&str] = &[
    "",
    "",
    "  ",
    "    ",
    "\t",
    "- ",
    "  - ",
    "1. ",
    "# ",
    "## ",
    "### ",
    "| ",
    "> ",
    "**",
    "## Intent\n",
    "## Constraints\n",
    "## Decisions\n",
    "## Boundaries\n",
    "### Allowed\n",
    "## 完成条件\n",
    "Allowed: ",
    "- Forbidden: ",
    "Scenario: ",
    "场景：",
    "Example: ",
    "Rule: ",
    "  Test: ",
    "  Filter: ",
    "  Level: ",
    "  Package: ",
    "  Tags: ",
    "  Review: ",
    "  Mode: ",
    "  Depends: ",
    "  Given ",
    "  When ",
    "    and ",
    "  那么",
    "```\nx\n```\n",
    "```gherkin\nScenario: g\n Then t\n```\n",
    "<!-- a\nb -->",
    "\n",
    "\n\n",
    "---\n",
];
const SCRAPS: &[&str] = &[
    "`",
    "\"",
    "“",
    "*",
    "**",
    "/",
    "\\",
    ".",
    ",",
    ":",
    "：",
    "(",
    ")",
    "（",
    "[",
    "]",
    "{",
    "}",
    "!",
    "|",
    "#",
    "-",
    "—",
    " ",
    " ",
    "<!--",
    "-->",
    "```",
    "src",
    "a.rs",
    "密钥",
    "和",
    "é",
    "İ",
    "\u{3000}",
    "\r",
    "\0",
    "Do not use ",
    "Scenario",
    "lint-ack: ",
];
const WORDS: &[&str] =
    &["and", "when", "then", "the", "value", "decision", "`code`", "\"x\"", "level:", "42", "must", "intent"];

fn noise() -> impl Strategy<Value = String> {
    let line = (select(OPENINGS), vec(select(SCRAPS), 0..8))
        .prop_map(|(opening, scraps)| opening.to_owned() + &scraps.concat());
    vec(line, 0..25).prop_map(|lines| lines.join("\n"))
}

/// A sentence, as words that each say whether a wrapped copy breaks the line before them.
fn sentence() -> impl Strategy<Value = Vec<(&'static str, bool)>> {
    vec((select(WORDS), any::<bool>()), 1..8)
}

fn written(sentences: &[Vec<(&str, bool)>], bullet: &str, wrap: bool) -> String {
    let openings = [
        format!("## Constraints\n### Must NOT\n{bullet}"),
        bullet.to_owned(),
        format!("## Decisions\n{bullet}"),
        format!("## Boundaries\n### Allowed\n{bullet} src/a.rs\n{bullet} `b/**`"),
        format!("### Forbidden\n{bullet}"),
        "## Completion Criteria\nScenario: A\n  Test: t\n  Given".into(),
        "  When".into(),
        "  Then".into(),
    ];
    let lines = openings.iter().zip(sentences).map(|(opening, words)| {
        let words =
            words.iter().map(|&(word, breaks)| format!("{}{word}", if wrap && breaks { "\n    " } else { " " }));
        format!("{opening} Some{}\n", words.collect::<String>())
    });
    FRONT.to_owned() + &lines.collect::<String>()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_text_gives_a_contract_or_a_problem_on_one_of_its_lines(front in select(&[FRONT, FRONT, FRONT, "spec: task\n", ""][..]), body in noise()) {
        let text = format!("{front}{body}");
        match load_text(&text) {
            Ok(contract) => {
                prop_assert!(contract.to_json().is_object() && contract.own().to_json().is_object());
                prop_assert!((0.0..=1.0).contains(&contract.lint().overall()));
                let again = restore(&contract.sources).unwrap();
                prop_assert_eq!((again.to_markdown(), again.unchecked()), (contract.to_markdown(), contract.unchecked()));
                prop_assert!(again.changes_since(&contract).is_empty());
                let rules = contract.path_rules();
                prop_assert!(rules.has_allow_list() || rules.overlap(rules).is_none());
            }
            Err(problem) => prop_assert!((1..=text.split(['\n', '\r']).count()).contains(&problem.line)),
        }
    }

    #[test]
    fn wrapping_line_endings_and_bullets_change_nothing(
        sentences in vec(sentence(), 8),
        bullet in select(&["-", "*", "+", "1.", "2)"][..]),
        ending in select(&["\n", "\r\n", "\r", "  \n"][..]),
    ) {
        let plain = load_text(&written(&sentences, "-", false)).unwrap();
        let other = load_text(&written(&sentences, bullet, true).replace('\n', ending)).unwrap();
        let numbers_as_bullets = other.to_markdown().replace("\n1. ", "\n- ").replace("\n2. ", "\n- ");
        prop_assert_eq!(numbers_as_bullets, plain.to_markdown());
    }

    #[test]
    fn no_line_vanishes(openings in vec(select(OPENINGS), 1..25)) {
        let lines = openings.iter().enumerate().map(|(at, opening)| format!("{opening}w{at}x\n"));
        let text = FRONT.to_owned() + &lines.collect::<String>();
        match load_text(&text) {
            Ok(contract) => {
                let page = contract.to_markdown();
                prop_assert!((0..openings.len()).all(|at| page.contains(&format!("w{at}x"))), "{text}\n{page}");
            }
            Err(problem) => prop_assert!(text.contains(&problem.text) && !problem.text.is_empty()),
        }
    }
}
