//! Decides whether a trusted key signed a card (A2A 8.4.3), and if not, why not.

use std::fmt;

use serde_json::Value;

use super::canonical::{ROUNDED, rounded_member};
use super::jws::Signature;
use super::member::{brief, listed};
use super::public_key::Key;
use super::{Card, Generation, KeySet, Variant, canonical, items};

/// The signature that holds.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Verified {
    /// The key that it names.
    pub kid: String,
    /// Its algorithm.
    pub algorithm: &'static str,
}

/// Why no signature on a card holds. Of several signatures, the one that came nearest is described.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Rejection {
    /// It has none.
    Unsigned,
    /// The signature is not a JWS that may be accepted.
    Malformed {
        /// Its place in `signatures`.
        index: usize,
        /// What is wrong with it.
        problem: &'static str,
    },
    /// No key that was given has the signature's id and algorithm.
    NoTrustedKey {
        /// The id.
        kid: String,
        /// The algorithm.
        algorithm: String,
    },
    /// The key did not sign this card.
    BadSignature {
        /// The key's id.
        kid: String,
    },
    /// The key signed another payload than the specification's.
    Variant {
        /// Each variant that gives that payload.
        variants: Vec<Variant>,
        /// The members that anyone could have added or changed.
        unsigned: Vec<String>,
    },
    /// The key signed a rounded form of a number.
    Rounded {
        /// Where the number is.
        member: String,
    },
}

/// A signature, with a trusted key that it names.
struct Claim<'a> {
    signature: &'a Signature<'a>,
    kid: &'a str,
    key: &'a Key,
}

impl Card {
    /// Checks the card against the key set `jwks`, and no key that the card itself offers.
    pub fn verify(&self, jwks: &Value) -> Result<Verified, Rejection> {
        self.verify_with(&KeySet::new(jwks))
    }

    /// The same, for keys that serve many cards.
    pub fn verify_with(&self, keys: &KeySet) -> Result<Verified, Rejection> {
        let signatures: Vec<_> = items(&self.json["signatures"]).iter().map(Signature::read).collect();
        let claims: Vec<Claim<'_>> =
            signatures.iter().flatten().flat_map(|signature| claims(signature, keys)).collect();
        let Some(first) = claims.first() else { return Err(why_no_claim(&signatures)) };
        let holder = |payload: &str| claims.iter().find(|claim| claim.signature.holds(payload, claim.key));

        // Before 1.0 no canonical form was defined, so a signature over all that is written is as good.
        let verbatim = || (self.generation < Generation::V1_0).then(|| Variant::Verbatim.form(&self.json));
        if let Some(claim) = holder(&canonical(&self.json)).or_else(|| holder(&verbatim()?.payload)) {
            return match rounded_member(&self.json) {
                Some(member) => Err(Rejection::Rounded { member }),
                None => Ok(Verified { kid: claim.kid.to_owned(), algorithm: claim.key.algorithm }),
            };
        }

        let forms = Variant::ALL.map(|variant| (variant, variant.form(&self.json)));
        let Some((_, signed)) = forms.iter().find(|(_, form)| holder(&form.payload).is_some()) else {
            return Err(Rejection::BadSignature { kid: first.kid.to_owned() });
        };
        let variants = forms.iter().filter(|(_, form)| form.payload == signed.payload).map(|(variant, _)| *variant);
        let mut variants: Vec<Variant> = variants.collect();
        if variants.contains(&Variant::JavaScript) {
            variants.retain(|variant| *variant != Variant::JavaScriptTyped);
        }
        Err(Rejection::Variant { variants, unsigned: signed.unsigned.clone() })
    }
}

fn claims<'a>(signature: &'a Signature<'a>, keys: &'a KeySet) -> impl Iterator<Item = Claim<'a>> {
    let named = signature.header["kid"].as_str().into_iter();
    let claims = named.flat_map(move |kid| keys.named(kid).map(move |key| Claim { signature, kid, key }));
    claims.filter(|claim| claim.signature.header["alg"] == claim.key.algorithm)
}

fn why_no_claim(signatures: &[Result<Signature<'_>, &'static str>]) -> Rejection {
    let stranger = signatures.iter().flatten().find_map(|Signature { header, .. }| {
        let [kid, algorithm] = [header["kid"].as_str()?, header["alg"].as_str()?].map(str::to_owned);
        Some(Rejection::NoTrustedKey { kid, algorithm })
    });
    stranger.unwrap_or(match signatures.first() {
        None => Rejection::Unsigned,
        Some(Ok(_)) => Rejection::Malformed { index: 0, problem: "has no `kid` in its protected header" },
        Some(Err(problem)) => Rejection::Malformed { index: 0, problem },
    })
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unsigned => f.write_str("the card is not signed"),
            Self::Malformed { index, problem } => write!(f, "`signatures[{index}]` {problem}"),
            Self::NoTrustedKey { kid, algorithm } => {
                write!(f, "the signature is by `{}` with {}, which is no trusted key", brief(kid), brief(algorithm))
            }
            Self::BadSignature { kid } => {
                write!(f, "the signature does not fit: the card was changed, or `{}` did not sign it", brief(kid))
            }
            Self::Variant { variants, unsigned } => {
                let variants: Vec<String> = variants.iter().map(Variant::to_string).collect();
                write!(f, "the signature holds only over {}, not that of A2A 8.4.1", variants.join(" or "))?;
                if unsigned.is_empty() { Ok(()) } else { write!(f, "; left unsigned: {}", listed(unsigned)) }
            }
            Self::Rounded { member } => {
                write!(f, "`{member}` {ROUNDED}")
            }
        }
    }
}
