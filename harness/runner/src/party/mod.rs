//! Listeners, and the parties that a server may call: the issuer, the downstream API and the attacker's host.

mod attacker;
mod documents;
mod downstream;
mod exchange;
mod issuer;
mod keystore;
mod listener;
mod relay;
mod tls;
mod tripwire;
mod upstream;
mod witness;

use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hopcheck_core::Role;
use hopcheck_core::forge::{Forge, KeyRing};
use hopcheck_core::ledger::Ledger;
use hopcheck_core::target::{SvidKind, TargetFile};
use hopcheck_core::transcript::Party;
use rustls::sign::CertifiedKey;
use tokio::task::JoinSet;

pub(crate) use self::documents::Documents;
use self::downstream::Downstream;
pub(crate) use self::exchange::Terms;
pub(crate) use self::issuer::Issuer;
use self::keystore::Secrets;
pub(crate) use self::listener::{Listener, Peer, Reply, Site, redirect, reply, reply_as};
use self::relay::Relay;
pub(crate) use self::tls::{Acceptors, Authority, Face};
pub(crate) use self::tripwire::Tripwire;
pub(crate) use self::upstream::Proxy;
pub(crate) use self::witness::{Mark, Witness};
use crate::Error;
use crate::target::Port;

/// A target that outlives the run is configured once, so the addresses that it is told never change.
const FIXED_PORT: u16 = 8414;
/// The client that the target is registered as.
pub(crate) const CLIENT_ID: &str = "hopcheck-target";

/// The current time in Unix seconds.
pub(crate) fn now() -> i64 {
    let elapsed = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    i64::try_from(elapsed.as_secs()).unwrap_or(i64::MAX)
}

/// The running parties. Dropping this stops them.
pub(crate) struct Parties {
    pub issuer: Arc<Issuer>,
    pub authority: Authority,
    /// Where the target finds the certificate of `authority`.
    pub authority_file: PathBuf,
    pub witness: Arc<Witness>,
    /// The X.509-SVID of the workload that calls the target, if the target wants one.
    pub caller_certificate: Option<Arc<CertifiedKey>>,
    /// The hops of a chain, in order.
    pub stations: Vec<Station>,
    _tasks: JoinSet<()>,
}

/// Where one hop of a chain is.
pub(crate) struct Station {
    pub name: String,
    /// Its URL, at the relay.
    pub resource: String,
    pub client_id: String,
    /// Where the program itself listens.
    pub port: Port,
}

impl Parties {
    pub async fn start(file: &TargetFile, folder: &Path, scratch: &Path, ledger: &mut Ledger) -> Result<Self, Error> {
        let settings = &file.issuer;
        let is_consulted = file.role != Role::AuthServer;
        let is_lasting = file.url.is_some() && is_consulted;
        let home = match &settings.keys {
            Some(keys) => Some(folder.join(keys)),
            None => is_lasting.then(keystore::default_folder).transpose()?,
        };
        let Secrets { keys, authority, client_secret } =
            home.as_deref().map_or_else(Secrets::generate, Secrets::kept_in)?;
        let authority_file = authority.publish(home.as_deref().unwrap_or(scratch))?;
        ledger.record("client secret", &client_secret);
        ledger.record("client credentials", &STANDARD.encode(format!("{CLIENT_ID}:{client_secret}")));

        let address = settings.listen.unwrap_or((Ipv4Addr::LOCALHOST, if is_lasting { FIXED_PORT } else { 0 }).into());
        let is_called =
            is_lasting && address.port() != 0 && file.operations.values().any(|operation| operation.calls_downstream);
        let beside = |port| SocketAddr::new(address.ip(), port);
        let name = settings.host.as_deref();
        let tls = settings.tls.unwrap_or(file.tls).then(|| authority.acceptors(name, address.ip())).transpose()?;
        let bind = |address| Listener::bind(address, name, tls.clone());
        let issuer_listener = bind(address).await?;
        let downstream_listener = bind(beside(if is_called { address.port().wrapping_add(1) } else { 0 })).await?;
        let attacker_listener = bind(beside(0)).await?;

        let forge = Arc::new(Forge {
            issuer: issuer_listener.origin.clone(),
            keys,
            client_id: CLIENT_ID.to_owned(),
            client_secret,
            downstream: downstream_listener.origin.clone(),
            attacker: attacker_listener.origin.clone(),
            attacker_keys: KeyRing::untrusted(),
        });
        // The RSA key is made while the target is starting, and not when it is waiting for it.
        if is_consulted {
            let preparing = forge.clone();
            std::thread::spawn(move || preparing.keys.prepare());
        }

        let issuer = Arc::new(Issuer::new(forge.clone(), &file.token));
        let witness = Arc::new(Witness::default());
        let mut tasks = JoinSet::new();
        tasks.spawn(witness.clone().serve(issuer_listener, Party::Issuer, issuer.clone()));
        let downstream = Arc::new(Downstream { origin: forge.downstream.clone() });
        tasks.spawn(witness.clone().serve(downstream_listener, Party::Downstream, downstream));
        tasks.spawn(witness.clone().serve(attacker_listener, Party::Attacker, Arc::new(attacker::Host { forge })));

        let mut stations = Vec::new();
        for (name, hop) in &file.hops {
            let (listener, port) = (bind(beside(0)).await?, Port::reserve()?);
            let resource = format!("{}{}", listener.origin, hop.path.as_deref().unwrap_or("/mcp"));
            let relay = Relay::new(name, &listener.origin, port.address(), witness.clone());
            tasks.spawn(listener.serve(relay));
            stations.push(Station { name: name.clone(), resource, client_id: format!("{CLIENT_ID}-{name}"), port });
        }
        let wants_certificate = file.svid() == Some(SvidKind::X509);
        let caller_certificate = wants_certificate.then(|| authority.caller_certificate(None)).transpose()?;
        Ok(Self { issuer, authority, authority_file, witness, caller_certificate, stations, _tasks: tasks })
    }
}
