//! The cockpit as a guest in the user's terminal.

use std::io::BufRead;

use super::Cockpit;
use crate::sandbox::{BINARY, Sandbox, until};

#[test]
fn opening_runs_nothing_and_writes_nothing() {
    let repo = Sandbox::new().git().with("untracked.txt", "new\n");
    let files = || repo.sh("find . -type f | sort");
    let (before, mut cockpit) = (files(), Cockpit::open(&repo));
    cockpit.press("a").shows("Acceptance").press("23L").shows("$ git").press("qq");
    assert_eq!(cockpit.ends(), 0);
    assert_eq!((files(), repo.runner_starts()), (before, 0));
}

#[test]
fn without_a_terminal_it_points_to_the_commands() {
    Sandbox::new().git().refused(&[], "specdeck status");
}

#[test]
fn a_light_terminal_gets_the_light_selection() {
    let repo = Sandbox::new().git();
    let cockpit = Cockpit::open(&repo);
    until("the selection is light", || cockpit.screen().cell(2, 6).unwrap().bgcolor() == vt100::Color::Idx(189));
}

#[test]
fn no_color_keeps_the_selection() {
    let repo = Sandbox::new().git();
    let cockpit = Cockpit::start(&repo, &[BINARY], &[("NO_COLOR", "1")]);
    let screen = cockpit.shows("▌· new").screen();
    assert!(screen.cell(2, 4).unwrap().inverse());
    assert_eq!(screen.cell(0, 2).unwrap().fgcolor(), vt100::Color::Default);
}

#[test]
fn bad_settings_of_the_project_show_until_they_are_mended() {
    let repo = Sandbox::new().git();
    let (good, cockpit) = (repo.read("specdeck.toml"), Cockpit::open(&repo));
    repo.write("specdeck.toml", "\ntimeout = \"soon\"\n");
    cockpit.shows("specdeck.toml:2");
    repo.write("specdeck.toml", &good);
    cockpit.shows("Answer task");
}

#[test]
fn when_its_terminal_is_gone_it_ends_in_order() {
    let repo = Sandbox::new().git();
    repo.sh("mkdir ../temporary");
    // Behind the shell, the cockpit gets no signal of the hang-up.
    for words in [&[BINARY][..], &["sh", "-c", "trap '' HUP; \"$0\"; true", BINARY]] {
        let (pty, temporary) =
            (portable_pty::native_pty_system().openpty(super::SIZE).unwrap(), repo.outside("temporary"));
        let mut child =
            pty.slave.spawn_command(super::command(&repo, words, &[("TMPDIR", temporary.to_str().unwrap())])).unwrap();
        let mut seen = Vec::new();
        std::io::BufReader::new(pty.master.try_clone_reader().unwrap()).read_until(b'H', &mut seen).unwrap();
        drop(pty);
        until("the cockpit has ended", || child.try_wait().unwrap().is_some());
        assert_eq!(child.wait().unwrap().signal(), None);
        assert_eq!(repo.sh("ls ../temporary"), "");
    }
}

#[test]
fn it_is_suspended_and_comes_back() {
    let repo = Sandbox::new().git();
    let script = "specdeck; echo in-the-shell; read line; fg";
    let mut cockpit = Cockpit::start(&repo, &["bash", "--norc", "-m", "-c", script], &[]);
    assert!(!cockpit.shows("Answer task").press("\x1a").shows("in-the-shell").screen().alternate_screen());
    cockpit.press("\r").shows("Answer task").press("q");
    assert_eq!(cockpit.ends(), 0);
}

#[test]
fn a_program_that_is_lent_the_terminal_gets_every_key() {
    let repo = Sandbox::new().git();
    let ask = "echo asks; read first; echo again; read second; echo \"$first$second\" >> \"$SANDBOX/typed\"";
    repo.script("../editor", ask);
    let cockpit = Cockpit::start(&repo, &[BINARY], &[("EDITOR", repo.outside("editor").to_str().unwrap())]);
    // Each round is another chance for a reader of ours to stay behind.
    for round in 1..=40 {
        cockpit.shows("Answer task").press("e");
        for (word, keys) in [("asks", "a\r"), ("again", "b\r")] {
            until(&format!("the editor says {word:?} in round {round}"), || {
                cockpit.screen().contents().ends_with(word)
            });
            cockpit.press(keys);
        }
    }
    cockpit.shows("Answer task");
    assert_eq!(repo.read("../typed"), "ab\n".repeat(40));
}

#[test]
fn keys_that_come_with_the_one_for_the_editor_do_not_act_afterwards() {
    let repo = Sandbox::new().git();
    repo.script("../editor", "echo in-the-editor; read line");
    let mut cockpit = Cockpit::start(&repo, &[BINARY], &[("EDITOR", repo.outside("editor").to_str().unwrap())]);
    cockpit.shows("Answer task").press("erq").shows("in-the-editor").press("\r");
    cockpit.shows("Answer task").press("L").shows("$ git").press("qq");
    assert_eq!((cockpit.ends(), repo.runner_starts()), (0, 0));
}

#[test]
fn an_interrupt_ends_the_cockpit_unless_it_is_typed_for_the_editor() {
    let repo = Sandbox::new().git();
    repo.script("../editor", "echo in-the-editor; read line");
    let mut cockpit = Cockpit::start(&repo, &[BINARY], &[("EDITOR", repo.outside("editor").to_str().unwrap())]);
    cockpit.shows("Answer task").press("e").shows("in-the-editor").press(super::CTRL_C);
    cockpit.shows("SIGINT").press("L").shows("$ git").signal(&repo, "INT");
    assert_eq!(cockpit.ends(), 0);
}

#[test]
fn the_log_goes_to_a_file_and_never_over_the_screen() {
    let repo = Sandbox::new().git();
    let mut cockpit = Cockpit::start(&repo, &[BINARY], &[("SPECDECK_LOG", "../log")]);
    assert!(!cockpit.shows("Answer task").press("L").shows("$ git").screen().contents().contains("DEBUG"));
    cockpit.press("qq");
    assert_eq!(cockpit.ends(), 0);
    assert!(repo.read("../log").contains("effect ReadJournal"));
    Cockpit::start(&repo, &[BINARY], &[("SPECDECK_LOG", "1")]).shows("name a file");
}
