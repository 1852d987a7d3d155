//! Enters new user, network and mount namespaces, furnishes them, and gives up the right to change them.

use std::fmt::Display;
use std::fs;
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;

use hopcheck_core::Place;
use nix::sched::{CloneFlags, unshare};
use nix::sys::wait::waitpid;
use nix::unistd::{ForkResult, fork};
use rustix::io::Errno;
use rustix::process::{getegid, geteuid};
use rustix::thread::{CapabilitySet, CapabilitySets, remove_capability_from_bounding_set, set_capabilities};

use super::network::Network;
use super::{Sealed, names};

/// Words an error as a failure to do `what`.
pub(super) fn cannot<E: Display>(what: impl Display) -> impl FnOnce(E) -> String {
    move |error| format!("cannot {what}: {error}")
}

/// Seals this process in, or says why not.
pub(super) fn enter() -> Result<Sealed, String> {
    rehearse()?;
    seal()
}

/// Seals a copy of this process. There is no way back out of a namespace, and some systems grant one and then refuse
/// every change to it, which would leave the run without even loopback.
fn rehearse() -> Result<(), String> {
    const SUCCESS: &str = "sealed";
    if fs::read_dir("/proc/self/task").map_err(cannot("read /proc"))?.count() != 1 {
        return Err("the process already has several threads".to_owned());
    }
    let (mut reader, mut writer) = io::pipe().map_err(cannot("make a pipe"))?;
    // SAFETY: this is the only thread, so the child inherits no lock that another holds.
    #[expect(unsafe_code)]
    let side = unsafe { fork() }.map_err(cannot("fork"))?;
    let ForkResult::Parent { child } = side else {
        let _ = writer.write_all(seal().err().as_deref().unwrap_or(SUCCESS).as_bytes());
        std::process::exit(0);
    };
    drop(writer);
    let mut outcome = String::new();
    let _ = reader.read_to_string(&mut outcome);
    let _ = waitpid(child, None);
    match outcome.as_str() {
        SUCCESS => Ok(()),
        "" => Err("the system ended the process that tried to make a namespace".to_owned()),
        _ => Err(outcome),
    }
}

fn seal() -> Result<Sealed, String> {
    let outside = network_identity()?;
    let (user, group) = (geteuid().as_raw(), getegid().as_raw());
    unshare(CloneFlags::CLONE_NEWUSER | CloneFlags::CLONE_NEWNET | CloneFlags::CLONE_NEWNS)
        .map_err(|errno| cannot("make a namespace")(io::Error::from(errno)))?;
    // The kernel takes a group map from an ordinary user only once `setgroups` is denied.
    let maps = [
        ("setgroups", "deny".to_owned()),
        ("uid_map", format!("{user} {user} 1")),
        ("gid_map", format!("{group} {group} 1")),
    ];
    for (file, text) in maps {
        fs::write(format!("/proc/self/{file}"), text).map_err(cannot(format!("write the namespace's {file}")))?;
    }
    if network_identity()? == outside {
        return Err("the network namespace is not a new one".to_owned());
    }

    let network = Network::open().map_err(cannot("open a netlink socket"))?;
    network.raise_loopback().map_err(cannot("bring `lo` up"))?;
    network.verify_seal()?;
    let sealed = Sealed(());
    for &place in Place::ALL {
        network.assign(sealed.address(place)).map_err(cannot(format!("give `lo` a {place} address")))?;
    }
    names::install(sealed)?;
    drop_capabilities().map_err(cannot("give up capabilities"))?;
    Ok(sealed)
}

fn network_identity() -> Result<(u64, u64), String> {
    let namespace = fs::metadata("/proc/self/ns/net").map_err(cannot("identify the network namespace"))?;
    Ok((namespace.dev(), namespace.ino()))
}

/// A new user namespace grants every capability, and root gets back those of the bounding set in each program it runs.
fn drop_capabilities() -> Result<(), Errno> {
    for bit in 0..u64::BITS {
        match remove_capability_from_bounding_set(CapabilitySet::from_bits_retain(1 << bit)) {
            // Past the last one that this kernel has.
            Err(Errno::INVAL) => break,
            other => other?,
        }
    }
    let none = CapabilitySet::empty();
    set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })
}
