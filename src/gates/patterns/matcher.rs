//! Finds one banned pattern in a text, however the code is laid out.

use std::ops::Range;

use regex::{Regex, escape};

const EDGE: &str = r"(?-u:\b)";
const GAP: &str = r"[ \t\n]*";
const SPACE: &str = r"[ \t\n]+";

/// Functions whose names are also common as methods: `model.eval()` is not `eval()`.
const BUILT_INS: &[&str] = &["eval", "exec", "print", "open", "input", "compile"];
/// `char*` is a pointer, and no wildcard.
const C_TYPES: &[&str] = &["char", "void", "int", "long", "short", "float", "double", "FILE"];
const OPERATORS: &[char] = &['=', '!', '<', '>', '&', '|', '+', '-', '*', ':', '?'];

pub struct Matcher {
    written: Regex,
    /// For `a::b::c`: an import of `a::b`, and the `b::c` that it makes possible.
    shortened: Option<(Regex, Regex)>,
    is_built_in: bool,
    is_operator: bool,
}

impl Matcher {
    pub fn new(pattern: &str) -> Result<Self, regex::Error> {
        let name = pattern.trim_end_matches(['(', ')']);
        let mut spellings = vec![expression(pattern)];
        if matches!(name, "f32" | "f64") {
            spellings.push(format!("{EDGE}[0-9][0-9_.]*{name}{EDGE}"));
        }
        match name.rsplit_once('.') {
            Some(("", method)) if is_name(method) => spellings.push(format!("{EDGE}(?:Option|Result)::{method}{EDGE}")),
            Some((module, member)) if module.split('.').all(is_name) && is_name(member) => {
                spellings.push(member_import(module, member));
            }
            _ => {}
        }
        spellings.extend(other_imports(pattern));
        if let [.., "Option" | "Result", method] = name.split("::").collect::<Vec<_>>()[..]
            && is_name(method)
        {
            spellings.push(expression(&format!(".{method}()")));
        }
        let segments: Vec<_> = pattern.split("::").collect();
        let shortened = match segments[..] {
            [_, .., module, item] if is_name(module) => {
                let parent = expression(&segments[..segments.len() - 1].join("::"));
                let import = Regex::new(&format!(r"{parent}{GAP}(?:[;,}}]|::\{{{GAP}self)"))?;
                Some((import, Regex::new(&expression(&format!("{module}::{item}")))?))
            }
            _ => None,
        };
        Ok(Self {
            written: Regex::new(&spellings.join("|"))?,
            shortened,
            is_built_in: BUILT_INS.contains(&name),
            is_operator: pattern.chars().all(|character| OPERATORS.contains(&character)),
        })
    }

    pub fn find(&self, text: &str) -> Vec<Range<usize>> {
        let stands_alone = |found: &Range<usize>| {
            let (before, after) = (&text[..found.start], &text[found.end..]);
            let is_global = ["window.", "globalThis.", "builtins."].iter().any(|owner| before.ends_with(owner));
            let is_method = self.is_built_in && before.ends_with('.') && !is_global;
            let is_longer = self.is_operator && (before.ends_with(OPERATORS) || after.starts_with(OPERATORS));
            !is_method && !is_longer
        };
        let mut found: Vec<_> = self.written.find_iter(text).map(|found| found.range()).filter(stands_alone).collect();
        if let Some((_, short)) = self.shortened.as_ref().filter(|(import, _)| import.is_match(text)) {
            found.extend(
                short.find_iter(text).map(|found| found.range()).filter(|at| !text[..at.start].ends_with("::")),
            );
        }
        found
    }
}

fn is_letter(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(is_letter)
}

/// The other ways to write `import a` or `from a import b`.
fn other_imports(pattern: &str) -> Vec<String> {
    let is_module = |module: &str| module.split(['.', '-']).all(is_name);
    match pattern.split_whitespace().collect::<Vec<_>>()[..] {
        ["import", module] if is_module(module) => {
            let module = escape(module);
            vec![
                format!(r"{EDGE}from{SPACE}{module}(?:\.[A-Za-z0-9_.]+)?{SPACE}import{EDGE}"),
                format!(r"{EDGE}import[ \t][A-Za-z0-9_., \t]*,[ \t]*{module}{EDGE}"),
                format!(r#"{EDGE}(?:from|import|require){GAP}\(?{GAP}["']{module}["'/]"#),
            ]
        }
        ["from", module, "import", member] if is_module(module) && is_name(member) => {
            vec![member_import(module, member)]
        }
        _ => vec![],
    }
}

fn member_import(module: &str, member: &str) -> String {
    format!(r"{EDGE}from {} import (?:\([^)]*?|[^\n#]*?){EDGE}{member}{EDGE}", escape(module))
}

/// The pattern as a regular expression.
fn expression(pattern: &str) -> String {
    let pattern = pattern.replace('…', "...").replace("(...)", "()").replace("(..)", "()").replace("{}", "{...}");
    let pattern = pattern.strip_suffix(';').filter(|statement| !statement.is_empty()).unwrap_or(&pattern);
    // Whatever the arguments are, it is a call.
    let pattern = pattern.strip_suffix(')').filter(|call| call.ends_with('(')).unwrap_or(pattern);
    let pattern = pattern.strip_suffix('(').filter(|name| name.ends_with('!')).unwrap_or(pattern);
    // `#[ignore]` also stands for `#[ignore = "why"]`.
    let pattern = pattern.strip_suffix(']').filter(|_| pattern.starts_with("#[")).unwrap_or(pattern);
    let pattern = pattern.strip_suffix(')').filter(|_| pattern.starts_with("#[")).unwrap_or(pattern);
    let (mut expression, mut rest, mut previous) = (String::new(), pattern, "");
    let (mut is_quoted, mut was_spaced) = (false, false);
    while let Some(first) = rest.chars().next() {
        let length = match ["...", "()", "::", "#["].into_iter().find(|mark| rest.starts_with(mark)) {
            Some(mark) => mark.len(),
            None if is_letter(first) => rest.find(|character| !is_letter(character)).unwrap_or(rest.len()),
            None => first.len_utf8(),
        };
        let (piece, after) = rest.split_at(length);
        let next = after.trim_start();
        let is_spaced = next.len() < after.len();
        let is_wild = |text: &str| text.starts_with('*') && !text[1..].starts_with(is_letter);
        let ends_a_name = is_name(previous) && !was_spaced && !C_TYPES.contains(&previous) && is_wild(rest);
        let opens_a_name =
            matches!(previous, "" | "." | "::") && after.starts_with(|c: char| "_.".contains(c) || c.is_uppercase());
        let is_wildcard = piece == "*" && (previous.ends_with('_') || ends_a_name || opens_a_name);
        let is_placeholder = piece.len() == 1
            && piece.starts_with(|c: char| c.is_alphabetic() || c == '_')
            && matches!(previous, "<" | "(" | ",")
            && next.starts_with(['>', ')', ',']);
        is_quoted ^= matches!(piece, "\"" | "'");
        expression += &match piece {
            "..." if previous == "{" => "(?s:.*?)".into(),
            "..." => r"[^;]*?".into(),
            "()" => r"\((?:[^()]|\([^()]*\))*\)".into(),
            // An attribute's list may hold others first.
            "(" if pattern.starts_with("#[") => r"\((?:[^\]]*?,)?".into(),
            "(" if is_name(previous) => r"(?:\?\.)?(?:(?:::)?<[^()\n;]*>)?\(".into(),
            "." if is_name(previous) => r"[?!]?\.".into(),
            // `std::{fs, io}` names `std::io`.
            "::" if !next.starts_with(['{', '<']) => format!(r"::{GAP}(?:\{{(?:[^;]*?,)?)?"),
            // The `T` of `Rc<T>` and the `x` of `dbg!(x)` stand for anything.
            _ if is_placeholder => "[^;]*?".into(),
            "#[" => r"#!?\[(?:cfg_attr\([^\]]*?,)?".into(),
            "\"" | "'" => "[\"'`]".into(),
            "-" if is_name(previous) && after.starts_with(is_letter) => "[-_]".into(),
            "*" if is_wildcard => "[A-Za-z0-9_]*".into(),
            "*" if next.is_empty()
                && matches!(previous, "." | "::")
                && pattern.starts_with(is_letter)
                && !pattern.contains(' ') =>
            {
                String::new()
            }
            // A macro, and not `todo != 1`.
            "!" if next.is_empty() && is_name(previous) => r"!(?:[^=]|$)".into(),
            _ if previous.is_empty() && is_name(piece) => format!("{EDGE}{piece}"),
            // A type may be written with its path.
            _ if matches!(previous, "<" | "dyn" | "impl") && piece.starts_with(char::is_uppercase) => {
                format!("(?:[a-z0-9_]+::)*{}", escape(piece))
            }
            _ => escape(piece),
        };
        let is_tight = !is_spaced
            && (is_quoted
                || piece == "-"
                || (is_wildcard && next.starts_with(is_letter))
                || next.starts_with('-')
                || (piece.ends_with('_') && is_wild(next)));
        expression += match next.chars().next() {
            None if is_name(piece) => EDGE,
            None => "",
            Some(_) if is_tight => "",
            Some(next) if is_name(piece) && is_letter(next) => SPACE,
            Some(next) if OPERATORS.contains(&next) && piece != "::" && piece.ends_with(OPERATORS) && !is_spaced => "",
            Some(_) => GAP,
        };
        previous = piece;
        rest = next;
        was_spaced = is_spaced;
    }
    expression
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_matches_its_spellings_and_no_longer_word() {
        let cases: &[(&str, &[&str], &[&str])] = &[
            (".unwrap()", &["x.unwrap()", "x\n  . unwrap ( )", "map(Option::unwrap)"], &["x.unwrap_or(1)", "unwrap()"]),
            (".expect()", &["x.expect(\"x\")"], &["x.expected()"]),
            ("f64", &["a: f64", "1.0f64", "2_f64"], &["buf64", "as_secs_f64", "0xf64"]),
            ("panic!", &["panic!()", "panic! {}"], &["panic != 1", "no_panic!()"]),
            ("dbg!(...)", &["dbg!(a)", "dbg![a]"], &["dbg(a)"]),
            (".lock().unwrap()", &["a.lock()\n.unwrap()", "a.lock(f(1)).unwrap()"], &["a.lock().b().unwrap()"]),
            ("transmute()", &["transmute::<A, B>(a)"], &["transmute < a"]),
            ("std::io", &["use std::{fs, io};", "use std::{\nio::Read};"], &["use std::{fs::io};", "std::ios"]),
            ("std::process::exit", &["use std::process; process::exit(1)"], &["use my::process; process::exit(1)"]),
            ("os.system", &["os.system(a)", "from os import a, system"], &["chaos.system"]),
            ("eval()", &["eval(a)", "window.eval(a)"], &["model.eval()"]),
            ("==", &["a == b"], &["a === b", "a !== b"]),
            ("as any", &["a as  any"], &["asany", "has any"]),
            ("#[ignore]", &["#[ignore]", "#[ignore = \"a\"]"], &["#[ignored]"]),
            ("#[allow(dead_code)]", &["#![allow(dead_code, unused)]"], &["#[allow(unused)]"]),
            ("Rc<RefCell<T>>", &["Rc<cell::RefCell<Vec<u8>>>"], &["Rc<Cell<u8>>"]),
            ("Box<dyn Error>", &["Box<dyn std::error::Error>"], &["Box<dyn MyError>"]),
            ("dbg!(x)", &["dbg!(a.b)"], &["dbg(x)"]),
            ("unsafe {}", &["unsafe { f(); g() }"], &["unsafe fn f() {}"]),
            ("OLD_*", &["OLD_RED"], &["BOLD_RED"]),
            ("fmt.Print*", &["fmt.Println(a)", "fmt.Print(a)"], &["fmt.Sprintf(a)"]),
            ("Legacy*", &["LegacyUser"], &["NotLegacy"]),
            ("*_unchecked", &["a.get_unchecked(1)"], &["unchecked", "a_unchecked_b"]),
            ("char*", &["char *a"], &["charge"]),
            ("*mut", &["*mut u8"], &["let mut a"]),
            ("Option::unwrap", &["Some(1).unwrap()", "map(Option::unwrap)"], &["a.unwrap_or(1)"]),
            (
                "import requests",
                &["from requests import get", "from requests.a import b"],
                &["from requests_x import a"],
            ),
            ("import os", &["import sys, os", "import a as b, os.path", "import a from 'os'"], &["import sys, oslo"]),
            ("from os import system", &["from os import a, system"], &["from os import a"]),
            ("#[allow(dead_code)]", &["#[allow(unused, dead_code)]", "#[cfg_attr(a, allow(dead_code))]"], &[]),
            ("console.log", &["console?.log(1)"], &["console.logs"]),
            ("console.log()", &["console.log?.(1)"], &[]),
            ("std::fs::*", &["std::fs::read(a)"], &["std::fsx"]),
            ("import *", &["from a import *"], &["import a"]),
            ("serde-yaml", &["serde_yaml::a"], &["serde - yaml"]),
            ("\"admin\"", &["'admin'"], &["\"admins\"", "\" admin\""]),
            ("f(cx, m!{...})", &["f(cx, m! { a: 1 })"], &["f(cx, 1)"]),
            ("# type: ignore", &["#type:ignore"], &["# type: int"]),
        ];
        for (pattern, hits, misses) in cases {
            let matcher = Matcher::new(pattern).unwrap();
            for text in hits.iter().chain(*misses) {
                assert_eq!(!matcher.find(text).is_empty(), hits.contains(text), "{pattern} in {text}");
            }
        }
    }
}
