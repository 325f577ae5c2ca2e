//! Takes expressions apart as flat lists of tokens, which works alike in every language and inside Rust's macros.

use super::tokens::{CLOSING, OPENING, Token, plain};

pub const TRUE: &[&str] = &["true", "True"];
/// False, and each language's word for no value.
pub const FALSE: &[&str] = &["false", "False", "None", "null", "nil", "undefined"];

/// Calls that change only how a value is held.
pub const CONVERSIONS: &[&str] =
    &["to_string", "to_owned", "into", "clone", "as_str", "as_ref", "as_deref", "to_vec", "unwrap", "unwrap_err"];

/// Builds an expression from a pattern of tokens with spaces between them. Each `$` stands for the next part.
pub fn build(pattern: &str, parts: &[&[Token]]) -> Vec<Token> {
    let mut parts = parts.iter();
    let piece = |word| if word == "$" { parts.next().map_or(vec![], |part| part.to_vec()) } else { vec![plain(word)] };
    pattern.split(' ').flat_map(piece).collect()
}

/// The indices of the tokens outside all brackets, and of the brackets that open there.
pub fn top_level(tokens: &[Token]) -> impl Iterator<Item = usize> {
    let (mut depth, mut generics) = (0_usize, 0_usize);
    (0..tokens.len()).filter(move |&at| {
        let token = &tokens[at];
        let is_outside = depth == 0 && generics == 0;
        if token.is("<") && (generics > 0 || at > 0 && tokens[at - 1].is("::")) {
            generics += 1;
            return false;
        }
        if token.is_any(&[">", ">>"]) {
            generics = generics.saturating_sub(token.text.len());
        }
        depth = (depth + usize::from(token.is_any(OPENING))).saturating_sub(usize::from(token.is_any(CLOSING)));
        is_outside
    })
}

/// The parts between the marks that stand outside all brackets. Empty parts are left out.
pub fn split<'t>(tokens: &'t [Token], marks: &[&str]) -> Vec<&'t [Token]> {
    let mut start = 0;
    let ends = top_level(tokens).filter(|at| tokens[*at].is_any(marks)).chain([tokens.len()]);
    let parts = ends.map(|end| &tokens[std::mem::replace(&mut start, end + 1)..end]);
    parts.filter(|part| !part.is_empty()).collect()
}

/// For tokens that start with a bracket: what it holds, and what follows it.
pub fn first_group(tokens: &[Token]) -> Option<(&[Token], &[Token])> {
    tokens.first().filter(|first| first.is_any(OPENING))?;
    let mut depth = 0;
    let end = tokens.iter().position(|token| {
        depth += i32::from(token.is_any(OPENING)) - i32::from(token.is_any(CLOSING));
        depth == 0
    })?;
    Some((&tokens[1..end], &tokens[end + 1..]))
}

/// For tokens that end with a bracket: what precedes the pair, and what it holds.
pub fn last_group(tokens: &[Token]) -> Option<(&[Token], &[Token])> {
    tokens.last().filter(|last| last.is_any(CLOSING))?;
    let mut depth = 0;
    let start = tokens.iter().rposition(|token| {
        depth += i32::from(token.is_any(CLOSING)) - i32::from(token.is_any(OPENING));
        depth == 0
    })?;
    Some((&tokens[..start], &tokens[start + 1..tokens.len() - 1]))
}

/// The expression without the parentheses, `&` and `await` around it.
pub fn bare(mut tokens: &[Token]) -> &[Token] {
    for _ in 0..16 {
        tokens = match (tokens, first_group(tokens)) {
            ([first, rest @ ..], _) if first.is_any(&["&", "await"]) => rest,
            ([first, ..], Some((inside, []))) if first.is("(") && !inside.is_empty() => inside,
            _ => break,
        };
    }
    tokens
}

/// A call such as `name(arguments)`, `name!(arguments)` or `receiver.name(arguments)`.
pub struct CallParts<'t> {
    pub receiver: &'t [Token],
    pub name: &'t str,
    pub arguments: Vec<&'t [Token]>,
}

/// The call that an expression ends in.
pub fn last_call(tokens: &[Token]) -> Option<CallParts<'_>> {
    let (before, inside) = last_group(tokens).filter(|_| tokens.ends_with(&[plain(")")]))?;
    let (name, before) = before.strip_suffix(&[plain("!")]).unwrap_or(before).split_last()?;
    let receiver = before.strip_suffix(&[plain(".")]).unwrap_or_default();
    name.is_name().then(|| CallParts { receiver, name: &name.text, arguments: split(inside, &[","]) })
}

/// Where the chain of names, calls and indexes starts that leads to the token at `at`.
pub fn chain_start(tokens: &[Token], mut at: usize) -> usize {
    while at > 1 && tokens[at - 1].is_any(&[".", "::", "?."]) {
        at -= 1 + usize::from(tokens[at - 2].is("?"));
        let end = at;
        while let Some((before, _)) = last_group(&tokens[..at]).filter(|_| !tokens[at - 1].is("}")) {
            at = before.len();
        }
        let is_keyword = |token: &Token| token.is_any(&["return", "await", "in", "assert"]) && at < end;
        if at > 0 && (tokens[at - 1].is_name() || tokens[at - 1].is_literal()) && !is_keyword(&tokens[at - 1]) {
            at -= 1;
        }
    }
    at
}

pub fn literals(tokens: &[Token]) -> impl Iterator<Item = &Token> {
    tokens.iter().filter(|token| token.is_literal())
}

/// The functions and methods that an expression calls.
pub fn called_names(tokens: &[Token]) -> impl Iterator<Item = &Token> {
    let calls = tokens.windows(2).filter(|pair| pair[0].is_name() && pair[1].is("(") && !pair[0].is_any(CONVERSIONS));
    calls.map(|pair| &pair[0])
}

/// Whether the expression names nothing but the language's own constants.
pub fn is_constant(tokens: &[Token]) -> bool {
    let is_fixed =
        |token: &Token| token.is_any(TRUE) || token.is_any(FALSE) || token.is_any(&["not", "is", "in", "and", "or"]);
    tokens.iter().all(|token| !token.is_name() || is_fixed(token))
}

/// Whether the expression only builds a value, as `Ok(vec!["a".into()])` does. It uses no variable and no other function.
pub fn is_data(tokens: &[Token]) -> bool {
    let builds = |at: usize| {
        let token = &tokens[at];
        token.text.starts_with(char::is_uppercase)
            || token.is_any(CONVERSIONS)
            || token.is_any(&["vec", "new", "from", "string", "int", "set", "dict"])
            || tokens.get(at + 1).is_some_and(|next| next.is_any(&[":", "::", "="]))
    };
    (0..tokens.len()).all(|at| is_constant(&tokens[at..=at]) || builds(at))
}

/// The tokens that say what an expression means. Punctuation, conversions and module paths are left out.
pub fn significant(tokens: &[Token]) -> Vec<Token> {
    let is_noise = |at: usize| {
        let (token, next) = (&tokens[at], tokens.get(at + 1));
        token.is_any(&["(", ")", ",", ";", ".", "::", "&", "?", "await", "vec"])
            || token.is_any(CONVERSIONS)
            || token.is("!") && at > 0 && tokens[at - 1].is("vec")
            || token.text.starts_with(char::is_lowercase) && next.is_some_and(|next| next.is("::"))
    };
    (0..tokens.len()).filter(|at| !is_noise(*at)).map(|at| tokens[at].clone()).collect()
}

/// Puts each variable's value in place of its name, as long as the result stays within `limit` tokens.
pub fn substitute<'v>(tokens: &[Token], limit: usize, value_of: impl Fn(&str) -> Option<&'v [Token]>) -> Vec<Token> {
    let mut result = Vec::with_capacity(tokens.len());
    for (at, token) in tokens.iter().enumerate() {
        let is_member = at > 0 && tokens[at - 1].is_any(&[".", "::"]);
        let is_label = tokens.get(at + 1).is_some_and(|next| next.is_any(&["=", ":"]));
        match value_of(&token.text).filter(|_| token.is_name() && !is_member && !is_label) {
            Some([only]) => result.push(only.clone()),
            Some(value) if result.len() + value.len() <= limit => result.extend(build("( $ )", &[value])),
            _ => result.push(token.clone()),
        }
    }
    result
}

/// The lower-case words of a name such as `assertEqual` or `assert_eq`.
pub fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for character in name.chars() {
        if character.is_uppercase() {
            spaced.push('_');
        }
        spaced.extend(character.to_lowercase());
    }
    spaced.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

/// Whether one of the name's words is among `wanted`, which has spaces between its words.
pub fn has_word(name: &str, wanted: &str) -> bool {
    words(name).iter().any(|word| wanted.split(' ').any(|wanted| wanted == word))
}

/// The stretches of letters, digits and underscores in a text. Some are empty.
pub fn names_in(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
}

/// Whether the handler of an error neither fails, nor keeps the error for later, nor waits to try again.
pub fn is_idle(handler: &[Token]) -> bool {
    let acts = "raise throw assert expect fail reject done append push add sleep timeout";
    let assigns = |at: usize| handler[at].is("=") && !(at > 1 && handler[at - 2].is_any(&[",", "("]));
    !(0..handler.len()).any(|at| assigns(at) || handler[at].is_name() && has_word(&handler[at].text, acts))
}
