//! The test certificate authority.

use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hopcheck_core::flow::delegation::workload::Svid;
use hopcheck_core::forge::svid;
use rcgen::{
    BasicConstraints, Certificate, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair, KeyUsagePurpose,
    SanType,
};
use rustls::ServerConfig;
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;
use tokio_rustls::TlsAcceptor;

use super::keystore::write_whole;
use crate::Error;

const LOOPBACK: [&str; 2] = ["127.0.0.1", "localhost"];

/// A CA that only our parties and the target trust.
pub(crate) struct Authority {
    issuer: rcgen::Issuer<'static, KeyPair>,
    certificate: Certificate,
}

/// The certificate that a TLS listener shows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Face {
    Honest,
    /// For the right names, from a CA that nobody was told to trust.
    Untrusted,
    /// From the right CA, for another name.
    Misnamed,
}

/// A TLS listener's settings for each [`Face`], in their order.
#[derive(Clone)]
pub(crate) struct Acceptors([TlsAcceptor; 3]);

impl Acceptors {
    pub(super) fn of(&self, face: Face) -> &TlsAcceptor {
        &self.0[face as usize]
    }

    /// The same, with HTTP/2 for a client that offers nothing else, as gRPC does.
    pub fn with_http2(&self) -> Self {
        Self(self.0.each_ref().map(|acceptor| {
            let mut config = ServerConfig::clone(acceptor.config());
            config.alpn_protocols = vec![b"http/1.1".to_vec(), b"h2".to_vec()];
            Arc::new(config).into()
        }))
    }
}

impl Authority {
    /// Clients know a CA by its name and key, so one that is made again from a kept key is the same CA.
    pub fn new(key: KeyPair) -> Result<Self, Error> {
        let mut parameters = CertificateParams::default();
        parameters.distinguished_name.push(DnType::CommonName, "hopcheck test CA");
        parameters.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        parameters.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        let certificate = parameters.self_signed(&key)?;
        Ok(Self { issuer: rcgen::Issuer::new(parameters, key), certificate })
    }

    pub(super) fn key(&self) -> &KeyPair {
        self.issuer.key()
    }

    pub fn certificate(&self) -> &CertificateDer<'static> {
        self.certificate.der()
    }

    /// Writes the CA's certificate into `folder`, and returns its path.
    pub fn publish(&self, folder: &Path) -> Result<PathBuf, Error> {
        let path = std::path::absolute(folder.join("ca.pem")).map_err(Error::file(folder))?;
        write_whole(folder, &self.certificate.pem())?
            .persist(&path)
            .map_err(|error| Error::file(&path)(error.error))?;
        Ok(path)
    }

    /// A server certificate for loopback and for `names`, with its key.
    pub fn certify(&self, names: &[String]) -> Result<(Certificate, KeyPair), Error> {
        self.certify_only([&LOOPBACK.map(str::to_owned), names].concat())
    }

    fn certify_only(&self, names: Vec<String>) -> Result<(Certificate, KeyPair), Error> {
        let mut parameters = CertificateParams::new(names)?;
        parameters.distinguished_name.push(DnType::CommonName, "hopcheck test server");
        parameters.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        parameters.use_authority_key_identifier_extension = true;
        let key = KeyPair::generate()?;
        Ok((parameters.signed_by(&key, &self.issuer)?, key))
    }

    /// The X.509-SVID of the workload `id`, with its key. It names loopback too, so that a server can show it.
    pub fn certify_workload(&self, id: &str, is_expired: bool) -> Result<(Certificate, KeyPair), Error> {
        let mut parameters = CertificateParams::new(LOOPBACK.map(str::to_owned))?;
        parameters.subject_alt_names.insert(0, SanType::URI(id.try_into()?));
        parameters
            .distinguished_name
            .push(DnType::CommonName, format!("hopcheck test {}", id.rsplit('/').next().unwrap_or(id)));
        parameters.is_ca = IsCa::ExplicitNoCa;
        parameters.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        parameters.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth, ExtendedKeyUsagePurpose::ClientAuth];
        parameters.use_authority_key_identifier_extension = true;
        if is_expired {
            parameters.not_after = rcgen::date_time_ymd(2020, 1, 1);
        }
        let key = KeyPair::generate()?;
        Ok((parameters.signed_by(&key, &self.issuer)?, key))
    }

    /// A calling workload's client certificate, with any `fault` that a certificate can have.
    pub fn caller_certificate(&self, fault: Option<Svid>) -> Result<Arc<CertifiedKey>, Error> {
        let foreign = fault.filter(|fault| fault.is_foreign()).map(|_| Self::new(KeyPair::generate()?)).transpose()?;
        let (id, is_expired) = (fault.map_or(svid::CALLER, Svid::id), fault == Some(Svid::Expired));
        foreign.as_ref().unwrap_or(self).client_certificate(id, is_expired)
    }

    /// The client certificate of the workload `id`.
    pub fn client_certificate(&self, id: &str, is_expired: bool) -> Result<Arc<CertifiedKey>, Error> {
        let (certificate, key) = self.certify_workload(id, is_expired)?;
        let key = PrivateKeyDer::Pkcs8(key.serialize_der().into());
        Ok(CertifiedKey::from_der(vec![certificate.into()], key, &default_provider())?.into())
    }

    pub fn acceptors(&self, name: Option<&str>, address: IpAddr) -> Result<Acceptors, Error> {
        let names = [name.map_or_else(|| address.to_string(), |name| name.trim_matches(['[', ']']).to_owned())];
        Ok(Acceptors([
            acceptor(self.certify(&names)?)?,
            acceptor(Self::new(KeyPair::generate()?)?.certify(&names)?)?,
            acceptor(self.certify_only(vec!["other.test".to_owned()])?)?,
        ]))
    }
}

fn acceptor((certificate, key): (Certificate, KeyPair)) -> Result<TlsAcceptor, Error> {
    let key = PrivateKeyDer::Pkcs8(key.serialize_der().into());
    let builder =
        ServerConfig::builder_with_provider(default_provider().into()).with_safe_default_protocol_versions()?;
    let config = builder.with_no_client_auth().with_single_cert(vec![certificate.into()], key)?;
    Ok(Arc::new(config).into())
}
