//! The authorities whose client certificates a target believes.

use std::path::Path;

use rustls::pki_types::{CertificateDer, TrustAnchor, UnixTime, pem::PemObject};
use webpki::{ALL_VERIFICATION_ALGS, EndEntityCert, KeyUsage};

use crate::Error;

pub struct Roots(Vec<TrustAnchor<'static>>);

impl Roots {
    pub fn read(path: &Path) -> Result<Self, Error> {
        let root = |certificate: Result<CertificateDer<'_>, _>| {
            let certificate = certificate.map_err(Error::bundle(path))?;
            Ok(webpki::anchor_from_trusted_cert(&certificate).map_err(Error::bundle(path))?.to_owned())
        };
        CertificateDer::pem_file_iter(path).map_err(Error::bundle(path))?.map(root).collect::<Result<_, _>>().map(Self)
    }

    /// Whether `chain` leads from a client's certificate, valid now, to one of the roots.
    pub fn vouch_for(&self, chain: &[CertificateDer<'_>]) -> bool {
        let Some((leaf, intermediates)) = chain.split_first() else { return false };
        let (time, usage) = (UnixTime::now(), KeyUsage::client_auth());
        EndEntityCert::try_from(leaf).is_ok_and(|leaf| {
            leaf.verify_for_usage(ALL_VERIFICATION_ALGS, &self.0, intermediates, time, usage, None, None).is_ok()
        })
    }
}
