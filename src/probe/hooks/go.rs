//! Hooks for Go: `F(x)` becomes `specdeckProbe(1, F)(x)`. A test checks with plain `if`s, so the results of its calls
//! are all that is observed.

use std::sync::LazyLock;

use regex::Regex;

use super::{Dialect, Hooks, Site, last_name};
use crate::base::RepoPath;
use crate::base::text::regex;
use crate::source::lang::go::GRAMMAR;
use crate::source::syntax::{Next, parts, text_of};

const RUNTIME: &str = include_str!("runtime/probe.go.in");
/// A generic function is no value until its types are known, so it is not found.
static DEFINITION: LazyLock<Regex> = LazyLock::new(|| regex(r"(?m)^func (?:\([^)]*\) )?(\w+)\("));
/// A module that names no release counts as one of Go 1.16.
static HAS_GENERICS: LazyLock<Regex> = LazyLock::new(|| regex(r"(?m)^go 1\.(1[89]|[2-9]\d)"));
/// The values of the test tool, whose methods may share a name with the project's.
const TOOLS: [&str; 7] = ["t", "tb", "fmt", "assert", "require", "errors", "strings"];

pub struct Go;

impl Dialect for Go {
    fn add_hooks(&self, hooks: &mut Hooks) -> Option<()> {
        let (text, tree) = (hooks.text, GRAMMAR.parse(hooks.text)?);
        let clause = parts(tree.root_node()).into_iter().find(|it| it.kind() == "package_clause")?;
        let package = text_of(*parts(clause).first().filter(|_| hooks.path.as_str().ends_with("_test.go"))?, text);
        let mut folders = hooks.path.ancestors().skip(1).chain([RepoPath::default()]);
        let module = folders.find_map(|folder| hooks.around.tree.text(&folder.join("go.mod")))?;
        let constraint = if HAS_GENERICS.is_match(&module) { "" } else { "//go:build go1.18\n\n" };
        if !text.contains("//go:build") {
            hooks.replace(0..0, constraint);
        }
        GRAMMAR.walk(tree.root_node(), text, |at| {
            let is_own = |callee: &str| {
                let is_tool = callee.split_once('.').is_some_and(|(value, _)| TOOLS.contains(&value));
                !is_tool && hooks.around.functions.contains(last_name(callee))
            };
            if let (Some(callee), Some(list)) = (at.child("function"), at.child("arguments"))
                && at.function().is_some()
                && at.callee().is_some_and(is_own)
                && let Some(id) =
                    hooks.site(Site::call(at, list, parts(list).iter().map(|it| it.byte_range()).collect()))
            {
                hooks.wrap(callee.byte_range(), format!("specdeckProbe({id}, "), ")");
            }
            Next::Descend
        });
        let code = RUNTIME.replacen("PACKAGE", package, 1).replacen("FOLDER", &hooks.quoted(""), 1);
        let file = hooks.path.parent().unwrap_or_default().join(&format!("specdeck_{package}_probe_test.go"));
        hooks.files.push((file, format!("{constraint}{code}")));
        Some(())
    }

    fn definition(&self) -> Option<&'static Regex> {
        Some(&DEFINITION)
    }

    fn assertion(&self, code: &str, expected: Option<&str>) -> String {
        let check = |text| format!("if got := fmt.Sprint({code}); got != fmt.Sprint({text}) {{ t.Error(got) }}");
        expected.map_or_else(|| code.into(), check)
    }
}
