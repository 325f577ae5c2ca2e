//! The one key table. Dispatch, the footer, the help and the docs all read it.

use std::collections::BTreeMap;
use std::ops::Range;

use crossterm::event::KeyEvent;
use serde::Deserialize;
use toml::Spanned;

use super::Key;

pub struct Binding {
    pub action: Action,
    pub group: &'static str,
    keys: &'static str,
    /// For the footer.
    pub label: &'static str,
    pub help: &'static str,
}

macro_rules! key_table {
    ($($group:literal { $($action:ident $keys:literal $label:literal $help:literal)* })*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
        #[cfg_attr(test, derive(serde::Serialize))]
        #[serde(rename_all = "snake_case")]
        pub enum Action { $($($action,)*)* }

        /// In the order of [`Action`].
        pub const BINDINGS: &[Binding] =
            &[$($(Binding { action: Action::$action, group: $group, keys: $keys, label: $label, help: $help },)*)*];
    };
}

key_table! {
    "Move" {
        Down          "j down"          "down"       "Move down"
        Up            "k up"            "up"         "Move up"
        Left          "h left"          "left"       "Scroll a diff left; in History, the run before"
        Right         "l right"         "right"      "Scroll a diff right; in History, the run after"
        First         "g home"          "first"      "Go to the first line"
        Last          "G end"           "last"       "Go to the last line"
        PageDown      "ctrl-d pagedown" "page down"  "Move half a page down"
        PageUp        "ctrl-u pageup"   "page up"    "Move half a page up"
        Open          "enter"           "open"       "Open what is selected; in the reading list, also fold it"
        Back          "esc"             "back"       "Go back, or clear the filter"
        NextPane      "tab"             "pane"       "Go to the next pane"
        PreviousPane  "backtab"         "pane"       "Go to the previous pane"
        Contracts     "1"               "Contracts"  "Show every contract and every open change"
        Live          "2"               "Live"       "Show the agents at work"
        History       "3"               "History"    "Show the selected contract's runs"
        Record        "4"               "Record"     "Show what was accepted, what escaped, and what each rule caught"
    }
    "Find" {
        Search        "/"               "find"       "Filter the contracts or the help; search in other panes"
        NextMatch     "n"               "next"       "Go to the next match or, with no search, the next thing to read"
        PreviousMatch "N"               "previous"   "Go to the previous match, or thing to read"
        Attention     "f"               "attention"  "Switch between everything and only what needs attention"
        Sort          "t"               "sort"       "Sort by attention, name or latest run"
        Group         "z"               "group"      "Group the contracts by folder; the reading list by scenario or path"
    }
    "Start" {
        SetUp         "U"               "set up"     "Run `specdeck setup`"
        New           "ctrl-n"          "new"        "Write a new contract; on a change that has none, from its diff"
        Plans         "I"               "plans"      "Show the plans of other tools with their tasks, and import one"
        Bind          "T"               "bind"       "Pick a test for the selected scenario, or for the next that has none"
        Begin         "B"               "begin"      "Start your agent on this contract, in its own worktree; or stop it"
    }
    "Run" {
        Rerun         "r"               "rerun"      "Run this contract"
        RerunAll      "R"               "all"        "Run all contracts"
        RunWaiting    "ctrl-r"          "run inbox"  "Run every change that awaits you, with the suite"
        Together      "M"               "try merge"  "Try the approved changes together, merged into trunk"
        Prove         "P"               "prove"      "Prove which changed lines the tests hold, then probe other inputs"
        Challenge     "C"               "challenge"  "Have the models of specdeck.toml argue about the change"
        Watch         "w"               "watch"      "Start or stop rerunning the contracts in play on each change"
        Cancel        "ctrl-c"          "cancel"     "Cancel the run or the proof, or quit if nothing is running"
        Newest        "u"               "newest run" "Show the newest run in place of the one being read"
    }
    "Decide" {
        Accept        "a"               "accept"     "Open Acceptance and run the suite; in Acceptance, approve"
        Stamp         "s"               "stamp"      "Write the approval onto a commit; then merge its worktree"
        Seal          "S"               "seal"       "Seal the contract before the work"
        Pass          "p"               "rule pass"  "Rule that an undecided scenario passes"
        Fail          "F"               "rule fail"  "Rule that an undecided scenario fails"
        Waive         "W"               "waive"      "Accept the failures that the selected check shows now"
        Allow         "A"               "allow"      "Add the selected path to the allow-list, and seal again"
        Dismiss       "D"               "dismiss"    "Hide the selected finding, or call a report intended, while its cause stays; in Live, the lane"
        Comment       "c"               "comment"    "Comment on a scenario, or on lines of a diff"
        SendBack      "x"               "send back"  "Send the work back with your comments, and resume the agent"
        SendWeakLines "X"               "ask for tests" "Send the work back with the selected claim or report, or else with each loose and unrun line"
        DropHunk      "delete"          "drop hunk"  "Take the selected hunk out of the working copy, and tell the agent"
        BringBack     "Z"               "bring back" "Bring the last dropped hunk back"
        Sync          "Y"               "sync"       "Fetch the branches, and exchange decisions with the other clones"
    }
    "Compare" {
        Diff          "d"               "diff"       "Show the reading list; in History and Live, compare two runs"
        Mark          "space"           "mark"       "Mark a run to compare with"
        Operations    "o"               "op diff"    "Show `jj op diff` between two runs"
    }
    "Read" {
        Viewed        "m"               "viewed"     "Mark the file or hunk as viewed, or take the mark away"
        NextHunk      "]"               "hunk"       "Go to the next hunk, or the next file"
        PreviousHunk  "["               "hunk"       "Go to the previous hunk, or the previous file"
        NextFile      "}"               "file"       "Go to the next file of the reading list"
        PreviousFile  "{"               "file"       "Go to the previous file of the reading list"
        MoreContext   "+ ="             "context"    "Show more lines around the hunk; on a file's heading, all"
        LessContext   "-"               "less"       "Show three lines around the hunk again"
        SelectLines   "V"               "range"      "Start or end a selection of lines to comment on"
        WhiteSpace    "i"               "white space" "Hide or show changes of white space in the reading list"
        Wrap          "b"               "wrap"       "Cut long lines of a diff, or wrap them"
        Split         "v"               "split"      "Show diffs side by side, or unified"
    }
    "Other" {
        Edit          "e"               "edit"       "Open the contract, test or file in `$EDITOR`, at the line"
        Copy          "y"               "copy"       "Copy your notes as Markdown, or else what is selected"
        Log           "L"               "log"        "Show the commands that specdeck ran"
        Help          "?"               "help"       "Show what can be done here and now, and then all keys"
        Suspend       "ctrl-z"          "suspend"    "Return to the shell until `fg`"
        Quit          "q"               "quit"       "Quit"
    }
}

impl Action {
    pub fn label(self) -> &'static str {
        BINDINGS[self as usize].label
    }
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a key such as \"ctrl-r\", or a list of keys")]
pub enum KeyList {
    One(String),
    Many(Vec<String>),
}

#[derive(Debug, Clone)]
pub struct Keymap(Vec<(Key, Action)>);

impl Default for Keymap {
    fn default() -> Self {
        let keys =
            |binding: &'static Binding| binding.keys.split(' ').filter_map(Key::parse).map(|key| (key, binding.action));
        Self(BINDINGS.iter().flat_map(keys).collect())
    }
}

impl Keymap {
    /// The error is a place in the file, and a cause.
    pub(super) fn rebound(wanted: &BTreeMap<Action, Spanned<KeyList>>) -> Result<Self, (Range<usize>, String)> {
        let mut bound: Vec<(Key, Action)> = Vec::new();
        for (action, list) in wanted {
            let names = match list.get_ref() {
                KeyList::One(name) => std::slice::from_ref(name),
                KeyList::Many(names) => names,
            };
            for name in names {
                let unknown =
                    || (list.span(), format!("\"{name}\" is not a key; write one such as x, X, ctrl-x, f5 or enter"));
                let key = Key::parse(name).ok_or_else(unknown)?;
                if bound.iter().any(|(taken, _)| *taken == key) {
                    return Err((list.span(), format!("{key} is bound twice; give one of its actions another key")));
                }
                bound.push((key, *action));
            }
        }
        let mut kept = Self::default().0;
        kept.retain(|(key, action)| !wanted.contains_key(action) && bound.iter().all(|(taken, _)| taken != key));
        Ok(Self([bound, kept].concat()))
    }

    pub fn action(&self, event: KeyEvent) -> Option<Action> {
        self.0.iter().find(|(key, _)| *key == Key::of(event)).map(|(_, action)| *action)
    }

    pub fn names(&self, action: Action) -> Vec<String> {
        self.0.iter().filter(|(_, bound)| *bound == action).map(|(key, _)| key.to_string()).collect()
    }

    /// The action's first key.
    pub fn name(&self, action: Action) -> String {
        self.names(action).into_iter().next().unwrap_or_else(|| "(no key)".into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::generated::assert_current;

    #[test]
    fn every_written_key_leads_to_its_own_action() {
        for binding in BINDINGS {
            for written in binding.keys.split(' ') {
                let event = Key::parse(written).unwrap().into();
                assert_eq!(Keymap::default().action(event), Some(binding.action), "{written}");
            }
        }
    }

    #[test]
    fn the_documented_keys_are_the_real_ones() {
        let mut table = String::from("\n| Keys | Action | Does |\n|---|---|---|\n");
        for Binding { action, help, .. } in BINDINGS {
            let keys = Keymap::default().names(*action).join("` `");
            table += &format!("| `{keys}` | `{}` | {help} |\n", serde_json::json!(action).as_str().unwrap());
        }
        assert_current("docs/setup.md", &table);
    }
}
