//! One path of a rule, as globs.

use std::sync::OnceLock;

use globset::{Glob, GlobBuilder, GlobSet};

use super::syntax::is_file_name;
use crate::contract::model::ClauseKind;

#[derive(Debug, Clone)]
pub struct Pattern {
    /// The path as the contract spells it.
    pub text: String,
    globs: Vec<Glob>,
    /// The prefix of every match. Comparing it first spares most patterns from being compiled.
    prefix: String,
    set: OnceLock<Option<GlobSet>>,
    /// The pattern in the form that `overlap` compares.
    pub shape: String,
}

impl Pattern {
    /// The error says why the text is no glob.
    pub fn new(text: &str, kind: ClauseKind) -> Result<Self, String> {
        if text.starts_with('!') {
            return Err("`!` does not negate a path".into());
        }
        // Beside a `/`, a backslash before punctuation is Markdown's escape.
        let escapes = ["\\_", "\\*", "\\[", "\\]", "\\-"].iter().filter(|_| text.contains('/'));
        let unescaped = escapes.fold(text.to_owned(), |text, escape| text.replace(escape, &escape[1..]));
        let slashed = unescaped.replace("\\*\\*", "**").replace('\\', "/").replace(", ", ",");
        let parts = slashed.split('/').filter(|part| !matches!(*part, "" | "."));
        let deepened = |part: &str| match part.strip_prefix("**") {
            Some(rest) if !rest.is_empty() => format!("**/*{rest}"),
            _ if part == "..." => "**".into(),
            _ => part.to_owned(),
        };
        let mut parts: Vec<_> = parts.map(deepened).collect();
        if parts.is_empty() || kind == ClauseKind::Forbidden && !slashed.contains('/') {
            parts.insert(0, "**".into());
        }
        let last = parts.last().map_or("", String::as_str);
        let may_be_folder = slashed.ends_with('/') || !last.contains('*');
        let body = parts.join("/");
        let mut forms = vec![brackets_as_text(&body)?];
        if has_class(&body) {
            forms.push(body.clone());
        }
        let beneath: Vec<_> = forms.iter().filter(|_| may_be_folder).map(|form| format!("{form}/**")).collect();
        let glob = |form: &String| GlobBuilder::new(form).literal_separator(true).empty_alternates(true).build();
        // `crates/*/` names the folders in `crates`, and not the files beside them.
        let itself = forms.iter().filter(|_| !(may_be_folder && last.contains('*')));
        let globs = itself.chain(&beneath).map(glob).collect::<Result<_, _>>();
        let prefix = body.split(['*', '?', '[', '{']).next().unwrap_or_default().trim_end_matches('/').to_owned();
        Ok(Self {
            text: text.into(),
            globs: globs.map_err(|error| error.kind().to_string())?,
            prefix,
            set: OnceLock::new(),
            shape: if may_be_folder && !is_file_name(last.trim_end_matches('}')) { format!("{body}/**") } else { body },
        })
    }

    /// Returns `None` if the globs are too large to compile.
    pub fn matches(&self, path: &str) -> Option<bool> {
        if !path.starts_with(&self.prefix) {
            return Some(false);
        }
        self.set.get_or_init(|| GlobSet::new(&self.globs).ok()).as_ref().map(|set| set.is_match(path))
    }
}

/// The glob in which `app/[id]/page.tsx` names a folder with brackets in its name.
fn brackets_as_text(body: &str) -> Result<String, String> {
    if body.matches('[').count() != body.matches(']').count() {
        return Err("a `[` or `]` lacks its partner".into());
    }
    Ok(body.replace('[', "\\[").replace(']', "\\]"))
}

/// Whether the brackets may also be a set of characters, as in `v[0-9].sql` or `*.[ch]`.
fn has_class(body: &str) -> bool {
    let is_class = |inside: &str| match inside.trim_start_matches('!').as_bytes() {
        b"id" | [] => false,
        [_] | [_, _] => true,
        ranges => ranges.chunks(3).all(|range| matches!(range, [from, b'-', to] if from < to)),
    };
    let mut insides =
        body.split('[').skip(1).map(|rest| rest.split_once(']').map_or("", |(inside, _)| inside)).peekable();
    insides.peek().is_some() && insides.all(is_class)
}
