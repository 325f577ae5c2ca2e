//! Reads what an agent's tool is about to do, from the input of its hook.

use std::path::{Path, PathBuf};

use serde_json::Value;

/// Those of Claude Code, which Copilot CLI and Cursor send too, then Cursor's own, and then those of Gemini CLI.
const WRITING_TOOLS: [&str; 7] = ["Edit", "Write", "MultiEdit", "NotebookEdit", "Delete", "write_file", "replace"];
/// A tool of an MCP server is taken to write if a word of its name is one of these.
const WRITING_VERBS: [&str; 12] =
    ["write", "edit", "create", "append", "insert", "replace", "patch", "update", "move", "rename", "delete", "remove"];
const PATH_KEYS: [&str; 8] =
    ["file_path", "notebook_path", "path", "filePath", "relative_path", "pathInProject", "source", "destination"];
/// Codex edits files with a tool of this name, and also accepts it as a shell command.
const PATCH_TOOL: &str = "apply_patch";
const PATCH_HEADERS: [&str; 4] = ["*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"];

#[derive(Debug, Default, PartialEq, Eq)]
pub struct ToolCall {
    /// The shell script that it runs.
    pub script: Option<String>,
    /// The files that it writes or deletes. They may be relative to the agent's folder.
    pub writes: Vec<PathBuf>,
}

impl ToolCall {
    pub fn read(tool: &str, input: &Value) -> Self {
        let text_of = |keys: &[&str]| keys.iter().find_map(|key| input[key].as_str());
        let is_writing = WRITING_TOOLS.contains(&tool) || is_writing_mcp_tool(tool, input);
        if is_writing || tool == PATCH_TOOL {
            // Copilot CLI calls a patch `Edit`.
            let patch = text_of(&["command", "input", "patch"]).or(input.as_str()).unwrap_or_default();
            let named = PATH_KEYS.iter().filter_map(|key| input[key].as_str());
            let script = text_of(&["command"]).filter(|_| !WRITING_TOOLS.contains(&tool) && tool != PATCH_TOOL);
            return Self {
                script: script.map(String::from),
                writes: named.chain(files_in_patch(patch)).map(PathBuf::from).collect(),
            };
        }
        let Some(script) = text_of(&["command"]) else { return Self::default() };
        Self { script: Some(script.into()), writes: files_patched_by(script) }
    }

    /// The files that it writes, for an agent in `folder`.
    pub fn files_from(&self, folder: &Path) -> Vec<PathBuf> {
        // Gemini CLI reads `@src/m.py` as `src/m.py`, unless there is a folder `@src`.
        let resolved = |file: &PathBuf| {
            let is_literal = file.iter().next().is_some_and(|first| folder.join(first).exists());
            let bare = file.to_str().and_then(|file| file.strip_prefix('@')).filter(|_| !is_literal);
            folder.join(bare.map_or(file.as_path(), |bare| Path::new(bare.trim_start_matches('/'))))
        };
        self.writes.iter().map(resolved).collect()
    }
}

/// A folder is in no change, and a path beside the name of a repository is one on a server.
fn is_writing_mcp_tool(tool: &str, input: &Value) -> bool {
    let name = tool.to_lowercase();
    let own_name = name.rsplit("__").next().unwrap_or_default();
    let has = |words: &[&str]| own_name.split(['_', '-', ':']).any(|word| words.contains(&word));
    name.starts_with("mcp")
        && has(&WRITING_VERBS)
        && !has(&["directory", "folder"])
        && ["repo", "repository", "project_id"].iter().all(|key| input.get(key).is_none())
}

fn files_in_patch(patch: &str) -> impl Iterator<Item = &str> {
    patch
        .lines()
        .filter_map(|line| PATCH_HEADERS.iter().find_map(|header| line.trim().strip_prefix(header)))
        .map(str::trim)
}

/// Codex applies a script as a patch if it has the form `apply_patch <<EOF` or `cd FOLDER && apply_patch <<EOF`.
fn files_patched_by(script: &str) -> Vec<PathBuf> {
    let Some((command, patch)) = script.split_once("<<") else { return Vec::new() };
    let words = shlex::split(command).unwrap_or_default();
    let folder = match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [PATCH_TOOL] => "",
        ["cd", folder, "&&", PATCH_TOOL] => folder,
        _ => return Vec::new(),
    };
    files_in_patch(patch).map(|file| Path::new(folder).join(file)).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const PATCH: &str = "*** Begin Patch\r\n*** Add File: a b.md\r\n+*** Add File: quoted\n+specdeck approve a.spec\n\
                         *** Update File: old\n*** Move to: new\n@@\n-x\n+y\n*** Delete File: /gone\n*** End Patch";

    fn paths(names: &[&str]) -> Vec<PathBuf> {
        names.iter().map(PathBuf::from).collect()
    }

    #[test]
    fn a_patch_writes_each_file_that_it_names_and_is_no_script() {
        let expected = ToolCall { script: None, writes: paths(&["a b.md", "old", "new", "/gone"]) };
        assert_eq!(ToolCall::read("apply_patch", &json!({"command": PATCH})), expected);
    }

    #[test]
    fn a_patch_in_a_shell_command_is_read_only_if_it_is_applied() {
        let writes =
            |command| ToolCall::read("Bash", &json!({"command": format!("{command} <<'E'\n{PATCH}\nE")})).writes;
        assert_eq!(
            writes("cd 'my src' && apply_patch"),
            paths(&["my src/a b.md", "my src/old", "my src/new", "/gone"])
        );
        assert_eq!(writes("apply_patch").len(), 4);
        assert_eq!(writes("cat > notes.md"), paths(&[]));
    }
}
