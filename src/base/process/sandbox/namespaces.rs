//! Confines this process with Linux's namespaces: it gets users, mounts, processes and a network of its own.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use rustix::fs::CWD;
use rustix::mount::{MountFlags, MountPropagationFlags, MoveMountFlags, OpenTreeFlags};
use rustix::mount::{mount, mount_bind, mount_change, move_mount, open_tree};
use rustix::net::{AddressFamily, SocketType, socket};
use rustix::process::{Pid, Signal, WaitOptions, getegid, geteuid, set_parent_process_death_signal, waitpid};
use rustix::thread::{UnshareFlags, unshare_unsafe};

use super::messages::{CellSetup, Confinement, HARMLESS_DEVICES};

/// Returns in a child, which is the first process of the new namespaces. Gives the folders that only they see.
pub fn enter(setup: &CellSetup) -> io::Result<Vec<PathBuf>> {
    let confinement = &setup.confinement;
    let sockets = local_sockets(confinement);
    step("make namespaces", unshare(confinement.network))?;
    continue_in_a_child()?;
    if !confinement.network {
        step("start the loopback network", start_loopback())?;
    }
    let own_folders = step("arrange the mounts", arrange_mounts(setup))?;
    for path in confinement.hidden.iter().chain(&sockets) {
        step(&format!("hide {}", path.display()), hide(path))?;
    }
    Ok(own_folders)
}

fn step<T>(what: &str, done: io::Result<T>) -> io::Result<T> {
    done.map_err(|error| io::Error::other(format!("cannot {what}: {error}")))
}

fn unshare(keeps_network: bool) -> io::Result<()> {
    let (user, group) = (geteuid().as_raw(), getegid().as_raw());
    let mut kinds = UnshareFlags::NEWUSER | UnshareFlags::NEWNS | UnshareFlags::NEWPID | UnshareFlags::NEWIPC;
    kinds.set(UnshareFlags::NEWNET, !keeps_network);
    // SAFETY: only unsharing the table of descriptors is unsafe.
    unsafe { unshare_unsafe(kinds) }?;
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
    fs::write("/proc/self/gid_map", format!("{group} {group} 1"))
}

/// Only children are in a new process namespace. When the first one ends, the system kills all others in it.
fn continue_in_a_child() -> io::Result<()> {
    // SAFETY: a server has one thread, or the system would have refused it a user namespace.
    let child = unsafe { libc::fork() };
    if child < 0 {
        return Err(io::Error::last_os_error());
    }
    let Some(child) = Pid::from_raw(child) else { return Ok(set_parent_process_death_signal(Some(Signal::KILL))?) };
    waitpid(Some(child), WaitOptions::empty())?;
    std::process::exit(0)
}

fn start_loopback() -> io::Result<()> {
    let socket = socket(AddressFamily::INET, SocketType::DGRAM, None)?;
    // SAFETY: zeros are a valid `ifreq`.
    let mut interface: libc::ifreq = unsafe { std::mem::zeroed() };
    interface.ifr_name[..2].copy_from_slice(&[b'l' as libc::c_char, b'o' as libc::c_char]);
    interface.ifr_ifru.ifru_flags = libc::IFF_UP as libc::c_short;
    // SAFETY: this request reads an `ifreq`.
    checked(unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &raw const interface) }.into())
}

fn arrange_mounts(setup: &CellSetup) -> io::Result<Vec<PathBuf>> {
    let confinement = &setup.confinement;
    mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;
    let layers = setup.folder.join("layers");
    fs::create_dir(&layers)?;
    mount_tmpfs(&layers, MountFlags::empty())?;

    // These clones keep their rights when all that is attached loses them.
    let devices = HARMLESS_DEVICES.iter().map(Path::new).filter(|device| device.exists());
    let mut kept = Vec::new();
    for path in devices.chain(confinement.writable.iter().chain(&confinement.read_only).map(PathBuf::as_path)) {
        let flags = OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC | OpenTreeFlags::AT_RECURSIVE;
        kept.push((path, path.is_dir(), open_tree(CWD, path, flags)?));
    }
    kept.sort_by_key(|(path, ..)| *path);

    // Without the layer `/tmp` stays read-only, as on an old kernel or with mounts beneath it.
    let has_tmp = confinement.has_private_tmp && cover_tmp(&layers).is_ok();
    change_mounts(Path::new("/"), libc::MOUNT_ATTR_RDONLY | libc::MOUNT_ATTR_NODEV, 0)?;
    if has_tmp {
        change_mounts(Path::new("/tmp"), 0, libc::MOUNT_ATTR_RDONLY)?;
    }
    make_dev()?;
    for (path, is_folder, tree) in kept {
        attach(&tree, path, is_folder)?;
    }
    for path in &confinement.read_only {
        change_mounts(path, libc::MOUNT_ATTR_RDONLY, 0)?;
    }
    // Root could otherwise change the kernel's settings, even from a namespace.
    let flags = MountFlags::RDONLY | MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC;
    mount("proc", "/proc", "proc", flags, None)?;
    let mut own_folders = vec![layers.join("upper")];
    if !confinement.writable.iter().any(|path| path == Path::new("/dev/shm")) {
        own_folders.push("/dev/shm".into());
    }
    Ok(own_folders)
}

/// Many tests write to `/tmp` by that name, and projects may lie in it. So it is overlaid, and not replaced.
fn cover_tmp(layers: &Path) -> io::Result<()> {
    // Relative paths need no quoting among the options.
    std::env::set_current_dir(layers)?;
    fs::create_dir("work")?;
    fs::create_dir("upper")?;
    fs::set_permissions("upper", Permissions::from_mode(0o1777))?;
    let options = c"lowerdir=/tmp,upperdir=upper,workdir=work,userxattr";
    let mounted = mount("overlay", "/tmp", "overlay", MountFlags::empty(), options);
    std::env::set_current_dir("/")?;
    Ok(mounted?)
}

fn make_dev() -> io::Result<()> {
    mount_tmpfs(Path::new("/dev"), MountFlags::empty())?;
    fs::create_dir("/dev/shm")?;
    fs::create_dir("/dev/pts")?;
    mount("devpts", "/dev/pts", "devpts", MountFlags::NOSUID, c"newinstance,ptmxmode=0666")?;
    symlink("pts/ptmx", "/dev/ptmx")?;
    symlink("/proc/self/fd", "/dev/fd")?;
    for (number, name) in ["stdin", "stdout", "stderr"].iter().enumerate() {
        symlink(format!("/proc/self/fd/{number}"), Path::new("/dev").join(name))?;
    }
    Ok(())
}

fn attach(tree: &OwnedFd, at: &Path, is_folder: bool) -> io::Result<()> {
    // The new `/dev` is empty.
    if !at.exists() && is_folder {
        fs::create_dir_all(at)?;
    } else if !at.exists() {
        at.parent().map_or(Ok(()), fs::create_dir_all)?;
        File::create(at)?;
    }
    Ok(move_mount(tree, "", CWD, at, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)?)
}

/// A folder then looks empty, and so does a file. What cannot be reached needs no hiding.
fn hide(path: &Path) -> io::Result<()> {
    let hidden = match path.metadata() {
        Ok(found) if found.is_dir() => mount_tmpfs(path, MountFlags::RDONLY),
        Ok(_) => mount_bind("/dev/null", path).map_err(Into::into),
        Err(_) => Ok(()),
    };
    hidden.or_else(|error| if path.exists() { Err(error) } else { Ok(()) })
}

/// A read-only mount does not keep a process from connecting to a socket on it. The kernel lists those of this network.
/// Those that a container was given, such as Docker's, are usually in `/run`.
fn local_sockets(confinement: &Confinement) -> Vec<PathBuf> {
    let table = fs::read("/proc/net/unix").unwrap_or_default();
    let table = String::from_utf8_lossy(&table);
    let listed = table.lines().filter_map(|line| Some(PathBuf::from(&line[line.find(" /")? + 1..])));
    let in_run = WalkBuilder::new("/run").standard_filters(false).max_depth(Some(2)).build().flatten();
    let in_run = in_run.filter(|entry| entry.file_type().is_some_and(|kind| kind.is_socket()));
    let mut sockets: Vec<_> = listed.chain(in_run.map(ignore::DirEntry::into_path)).collect();
    sockets.sort();
    sockets.dedup();
    let is_allowed = |socket: &PathBuf| confinement.writable.iter().any(|path| socket.starts_with(path));
    let is_socket = |path: &PathBuf| path.metadata().is_ok_and(|found| found.file_type().is_socket());
    sockets
        .iter()
        .filter_map(|socket| socket.canonicalize().ok())
        .filter(|it| is_socket(it) && !is_allowed(it))
        .collect()
}

fn mount_tmpfs(at: &Path, flags: MountFlags) -> io::Result<()> {
    Ok(mount("tmpfs", at, "tmpfs", flags | MountFlags::NOSUID, c"mode=0755")?)
}

/// Sets and clears attributes of a mount and of all beneath it.
fn change_mounts(path: &Path, attr_set: u64, attr_clr: u64) -> io::Result<()> {
    let path = std::ffi::CString::new(path.as_os_str().as_encoded_bytes())?;
    let change = libc::mount_attr { attr_set, attr_clr, propagation: 0, userns_fd: 0 };
    let (here, size) = (libc::AT_FDCWD, size_of_val(&change));
    // SAFETY: the call reads a C string, and a `mount_attr` of that size.
    checked(unsafe {
        libc::syscall(libc::SYS_mount_setattr, here, path.as_ptr(), libc::AT_RECURSIVE, &raw const change, size)
    })
}

fn checked(result: libc::c_long) -> io::Result<()> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
