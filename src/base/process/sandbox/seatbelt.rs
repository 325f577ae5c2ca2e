//! Confines a program on macOS, by starting it through `sandbox-exec`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::messages::{Confinement, HARMLESS_DEVICES};
use crate::base::process::command::command;

/// A program of that name on `PATH` could be anyone's.
const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

/// Of the system's services only the look-up of users is open: others could start programs or read the keychain.
const ALWAYS: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal (target same-sandbox))
(allow process-info* (target same-sandbox))
(allow file-read*)
(allow sysctl-read)
(allow user-preference-read)
(allow mach-host*)
(allow ipc-posix-sem ipc-posix-shm)
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.PowerManagement.control"))
(allow system-socket (socket-domain AF_UNIX))
(allow pseudo-tty)
(allow file-write* file-ioctl (literal "/dev/ptmx") (subpath "/dev/fd"))
(allow file-write* file-ioctl (require-all (regex #"^/dev/ttys[0-9]+") (extension "com.apple.sandbox.pty")))
"#;

/// Names are resolved, and certificates checked, by services.
const NETWORK: &str = r#"(allow system-socket)
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip "*:*"))
(allow mach-lookup (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.SystemConfiguration.configd") (global-name "com.apple.networkd") (global-name "com.apple.trustd.agent"))
"#;

/// Paths go in as parameters, so that none can be read as a part of the profile. Of two rules, the later one wins.
pub fn command_for(program: &Path, confinement: &Confinement) -> Command {
    let mut start = command(SANDBOX_EXEC);
    let mut profile = [ALWAYS, if confinement.network { NETWORK } else { "" }].concat();
    for device in HARMLESS_DEVICES {
        profile += &format!("(allow file-write-data (literal \"{device}\"))\n");
    }
    let groups: [(&str, &str, &[PathBuf]); 3] = [
        ("WRITABLE", "allow file-write* network-bind network-inbound network-outbound", &confinement.writable),
        ("READ_ONLY", "deny file-write*", &confinement.read_only),
        ("HIDDEN", "deny file-read-data file-write*", &confinement.hidden),
    ];
    for (name, rule, paths) in groups {
        for (number, path) in paths.iter().enumerate() {
            profile += &format!("({rule} (subpath (param \"{name}_{number}\")))\n");
            let mut parameter = OsString::from(format!("-D{name}_{number}="));
            parameter.push(path);
            start.arg(parameter);
        }
    }
    start.args(["-p", &profile, "--"]).arg(program);
    start
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_stay_out_of_the_profile_and_refusals_come_last() {
        let odd = "/a\")) (allow default) ;";
        let confinement =
            Confinement { writable: vec![odd.into()], hidden: vec!["/keys".into()], ..Default::default() };
        let start = command_for(Path::new("/bin/specdeck"), &confinement);
        let words: Vec<_> = start.get_args().map(|word| word.to_str().unwrap()).collect();
        let [writable, "-DHIDDEN_0=/keys", "-p", profile, "--", "/bin/specdeck"] = words[..] else {
            panic!("{words:?}")
        };
        assert_eq!(writable, format!("-DWRITABLE_0={odd}"));
        assert!(!profile.contains("allow default") && !profile.contains("remote ip"));
        assert!(profile.ends_with("(deny file-read-data file-write* (subpath (param \"HIDDEN_0\")))\n"));
        assert_eq!(profile.matches('(').count(), profile.matches(')').count());
    }
}
