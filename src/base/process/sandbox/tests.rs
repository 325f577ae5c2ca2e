//! Each method against files, servers and processes that the test makes.

use std::fs;
use std::net::TcpListener;
use std::os::unix::net::UnixListener;
use std::path::PathBuf;
use std::time::Duration;

use tempfile::TempDir;

use super::{Confinement, Method, Sandbox};
use crate::base::process::{Cancel, Ending, Finished, Job, Mode, command};

struct Place {
    _folder: TempDir,
    root: PathBuf,
    method: Method,
    sandbox: Sandbox,
}

/// One for each method that works here. `copy` is writable but for `copy/.git`, and `keys` is hidden.
fn places(network: bool) -> Vec<Place> {
    let methods = [Method::Namespaces, Method::Landlock, Method::Seatbelt];
    let is_native = |method: &Method| cfg!(target_os = "macos") == (*method == Method::Seatbelt);
    let working = methods.into_iter().filter(is_native).filter(|method| method.try_out().is_ok());
    let places: Vec<_> = working.map(|method| Place::new(method, network)).collect();
    assert!(!places.is_empty(), "{:?}", Method::working());
    places
}

impl Place {
    fn new(method: Method, network: bool) -> Self {
        // In `/tmp`, a write would go to the job's own layer, and so would show less.
        let folder = TempDir::new_in("/var/tmp").unwrap();
        let root = folder.path().canonicalize().unwrap();
        for file in ["copy/.git/config", "copy/src/a", "keys/id", "documents/thesis"] {
            fs::create_dir_all(root.join(file).parent().unwrap()).unwrap();
            fs::write(root.join(file), "kept").unwrap();
        }
        std::os::unix::fs::symlink("keys", root.join("link")).unwrap();
        let confinement = Confinement {
            writable: vec![root.join("copy")],
            read_only: vec![root.join("copy/.git")],
            hidden: vec![root.join("keys")],
            home_links: vec![(".local/tools".into(), root.join("documents"))],
            has_private_tmp: true,
            network,
            ..Confinement::default()
        };
        Self { _folder: folder, root, method, sandbox: Sandbox::new(method, confinement).unwrap() }
    }

    fn job(&self, script: &str) -> Job {
        let mut shell = command("bash");
        shell.args(["-c", script]).current_dir(&self.root);
        Job::in_mode(shell, Mode::Confined(self.sandbox.clone()))
    }

    fn run(&self, script: &str) -> Finished {
        self.job(script).run(&Cancel::new(), &mut ()).unwrap()
    }

    #[track_caller]
    fn allows(&self, script: &str) -> String {
        let done = self.run(script);
        assert!(done.succeeded(), "{:?} refuses {script}: {done:?}", self.method);
        done.stdout.trim().into()
    }

    #[track_caller]
    fn refuses(&self, script: &str) {
        assert!(!self.run(script).succeeded(), "{:?} allows {script}", self.method);
    }
}

#[test]
fn only_the_writable_places_change() {
    for place in places(false) {
        place.allows("echo new > copy/src/a && mkdir copy/src/b && mv copy/src/a copy/src/b/ && echo x > /dev/null");
        for script in
            ["echo x > documents/thesis", "rm -r documents", "mv documents copy/src/", "echo x > copy/.git/config"]
        {
            place.refuses(script);
        }
        place.refuses("ln documents/thesis copy/src/hard && echo x > copy/src/hard");
        place.refuses("mount -o remount,rw /; umount copy/.git; echo x > copy/.git/config");
        for (file, content) in [("documents/thesis", "kept"), ("copy/.git/config", "kept"), ("copy/src/b/a", "new\n")] {
            assert_eq!(fs::read_to_string(place.root.join(file)).unwrap(), content);
        }
    }
}

#[test]
fn hidden_files_cannot_be_read_and_others_can() {
    for place in places(false) {
        assert_eq!(place.run("cat keys/id link/id /proc/*/root$PWD/keys/id; cat ~/.local/tools/thesis").stdout, "kept");
    }
}

#[test]
fn a_job_finds_nothing_of_the_last_one_in_its_own_folders() {
    for place in places(false) {
        place.allows("touch ~/left $TMPDIR/left");
        assert_eq!(
            place.allows("ls -A ~; ls -A $TMPDIR | wc -l").split_whitespace().collect::<Vec<_>>(),
            [".local", "0"]
        );
        if place.method == Method::Namespaces {
            let name = place.root.file_name().unwrap().display();
            for folder in ["/tmp", "/dev/shm"] {
                place.allows(&format!("touch {folder}/{name}"));
                place.refuses(&format!("test -e {folder}/{name}"));
                assert!(!PathBuf::from(format!("{folder}/{name}")).exists());
            }
        }
    }
}

#[test]
fn the_users_servers_are_reached_only_with_the_network() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let connect = format!("echo > /dev/tcp/127.0.0.1/{}", server.local_addr().unwrap().port());
    for place in places(false) {
        place.refuses(&connect);
    }
    for place in places(true) {
        place.allows(&connect);
    }
}

#[test]
#[ignore = "needs python3"]
fn local_sockets_stay_closed_and_a_jobs_own_servers_work() {
    let python = |code: &str| format!("/usr/bin/env python3 -c 'import socket, multiprocessing; {code}'");
    for place in [false, true].into_iter().flat_map(places) {
        let _socket = UnixListener::bind(place.root.join("documents/socket")).unwrap();
        place.allows(&python("socket.socketpair(); multiprocessing.Lock()"));
        place.refuses(&python(r#"socket.socket(socket.AF_UNIX).connect("documents/socket")"#));
        if place.method == Method::Namespaces {
            place.allows(&python(
                r#"s = socket.create_server(("127.0.0.1", 0)); socket.create_connection(s.getsockname())"#,
            ));
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
fn nothing_outlives_a_job() {
    for place in places(false) {
        let lock = place.root.join("copy/src/a");
        let daemon = "exec 9< copy/src/a; flock 9; (setsid sleep 600 >/dev/null 2>&1 &)";
        place.allows(daemon);
        fs::File::open(&lock).unwrap().try_lock().unwrap();
        let hanging = Job { limit: Some(Duration::from_millis(300)), ..place.job(&format!("{daemon}; sleep 600")) };
        assert_eq!(hanging.run(&Cancel::new(), &mut ()).unwrap().ending, Ending::TimedOut);
        fs::File::open(&lock).unwrap().lock().unwrap();
        assert_eq!(place.allows("echo next"), "next");
    }
}

#[test]
fn a_job_signals_no_other_process() {
    for place in places(false).iter().filter(|place| place.method != Method::Landlock) {
        place.refuses(&format!("kill -0 {}", std::process::id()));
    }
}

#[test]
fn input_status_and_a_missing_program_come_through() {
    for place in places(false) {
        let done = Job { stdin: Some("word".into()), ..place.job("cat; exit 3") }.output(&Cancel::new()).unwrap();
        assert_eq!((done.status.code(), &done.stdout[..]), (Some(3), &b"word"[..]));
        let missing = Job::in_mode(command("no-such-program"), Mode::Confined(place.sandbox.clone()));
        assert_eq!(missing.output(&Cancel::new()).unwrap_err().kind(), std::io::ErrorKind::NotFound);
    }
}

#[test]
fn the_self_test_fails_where_nothing_confines() {
    assert!(Method::Off.try_out().unwrap_err().to_string().contains("could read a hidden file"));
}
