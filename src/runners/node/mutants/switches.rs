//! Writes the switches into a JavaScript or TypeScript file.

use std::collections::BTreeSet;
use std::path::Path;

use crate::runners::mutants::mutant::{MutantId, Site, SiteKind, SourceFile};

/// The text with a switch for each mutant. Those whose switches would not parse are added to `left_out`.
pub fn rewritten(file: &SourceFile, runtime: &Path, left_out: &mut BTreeSet<MutantId>) -> String {
    let is_typed = file.path.extension().to_ascii_lowercase().contains("ts");
    let with = |keep: &dyn Fn(MutantId) -> bool| {
        file.with_switches(|mutant| keep(mutant.id), |site| switch(&file.text, site, is_typed))
    };
    let parses = |text: &str| file.grammar.parse(text).is_some_and(|tree| !tree.root_node().has_error());
    let ids: Vec<_> = file.mutants.iter().map(|mutant| mutant.id).collect();
    // Where the parser does not know the file's own syntax, it cannot judge the switches either.
    let mut suspects = if parses(&file.text) { vec![&ids[..]] } else { vec![] };
    while let Some(group) = suspects.pop() {
        match group {
            _ if parses(&with(&|id| group.contains(&id))) => {}
            [] | [_] => left_out.extend(group),
            _ => suspects.extend(<[_; 2]>::from(group.split_at(group.len() / 2))),
        }
    }
    let mut text = with(&|id| !left_out.contains(&id)) + &footer(runtime);
    if is_typed {
        let after_shebang = text.find('\n').filter(|_| text.starts_with("#!")).map_or(0, |end| end + 1);
        text.insert_str(after_shebang, "// @ts-nocheck\n");
    }
    text
}

fn switch(text: &str, site: Site, is_typed: bool) -> String {
    let Site { range, kind, mutants, original } = site;
    let each = |write: &dyn Fn(MutantId, String) -> String| -> String {
        mutants.iter().map(|mutant| write(mutant.id, mutant.code(text))).collect()
    };
    match kind {
        SiteKind::Entry => each(&|id, _| format!("__specdeck_on({id}); ")) + &original,
        SiteKind::Statement => {
            // A statement without a semicolon includes the comment after it.
            format!("{}{{{original}\n}}", each(&|id, code| format!("if (__specdeck_on({id})) {{{code}\n}} else ")))
        }
        SiteKind::Condition | SiteKind::Value => {
            // The expression keeps the type of the original, which other files may infer from it.
            let cast = if is_typed { " as never" } else { "" };
            // After a line without a semicolon, a bracket would call what that line ends in.
            let starts_a_line = text[..range.start].trim_end_matches([' ', '\t']).ends_with('\n');
            let opening = if starts_a_line { "__specdeck_value(" } else { "(" };
            format!("{opening}{}({original}))", each(&|id, code| format!("__specdeck_on({id}) ? ({code}){cast} : ")))
        }
    }
}

/// Functions are hoisted, so these can come last. They work in any kind of module, and need no variable.
fn footer(runtime: &Path) -> String {
    let path = serde_json::json!(runtime.to_string_lossy());
    format!(
        r#"
;var __specdeck_is_on;
function __specdeck_on(id) {{
  __specdeck_is_on = __specdeck_is_on || globalThis.__specdeck || __specdeck_load({path}).isOn;
  return __specdeck_is_on(id);
}}
function __specdeck_load(path) {{
  var node = globalThis.process;
  return node.getBuiltinModule ? node.getBuiltinModule("module").createRequire(path)(path) : require(path);
}}
function __specdeck_value(value) {{ return value; }}
"#
    )
}
