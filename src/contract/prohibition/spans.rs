//! Classifies a span in backticks by its shape: as code, a path, a comment, a literal or a command.

use super::vocabulary::RuleWord;

fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|entry| entry == word)
}

/// One word, or a list where the span holds several patterns, as `unwrap()/expect()` does.
pub fn words(span: &str) -> Vec<RuleWord> {
    let (whole, parts) = (word(span), parts(span));
    let is_one = |part: &&str| {
        part.starts_with(|c: char| c.is_ascii_alphabetic() || "._#@*".contains(c))
            && !part.split(['(', '<', '[']).next().unwrap_or_default().contains(' ')
    };
    if parts.len() < 2 || !matches!(whole, RuleWord::Code(_)) || is_literal(span) || !parts.iter().all(is_one) {
        return vec![whole];
    }
    let is_marked = |part: &&str| part.ends_with(['(', ')', '!', ']']) || part.contains(['.', ':']) || is_comment(part);
    if parts.iter().all(is_marked) || !span.contains(['/', '|']) {
        parts.into_iter().flat_map(|part| [RuleWord::Or, word(part)]).skip(1).collect()
    } else if parts.iter().any(is_marked) || !span.contains(' ') {
        // `a|b` may be a list or an expression.
        vec![RuleWord::Unsearchable]
    } else {
        vec![whole]
    }
}

/// The span, cut at each comma, slash and bar outside brackets.
fn parts(span: &str) -> Vec<&str> {
    const MARKS: [char; 5] = [',', '/', '|', '，', '、'];
    let (mut parts, mut start, mut depth) = (vec![], 0, 0_usize);
    for (at, character) in span.char_indices() {
        let end = at + character.len_utf8();
        match character {
            // The bracket of `.expect(` is never closed.
            '(' if span[end..].starts_with([',', '/']) => {}
            '(' | '[' | '{' | '<' => depth += 1,
            ')' | ']' | '}' | '>' => depth = depth.saturating_sub(1),
            _ if depth == 0 && MARKS.contains(&character) => {
                parts.push(span[start..at].trim());
                start = end;
            }
            _ => {}
        }
    }
    parts.push(span[start..].trim());
    parts
}

fn word(span: &str) -> RuleWord {
    let programs = "cargo git jj gh npm npx pnpm yarn pip uv docker kubectl sudo rm curl wget rustfmt rustup brew apt";
    let is_command = match span.split_once(' ') {
        Some(("go", rest)) => !rest.contains("func") && !rest.contains('('),
        Some((program, _)) => {
            is_among(programs, program) || is_among("make just node python python3 pytest bash sh", program)
        }
        None => is_among(programs, span),
    };
    let is_flag = span.starts_with('-') && span.trim_start_matches('-').starts_with(char::is_alphabetic);
    let is_sketch = span.split(|c: char| !c.is_alphanumeric()).any(|part| part == "foo") && span.contains('*');
    let is_blank = span.trim_matches(['.', '…', ' ']).is_empty() || span.starts_with('`');
    if is_command || is_flag || is_sketch || is_blank || span.len() > 200 {
        RuleWord::Unsearchable
    } else if is_path(span) {
        RuleWord::Path(span.to_owned())
    } else {
        RuleWord::Code(span.to_owned())
    }
}

pub fn is_path(span: &str) -> bool {
    if span.contains([' ', '(', '"', '\'', ':', '=', '<', '!'])
        || span.starts_with(['@', '#'])
        || span.starts_with("//")
    {
        return false;
    }
    let endings = "rs py ts tsx js jsx mjs cjs go java kt c h cpp cs rb php swift sh sql css html vue svelte \
                   md spec toml json yaml yml txt ini cfg xml proto";
    let names = "Makefile Dockerfile LICENSE README CHANGELOG Cargo.lock yarn.lock uv.lock poetry.lock go.mod go.sum \
                 .env .git .github .gitignore .cargo";
    let has_ending = span.rsplit_once('.').is_some_and(|(stem, ending)| !stem.is_empty() && is_among(endings, ending));
    (span.contains('/') && span.len() > 1 && !span.starts_with("/*")) || has_ending || is_among(names, span)
}

/// `os/exec` or `lodash/fp` after "import".
pub fn may_be_a_package(path: &str) -> bool {
    let last = path.rsplit('/').next().unwrap_or_default();
    !path.contains('*')
        && !path.starts_with(['.', '/'])
        && !path.starts_with("src/")
        && !last.is_empty()
        && !last.contains('.')
}

/// A lone name, which could as well be a folder, a field of some data or a word of output.
pub fn is_plain_name(span: &str) -> bool {
    let known = "unsafe unwrap expect panic eval exec any var goto f32 f64 float transmute debugger print global";
    span.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c))
        && !span.contains('.')
        && !is_among(known, span)
        && !is_comment(span)
}

pub fn is_comment(span: &str) -> bool {
    let openings = [
        "//",
        "/*",
        "# ",
        "#!/",
        "@ts-",
        "TODO",
        "FIXME",
        "XXX",
        "HACK",
        "noqa",
        "nosec",
        "nolint",
        "NOLINT",
        "eslint-",
        "type: ignore",
        "pylint:",
        "pyright:",
        "pragma: no",
        "prettier-ignore",
        "biome-ignore",
        "istanbul ignore",
        "go:",
        "ts-ignore",
        "ts-expect-error",
        "ts-nocheck",
        "#noqa",
        "#type:",
        "#nosec",
    ];
    openings.iter().any(|opening| span.starts_with(opening))
}

/// A literal, or what is only ever written inside one: an address, a colour, SQL.
pub fn is_literal(span: &str) -> bool {
    let is_colour = span.strip_prefix('#').is_some_and(|hex| hex.chars().all(|c| c.is_ascii_hexdigit()));
    let is_address = span.contains("://")
        || span.starts_with("localhost")
        || span.split('.').filter(|part| part.parse::<u8>().is_ok()).count() >= 3;
    let is_sql =
        span.split(' ').next().is_some_and(|verb| is_among("SELECT INSERT UPDATE DELETE DROP ALTER TRUNCATE", verb));
    span.starts_with(['"', '\'']) || !span.is_ascii() && !span.contains('…') || is_colour || is_address || is_sql
}

/// Whether the pattern is something that only tests contain, so that test code must be searched too.
pub fn belongs_to_tests(span: &str) -> bool {
    let mut parts = span.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|part| !part.is_empty());
    let marks = "only skip skipif xfail Skip Skipf SkipNow xit xtest xdescribe fit fdescribe should_panic pytest unittest \
                 jest vi monkeypatch Disabled Ignore";
    span.starts_with("#[ignore")
        || ["test.", "it.", "describe.", "assert!(true", "assert True", ".toMatch", "toMatch"]
            .iter()
            .any(|start| span.starts_with(start))
        || parts.any(|part| is_among(marks, part) || part.to_lowercase().contains("mock"))
}
