//! Accepts a target's connections on loopback, over TLS if the launch contract asks for it.

use std::{
    io,
    net::{Ipv4Addr, SocketAddr},
    sync::{Arc, OnceLock},
    time::Duration,
};

use axum::{
    Router,
    extract::connect_info::Connected,
    serve::{self, IncomingStream},
};
use rustls::{
    ServerConfig,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::{NoClientAuth, danger::ClientCertVerifier},
};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpStream},
    task::JoinSet,
    time::timeout,
};
use tokio_rustls::{TlsAcceptor, server::TlsStream};

use crate::{
    Error,
    bearer::Principal,
    client_certificate::KeyPossession,
    environment::{Identity, Listening},
    guard::{Guard, Guards},
};

const HANDSHAKE_LIMIT: Duration = Duration::from_secs(10);

/// Stands in for the other interfaces that a wildcard socket would open, while staying on this machine.
const OTHER_INTERFACE: Ipv4Addr = Ipv4Addr::new(127, 0, 0, 2);

/// What the requests on one connection share.
#[derive(Clone, Default)]
pub struct Connection {
    /// Set only by a target that lacks [`Guard::AccessCarryOver`].
    pub first_caller: Arc<OnceLock<Principal>>,
    /// The client's certificates, its own first. It holds that one's key, and nothing else has been checked.
    pub chain: Arc<[CertificateDer<'static>]>,
}

impl Connected<IncomingStream<'_, Listener>> for Connection {
    fn connect_info(stream: IncomingStream<'_, Listener>) -> Self {
        Self { chain: stream.io().client_chain().into(), ..Self::default() }
    }
}

/// Serves `router` until the process ends.
pub async fn serve(router: Router, listening: &Listening, guards: &Guards) -> Result<(), Error> {
    let tls = listening.identity.as_ref().map(acceptor).transpose()?;
    let service = router.into_make_service_with_connect_info::<Connection>();

    if guards.off(Guard::TransportLoopback)
        && let Ok(listener) = Listener::bind((OTHER_INTERFACE, listening.port).into(), tls.clone()).await
    {
        tokio::spawn(axum::serve(listener, service.clone()).into_future());
    }

    let address = SocketAddr::from((Ipv4Addr::LOCALHOST, listening.port));
    let failed = |cause| Error::Listen { address, cause };
    let listener = Listener::bind(address, tls).await.map_err(failed)?;
    axum::serve(listener, service).await.map_err(failed)
}

fn acceptor(identity: &Identity) -> Result<TlsAcceptor, Error> {
    let Identity { certificate_file, key_file, asks_for_client_certificate, offers_http2 } = identity;
    let chain = CertificateDer::pem_file_iter(certificate_file)
        .and_then(Iterator::collect)
        .map_err(|cause| Error::Pem { path: certificate_file.clone(), cause })?;
    let key = PrivateKeyDer::from_pem_file(key_file).map_err(|cause| Error::Pem { path: key_file.clone(), cause })?;
    let provider = rustls::crypto::aws_lc_rs::default_provider();
    let clients: Arc<dyn ClientCertVerifier> = if *asks_for_client_certificate {
        Arc::new(KeyPossession(provider.signature_verification_algorithms))
    } else {
        Arc::new(NoClientAuth)
    };
    let mut config = ServerConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()?
        .with_client_cert_verifier(clients)
        .with_single_cert(chain, key)?;
    config.alpn_protocols.extend(offers_http2.then(|| b"h2".to_vec()));
    Ok(Arc::new(config).into())
}

trait Socket: AsyncRead + AsyncWrite + Unpin + Send {
    fn client_chain(&self) -> &[CertificateDer<'static>] {
        &[]
    }
}

impl Socket for TcpStream {}

impl Socket for TlsStream<TcpStream> {
    fn client_chain(&self) -> &[CertificateDer<'static>] {
        self.get_ref().1.peer_certificates().unwrap_or_default()
    }
}

struct Listener {
    tcp: TcpListener,
    tls: Option<TlsAcceptor>,
    /// Each handshake is a task of its own, so that a silent peer holds up nobody else.
    handshakes: JoinSet<io::Result<(Box<dyn Socket>, SocketAddr)>>,
}

impl Listener {
    async fn bind(address: SocketAddr, tls: Option<TlsAcceptor>) -> io::Result<Self> {
        Ok(Self { tcp: TcpListener::bind(address).await?, tls, handshakes: JoinSet::new() })
    }
}

impl serve::Listener for Listener {
    type Io = Box<dyn Socket>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, SocketAddr) {
        loop {
            tokio::select! {
                (stream, peer) = serve::Listener::accept(&mut self.tcp) => {
                    // Without the option the connection is slower, but it works.
                    stream.set_nodelay(true).ok();
                    let Some(tls) = &self.tls else { return (Box::new(stream), peer) };
                    let handshake = timeout(HANDSHAKE_LIMIT, tls.accept(stream));
                    self.handshakes.spawn(async move { Ok((Box::new(handshake.await??) as Self::Io, peer)) });
                }
                Some(handshake) = self.handshakes.join_next() => {
                    if let Ok(Ok(connection)) = handshake {
                        return connection;
                    }
                }
            }
        }
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.tcp.local_addr()
    }
}
