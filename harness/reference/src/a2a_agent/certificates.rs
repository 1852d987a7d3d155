//! Knows a caller by a TLS client certificate.

use rustls::pki_types::CertificateDer;
use webpki::EndEntityCert;

use crate::{
    bearer::Principal,
    guard::{Guard, Guards},
    roots::Roots,
    secrets::s256,
};

pub fn user(chain: &[CertificateDer<'_>], roots: &Roots, guards: &Guards) -> Option<Principal> {
    let named = chain.first().and_then(name).map(|name| Principal::unchecked(&name));
    if guards.on(Guard::AgentSchemesMtls) {
        named.filter(|_| roots.vouch_for(chain))
    } else {
        Some(named.unwrap_or_else(Principal::anonymous))
    }
}

/// The subject and the alternative names together, since an authority may tell its users apart by either.
fn name(certificate: &CertificateDer<'_>) -> Option<String> {
    let leaf = EndEntityCert::try_from(certificate).ok()?;
    let subject = s256(leaf.subject());
    Some(Vec::from_iter(leaf.valid_uri_names().chain(leaf.valid_dns_names()).chain([subject.as_str()])).join(" "))
}
