//! Reads the models' answers. One that cannot be read is an error, and never an empty list.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::base::RepoPath;
use crate::verdict::challenge::{Claim, ClaimTest};

#[derive(Debug, Deserialize)]
pub struct NewClaim {
    path: String,
    #[serde(default)]
    line: Value,
    title: String,
    #[serde(default)]
    why: String,
    test: Option<ClaimTest>,
}

#[derive(Debug, Deserialize)]
pub struct Reply {
    pub claim: usize,
    pub refuted: bool,
    #[serde(default)]
    pub why: String,
}

#[derive(Debug, Deserialize)]
pub struct RefereeDecision {
    pub claim: usize,
    pub upheld: bool,
    #[serde(default)]
    pub why: String,
}

impl NewClaim {
    /// Models put `b/`, `./` or their working folder before a path, and write a line as text or as a range.
    pub fn located(self, files: &[RepoPath]) -> Claim {
        let Self { path, line, title, why, test } = self;
        let tails = std::iter::successors(Some(path.as_str()), |path| Some(path.split_once('/')?.1));
        let known = tails.map(RepoPath::from).find(|tail| files.binary_search(tail).is_ok());
        let digits = line.to_string();
        let line = digits.split(|c: char| !c.is_ascii_digit()).find_map(|number| number.parse().ok());
        Claim {
            is_known_file: known.is_some(),
            path: known.map_or(path, |known| known.as_str().into()),
            line: line.unwrap_or(1).max(1),
            title,
            why,
            test,
            ..Claim::default()
        }
    }
}

/// A piece of an answer that starts with `{`, and what it was read as.
type Attempt<'a> = (&'a str, serde_json::Result<Value>);

/// Tries each `{` that is not inside an earlier attempt, so that no byte is read more than twice.
fn objects_in(mut rest: &str) -> impl Iterator<Item = Attempt<'_>> {
    std::iter::from_fn(move || {
        let text = &rest[rest.find('{')?..];
        let mut values = serde_json::Deserializer::from_str(text).into_iter();
        let value = values.next()?;
        let length = match &value {
            Ok(_) => values.byte_offset(),
            Err(error) => {
                let lines: usize = text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
                let end = text.ceil_char_boundary((lines + error.column()).max(1));
                // A stray `{"` in prose runs on into the real object, and fails just after its brace.
                text[..end].rfind('{').filter(|brace| *brace > 0).unwrap_or(end)
            }
        };
        rest = &text[length..];
        Some((&text[..length], value))
    })
}

/// The list under `key` in the answer's JSON object, whatever prose or fence stands around that.
pub fn list_in<T: DeserializeOwned>(answer: &str, key: &str) -> Result<Vec<T>, String> {
    let quoted_key = format!("\"{key}\"");
    let (mut lists, mut first_error) = (Vec::new(), None);
    for (text, object) in objects_in(answer) {
        match object {
            // Two that differ are as bad as many.
            Ok(mut object) if lists.len() < 2 => {
                if let Some(list) = object.get_mut(key).filter(|list| !lists.contains(*list)) {
                    lists.push(list.take());
                }
            }
            Err(error) if first_error.is_none() && text.contains(&quoted_key) => first_error = Some(error),
            _ => {}
        }
    }
    match (lists.pop(), first_error) {
        // A draft that says "no claims" must not stand in for an answer that was cut off.
        (_, Some(error)) if error.is_eof() => Err("its JSON is cut off".into()),
        (list, Some(error)) if list.as_ref().is_none_or(|list| list == &Value::Array(vec![])) => {
            Err(format!("its JSON is broken ({error})"))
        }
        (Some(_), _) if !lists.is_empty() => Err(format!("it holds several different lists of `{key}`")),
        (Some(list), _) => {
            serde_json::from_value(list).map_err(|error| format!("`{key}` has the wrong form ({error})"))
        }
        (None, _) if answer.trim().is_empty() => Err("it is empty".into()),
        (None, _) => Err(format!("it holds no JSON object with `{key}`")),
    }
}

/// Each index must name one of `count` claims, at most once, and those in `needed` must be there.
pub fn check_indices(indices: impl Iterator<Item = usize>, count: usize, needed: &[usize]) -> Result<(), String> {
    let mut seen = Vec::new();
    for index in indices {
        if index >= count {
            return Err(format!("it speaks of claim {index}, but the claims are numbered 0 to {}", count - 1));
        }
        if seen.contains(&index) {
            return Err(format!("it speaks of claim {index} twice"));
        }
        seen.push(index);
    }
    needed
        .iter()
        .find(|index| !seen.contains(index))
        .map_or(Ok(()), |index| Err(format!("it leaves out claim {index}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    const ONE: &str = r#"{"claims": [{"path": "b/src/a.rs", "line": "12-14", "title": "Off by {one}"}]}"#;

    #[test]
    fn prose_and_fences_around_the_json_are_passed_over() {
        for answer in [
            ONE.into(),
            format!("Of `fn a() {{}}`:\r\n```json\r\n{ONE}\r\n```\r\nSo: {ONE}"),
            format!("\u{feff}{ONE}."),
            format!("It prints {{\" here: {ONE}, and {{é\n{{{ONE}"),
        ] {
            let [found] = <[NewClaim; 1]>::try_from(list_in(&answer, "claims").unwrap()).unwrap();
            let claim = found.located(&["src/a.rs".into()]);
            assert_eq!((claim.path.as_str(), claim.line, claim.is_known_file), ("src/a.rs", 12, true));
        }
    }

    #[test]
    fn a_bad_answer_is_never_read_as_no_claims() {
        for (answer, cause) in [
            (" \n", "empty"),
            ("Looks good to me!", "no JSON object"),
            (r#"{"error": "overloaded"}"#, "no JSON object"),
            (r#"{"claims": null}"#, "wrong form"),
            (r#"{"claims": [{"path": "a"}]}"#, "missing field `title`"),
            (&format!(r#"{{"claims": []}} {}"#, &ONE[..40]), "cut off"),
            (r#"{"claims": []} {"draft": 2, "final": {"claims": [{"pa"#, "cut off"),
            (r#"{"claims": []} or rather {"claims": [{path: 1}]}"#, "broken"),
            (&format!(r#"{{"claims": []}} {ONE}"#), "several different"),
        ] {
            let error = list_in::<NewClaim>(answer, "claims").unwrap_err();
            assert!(error.contains(cause), "{answer}: {error}");
        }
    }

    #[test]
    fn a_broken_object_is_not_read_again_from_each_brace_in_it() {
        let nested = r#"{"a":"#.repeat(100_000);
        // The parser gives up at a depth of 128.
        assert!(objects_in(&nested).count() <= 100_000 / 100);
        assert_eq!(objects_in(&format!("{}{}", &nested[..500], "[1,".repeat(20))).count(), 2);
        assert!(list_in::<NewClaim>(&nested, "claims").unwrap_err().contains("no JSON object"));
    }

    #[test]
    fn the_referee_has_to_decide_each_open_claim_once() {
        let check = |indices: &[usize]| check_indices(indices.iter().copied(), 3, &[0, 2]).err().unwrap_or_default();
        assert_eq!(check(&[2, 0]), "");
        assert_eq!(check(&[0, 1]), "it leaves out claim 2");
        assert_eq!(check(&[0, 0, 2]), "it speaks of claim 0 twice");
        assert_eq!(check(&[1, 2, 3]), "it speaks of claim 3, but the claims are numbered 0 to 2");
    }
}
