//! Tells a list of paths from a sentence. A path is never guessed out of prose.

use crate::contract::markup::{
    after, after_brackets, any_word, find_word, is_cjk, is_one_of, unquoted, without_checkbox,
};
use crate::contract::model::ClauseKind;

const EXTENSIONS: &str = "rs|toml|lock|md|mdx|txt|json|jsonc|jsonl|yaml|yml|js|jsx|mjs|cjs|ts|tsx|mts|py|pyi|go|mod|sum|sql|sh|\
                          html|css|scss|vue|svelte|xml|ini|cfg|conf|csv|proto|spec|c|h|cc|cpp|hpp|java|kt|swift|rb|php|\
                          cs|svg|png|jpg|pdf|pem|nix|tf|gradle|rst|snap|example|sqlite";
const FILE_NAMES: &str = "Makefile|Dockerfile|Containerfile|Justfile|Gemfile|Procfile|Rakefile|Jenkinsfile|Vagrantfile|Pipfile|\
                          LICENSE|COPYING|NOTICE|README|CHANGELOG|CODEOWNERS|VERSION";
const FOLDER_NAMES: &str = "src|lib|tests|docs|specs|vendor|node_modules|migrations|scripts|assets|examples|benches|crates|\
                            packages|dist|build|target|db|config|fixtures|secrets|golden";
const NOT_NAMES: &str =
    "none|nothing|anything|everything|all|any|tbd|todo|n/a|etc|e.g|i.e|and/or|i/o|ci/cd|ui/ux|node.js";
const METHODS: &str = ".unwrap|.expect|.clone|.await|.then|.ok|.unwrap_or|.innerHTML";
const COMMANDS: &str = "cargo|git|jj|npm|npx|pnpm|yarn|pip|python|node|go|make|rm|cat|cp|mv|sh|bash|curl|import|from|use|GET|\
                        POST|PUT|PATCH|DELETE";
/// The phrases with which a comment forbids changing a path.
const BANS: &str = "do not modify|do not change|do not touch|do not edit|don't modify|don't change|don't touch|don't edit|\
                    never modify|never change|never touch|never edit|must not change|must not be changed|\
                    must not be modified|must not be touched|not to be modified|no changes|no change|not allowed|\
                    read-only|read only|readonly|reference only|frozen|forbidden|off limits|off-limits|unchanged|untouched|\
                    只读|不修改|不改|不改动|不动|不得修改|禁止修改|不要修改|不可修改|不允许修改|请勿修改|勿改|保持不变|冻结";

/// A clause, read as a path rule.
#[derive(Debug, PartialEq, Eq)]
pub struct PathList<'a> {
    pub paths: Vec<&'a str>,
    /// False for a word such as `unsafe`, which may be code as well as a folder.
    pub is_certain: bool,
    /// What follows the paths.
    pub comment: &'a str,
    /// The paths are allowed, but the comment forbids some change to them.
    has_ban: bool,
}

impl PathList<'_> {
    /// Whether the comment takes something out again, which no gate can follow.
    pub fn has_exception(&self) -> bool {
        self.has_ban || self.names_exception()
    }

    pub fn names_exception(&self) -> bool {
        self.says("except|excluding|but not|other than|unless|除了|除外|除非|不含|不包括")
    }

    /// Whether the comment narrows the rule to a part of a file, or to one kind of change.
    pub fn has_limit(&self) -> bool {
        self.says("only|solely|只|仅")
    }

    fn says(&self, words: &'static str) -> bool {
        any_word(&self.comment.to_lowercase(), words).is_some()
    }
}

pub fn read(text: &str, kind: ClauseKind) -> Option<PathList<'_>> {
    let text = without_checkbox(text.trim());
    match kind {
        ClauseKind::Allowed => {
            let labelled = after_label(text).and_then(|text| listed(text, kind)).filter(|rule| rule.is_certain);
            labelled.or_else(|| listed(text, kind)).filter(|rule| !is_ban(rule.comment))
        }
        ClauseKind::Forbidden => listed(text, kind).filter(|rule| is_set_off(rule.comment)),
        _ => None,
    }
}

pub fn opens_with_path(text: &str) -> bool {
    token(text).is_some_and(|first| likeness(first.name, first.is_quoted) == Likeness::Path)
}

/// Whether a span is a path with a line, a symbol or a blank in it: `db/x:10`, `a.rs::f`, `db/<name>.sql`.
pub fn is_near_path(span: &str) -> bool {
    let head = span.split([':', '#']).next().unwrap_or(span);
    let filled = head.replace(['<', '>'], "");
    let is_tag = head.starts_with("</") || head.ends_with("/>") || head.contains("></");
    let is_marked = filled.contains('/') || filled.contains('.') && is_file_name(&filled);
    filled.len() < span.len() && !is_tag && !span.contains(' ') && is_marked && is_path(&filled)
}

/// Whether a span in backticks is certainly a path.
pub fn is_path(span: &str) -> bool {
    likeness(span, true) == Likeness::Path
}

/// The text after a short label such as `New file:` or `修改：`.
fn after_label(text: &str) -> Option<&str> {
    let verbs = ["new files ", "new file ", "新增", "新建", "修改"];
    let unlabelled = || verbs.iter().find_map(|verb| after(text, verb)).map(str::trim_start);
    let Some((label, rest)) = text.split_once([':', '：']).filter(|(label, _)| !label.contains(['`', '/', '.']))
    else {
        return unlabelled();
    };
    let is_short = label.chars().count() <= 32 && label.split_whitespace().count() <= 4;
    let other_uses =
        "not|no|never|don't|except*|exclud*|see|note|read*|reference*|example*|frozen|不|禁|勿|除|参|见|只读|注";
    let rest = rest.strip_prefix("**").filter(|_| label.starts_with("**") && !label.ends_with("**")).unwrap_or(rest);
    (is_short && !rest.starts_with("//") && any_word(&label.to_lowercase(), other_uses).is_none())
        .then(|| rest.trim_start())
}

/// `db/** must not change` permits nothing, even in an allow-list.
fn is_ban(comment: &str) -> bool {
    let bans = "must not|may not|should not|is forbidden|is not allowed|is off limits|is frozen|is read-only|stays unchanged|\
                remains unchanged|不得修改|禁止修改|不要修改|不可修改|保持不变";
    let comment = comment.to_lowercase();
    bans.split('|').any(|ban| find_word(&comment, ban) == Some(0))
}

fn is_set_off(comment: &str) -> bool {
    comment.trim_end_matches(['.', '。', ';', '；', ',', '，']).is_empty()
        || comment.starts_with(['—', '–', ':', '：'])
        || ["- ", "-- ", "# "].iter().any(|mark| comment.starts_with(mark))
        || after_brackets(comment).is_some_and(|rest| {
            rest.is_empty() || rest.starts_with(['.', '。', ';', '；', ',', '，', '—', '–', ':', '：', '-', '(', '（'])
        })
}

fn after_separator(text: &str) -> Option<&str> {
    let rest = text.trim_start_matches([',', '，', '、', ';', '；', ' ']);
    let joined =
        ["and ", "or ", "+", "& ", "/ ", "和", "或", "与", "以及", "及"].iter().find_map(|word| after(rest, word));
    joined.map(str::trim_start).or((rest.len() < text.len()).then_some(rest))
}

fn listed(text: &str, kind: ClauseKind) -> Option<PathList<'_>> {
    let mut rule = PathList { paths: vec![], is_certain: true, comment: text, has_ban: false };
    let bans = |remark: &str| {
        kind == ClauseKind::Allowed && !remark.is_empty() && any_word(&remark.to_lowercase(), BANS).is_some()
    };
    let mut next = text;
    while let Some(ListedName { name, is_quoted, rest }) = token(next) {
        // A remark in brackets may stand between two paths.
        let separated = after_separator(after_brackets(rest).unwrap_or(rest));
        let stands_alone = separated.is_some() || is_set_off(rest);
        match likeness(name, is_quoted) {
            Likeness::Path => {}
            Likeness::Plausible if stands_alone || is_quoted && !rule.paths.is_empty() => {}
            Likeness::Word if stands_alone => rule.is_certain = false,
            _ => break,
        }
        rule.paths.push(name);
        rule.comment = rest;
        let beyond = after_brackets(rest).unwrap_or(rest);
        rule.has_ban |= bans(&rest[..rest.len() - beyond.len()]);
        // A rename changes both of its paths.
        let arrows = ["->", "-->", "=>", "→"].iter().filter(|_| kind == ClauseKind::Allowed);
        let adjoining = arrows.filter_map(|arrow| beyond.strip_prefix(arrow)).next().map_or(rest, str::trim_start);
        let Some(rest) = separated.or(opens_with_path(adjoining).then_some(adjoining)) else { break };
        next = rest;
    }
    rule.has_ban |= bans(rule.comment);
    // `docs, as far as needed` may be a path; `logging, metrics and the like` is a sentence.
    let has_path = || rule.paths.iter().any(|path| likeness(path, true) != Likeness::Word);
    (!rule.paths.is_empty() && (is_set_off(rule.comment) || has_path())).then_some(rule)
}

struct ListedName<'a> {
    name: &'a str,
    is_quoted: bool,
    rest: &'a str,
}

fn token(text: &str) -> Option<ListedName<'_>> {
    let quotes = [("**`", "`**"), ("`", "`"), ("\"", "\""), ("'", "'"), ("“", "”")];
    if let Some((inside, close)) = quotes.iter().find_map(|(open, close)| Some((text.strip_prefix(open)?, close))) {
        let (name, rest) = inside.split_once(close)?;
        return Some(ListedName { name: name.trim(), is_quoted: true, rest: rest.trim_start() });
    }
    if let Some((name, target)) = text.strip_prefix('[').and_then(|link| link.split_once(']'))
        && let Some((_, rest)) = target.strip_prefix('(').and_then(|target| target.split_once(')'))
    {
        return Some(ListedName { name: unquoted(name), is_quoted: true, rest: rest.trim_start() });
    }
    let (name, rest) = text.split_at(bare_length(text));
    let name = name.trim_end_matches('.');
    let is_bold = |inner: &&str| inner.starts_with(char::is_alphanumeric) && !inner.ends_with('/');
    let name = name.strip_prefix("**").and_then(|name| name.strip_suffix("**")).filter(is_bold).unwrap_or(name);
    (!name.is_empty()).then(|| ListedName { name, is_quoted: false, rest: rest.trim_start() })
}

/// The length of a path that has no backticks. Commas in braces, and the brackets of `app/(shop)/page.tsx`, are part of
/// it.
fn bare_length(text: &str) -> usize {
    let mut braces = 0;
    for (at, c) in text.char_indices() {
        braces += i32::from(c == '{') - i32::from(c == '}');
        let is_folder =
            || text[at..].split_once('/').is_some_and(|(name, _)| name.ends_with(')') && !name.contains(' '));
        let ends = match c {
            ',' => braces <= 0,
            ' ' => braces <= 0 || !text[..at].ends_with(','),
            '(' => !((at == 0 || text[..at].ends_with('/')) && is_folder()),
            '和' | '或' | '与' | '及' => text[..at].ends_with(|c: char| c.is_ascii_alphanumeric() || c == '*'),
            _ => c.is_whitespace() || ":;`，、；：（【。—–→".contains(c),
        };
        if ends {
            // `https://…` and `std::fs` are one token, and no path.
            let is_code = text[at..].starts_with("://") || text[at..].starts_with("::") || text[at..].starts_with("()");
            return if is_code { 0 } else { at };
        }
    }
    text.len()
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Likeness {
    Path,
    /// A path if it stands alone, such as `docs` or `Sources/App`; else the start of a sentence.
    Plausible,
    /// A folder or a piece of code, such as `unsafe` or `console.log`.
    Word,
    Prose,
}

/// Whether the name is a file's, with nothing beneath it.
pub fn is_file_name(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(_, extension)| is_one_of(extension, EXTENSIONS)) || is_one_of(name, FILE_NAMES)
}

fn likeness(name: &str, is_quoted: bool) -> Likeness {
    let separators = ['/', '\\'];
    let first = name.split(separators).next().unwrap_or(name);
    let last = name.rsplit(separators).next().unwrap_or(name);
    let is_nested = first.len() < name.len();
    let is_marked = name.contains('*') || is_nested && last.is_empty() || last.contains('.') && is_file_name(last);
    let is_group =
        |part: &str| !part.contains(['(', ')']) || is_nested && (part.starts_with('(') || part.contains(" ("));
    let is_code = name.contains(['=', '<', '>', '"', '|', ':', ';', '`'])
        || name.starts_with(['#', '-', '&', '~', '$'])
        || name.contains("#L")
        || name.ends_with(['!', '?'])
        || !name.split(separators).all(is_group)
        || is_one_of(name, METHODS);
    let is_command = name.split_once(' ').is_some_and(|(word, rest)| {
        is_one_of(word, COMMANDS) || rest.starts_with('-') || !(is_nested || is_file_name(last) || name.contains('{'))
    });
    // Chinese has no spaces, so a sentence with a path in it is one token.
    let is_sentence = !is_quoted
        && first.contains(is_cjk)
        && (!is_marked || first.split('.').next().is_some_and(|stem| stem.contains(|c: char| c.is_ascii_alphabetic())));
    let is_outside = name.split(separators).any(|part| part == "..");
    if name.is_empty() || is_code || is_command || is_sentence || is_outside || is_one_of(name, NOT_NAMES) {
        Likeness::Prose
    } else if !is_quoted && name.contains("**") && !is_nested && !name.contains('.') && name.len() > 2 {
        // Bold text, not a glob.
        Likeness::Prose
    } else if is_marked || is_nested && (is_quoted || name.starts_with(|c: char| !c.is_uppercase())) {
        Likeness::Path
    } else if is_nested || is_one_of(name, FILE_NAMES) || FOLDER_NAMES.split('|').any(|folder| folder == name) {
        if is_quoted { Likeness::Path } else { Likeness::Plausible }
    } else if name.starts_with('.') && !name.contains(|c: char| c.is_uppercase() && !name.contains('_')) {
        Likeness::Path
    } else if name.contains('!') || !name.contains(char::is_alphabetic) {
        Likeness::Prose
    } else if is_quoted || name.contains(['.', '{', '_']) || name.starts_with(|c: char| c.is_ascii_lowercase()) {
        Likeness::Word
    } else {
        Likeness::Prose
    }
}
