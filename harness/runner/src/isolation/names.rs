//! Gives the sealed network its names, and makes every other lookup fail at once. Only our mount namespace sees it.

use std::fs;
use std::path::Path;

use hopcheck_core::Place;
use rustix::mount::{MountFlags, MountPropagationFlags, UnmountFlags, mount, mount_bind, mount_change, unmount};

use super::Sealed;
use super::namespace::cannot;

/// Where the host's resolvers have their sockets. A socket with a path is reached from any network namespace.
/// systemd-resolved and Avahi answer on the system bus too.
const RESOLVERS: [&str; 6] =
    ["/run/nscd", "/var/run/nscd", "/run/systemd/resolve", "/run/avahi-daemon", "/run/dbus", "/var/run/dbus"];

/// For resolvers that speak DNS themselves. Nothing listens there, so the kernel refuses each query at once.
const NO_DNS: &str = "nameserver 127.0.0.1\noptions timeout:1 attempts:1\n";

pub(super) fn install(sealed: Sealed) -> Result<(), String> {
    mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)
        .map_err(cannot("make the mounts private"))?;
    for folder in RESOLVERS.iter().map(Path::new).filter(|folder| folder.is_dir()) {
        cover(folder)?;
    }

    // The files live in memory and only as long as their mounts, so no ending leaves any behind.
    let folder = crate::scratch().map_err(cannot("make a folder"))?;
    cover(folder.path())?;
    let replaced = replace_files(sealed, folder.path());
    unmount(folder.path(), UnmountFlags::DETACH).map_err(cannot("unmount a folder"))?;
    replaced
}

/// Puts an empty file system over `folder`.
fn cover(folder: &Path) -> Result<(), String> {
    mount("tmpfs", folder, "tmpfs", MountFlags::empty(), c"mode=755")
        .map_err(cannot(format!("mount over {}", folder.display())))
}

fn replace_files(sealed: Sealed, folder: &Path) -> Result<(), String> {
    let replace = |name: &str, text: &str| {
        let ours = folder.join(name);
        fs::write(&ours, text).map_err(cannot(format!("write a private {name}")))?;
        mount_bind(&ours, Path::new("/etc").join(name)).map_err(cannot(format!("mount over /etc/{name}")))
    };
    replace("hosts", &hosts(sealed))?;
    // Without either file, the C library's defaults are the hosts file and then DNS on loopback.
    if Path::new("/etc/resolv.conf").exists() {
        replace("resolv.conf", NO_DNS)?;
    }
    if let Ok(switch) = fs::read_to_string("/etc/nsswitch.conf") {
        let others = switch.lines().filter(|line| !line.trim_start().starts_with("hosts"));
        replace("nsswitch.conf", &Vec::from_iter(others.chain(["hosts: files\n"])).join("\n"))?;
    }
    Ok(())
}

fn hosts(sealed: Sealed) -> String {
    // Some runtimes look up the machine's own name when they start.
    let machine = fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default();
    let places = Place::ALL.iter().map(|&place| format!("{} {}\n", sealed.address(place), sealed.name(place)));
    format!("127.0.0.1 localhost {}\n::1 localhost\n{}", machine.trim(), String::from_iter(places))
}
