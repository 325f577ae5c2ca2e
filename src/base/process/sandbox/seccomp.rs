//! Takes from this process what neither namespaces nor Landlock do: root's powers, and some system calls.

use std::collections::BTreeMap;
use std::io;

use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities, set_no_new_privs};
use seccompiler::{BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp};
use seccompiler::{SeccompCondition, SeccompFilter, SeccompRule};

use super::messages::Method;

/// On x86-64, each call has a second number with this bit set.
const X32_BIT: i64 = 0x4000_0000;

pub fn drop_privileges(method: Method, has_network: bool) -> io::Result<()> {
    // With this, not even root gets its powers back by starting a program.
    set_no_new_privs(true)?;
    let none = CapabilitySet::empty();
    set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;
    seccompiler::apply_filter(&filter(method, has_network).map_err(io::Error::other)?).map_err(io::Error::other)
}

fn filter(method: Method, has_network: bool) -> Result<BpfProgram, BackendError> {
    let argument =
        |at, test, value: i32| SeccompCondition::new(at, SeccompCmpArgLen::Dword, test, value.cast_unsigned().into());
    // The kernel's keyring holds the user's keys, and io_uring can open sockets unseen by this filter.
    let always = [libc::SYS_keyctl, libc::SYS_add_key, libc::SYS_request_key, libc::SYS_io_uring_setup];
    let mut refused: BTreeMap<i64, Vec<SeccompRule>> = always.into_iter().map(|call| (call, Vec::new())).collect();

    // Other families, such as a virtual machine's line to its host, belong to no namespace.
    let families: &[i32] = match method {
        Method::Namespaces => &[libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK, libc::AF_UNIX],
        _ if has_network => &[libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK],
        _ => &[],
    };
    let is_another =
        families.iter().map(|family| argument(0, SeccompCmpOp::Ne, *family)).collect::<Result<Vec<_>, _>>()?;
    refused
        .insert(libc::SYS_socket, if families.is_empty() { Vec::new() } else { vec![SeccompRule::new(is_another)?] });

    if method == Method::Landlock {
        // One end of a pair of datagram sockets can still send to any other socket. A raw one counts as such.
        let is_kind = |kind| SeccompRule::new(vec![argument(1, SeccompCmpOp::MaskedEq(0xf), kind)?]);
        refused.insert(libc::SYS_socketpair, vec![is_kind(libc::SOCK_DGRAM)?, is_kind(libc::SOCK_RAW)?]);
        // Before Linux 6.12, Landlock does not stop signals. The id -1 means all the user's processes.
        refused.insert(libc::SYS_kill, vec![SeccompRule::new(vec![argument(0, SeccompCmpOp::Eq, -1)?])?]);
    }
    if cfg!(target_arch = "x86_64") {
        let twins: Vec<_> = refused.keys().map(|call| (call | X32_BIT, Vec::new())).collect();
        refused.extend(twins);
    }
    let refusal = SeccompAction::Errno(libc::EPERM.cast_unsigned());
    SeccompFilter::new(refused, SeccompAction::Allow, refusal, std::env::consts::ARCH.try_into()?)?.try_into()
}
