//! An access token on its way to being signed.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::{Map, Value, json};

use super::text::{Damage, Signature, Spelling};
use super::{Algorithm, Forge};
use crate::source::keywords;
use crate::wire::jws::Jws;

const LIFETIME: i64 = 3600;
/// Tokens are backdated, so that a target whose clock is a little behind still accepts them.
const BACKDATING: i64 = 60;

keywords! {
    /// How a token lists its scopes.
    #[derive(Default)]
    pub enum ScopeFormat {
        /// One string, with spaces between the scopes.
        #[default]
        String = "string",
        /// A JSON array.
        Array = "array",
    }
}

/// What an honest issuer puts in an access token.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Grant {
    /// The resource that it is for.
    pub audience: String,
    /// What it allows. With `None`, the claim is left out.
    pub scopes: Option<Vec<String>>,
    /// The claim that holds the scopes.
    pub scope_claim: String,
    /// How that claim is written.
    pub scope_format: ScopeFormat,
    /// `sub`, `client_id`, and whatever else the target file adds.
    pub identity: Map<String, Value>,
    /// What it is signed with.
    pub algorithm: Algorithm,
    /// Its `typ` header.
    pub media_type: &'static str,
}

impl Grant {
    /// One that says nothing, for a token that is not made from it.
    pub fn bare(algorithm: Algorithm) -> Self {
        Self {
            audience: String::new(),
            scopes: None,
            scope_claim: "scope".to_owned(),
            scope_format: ScopeFormat::String,
            identity: Map::new(),
            algorithm,
            media_type: "at+jwt",
        }
    }
}

/// Why a change cannot be made to this token.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Unfit(pub &'static str);

/// One change to a token.
pub trait Tamper {
    /// Makes the change, and describes the token that results, such as `a token whose aud is …`.
    fn apply(&self, draft: &mut Draft<'_>) -> Result<String, Unfit>;

    /// Whether an honest issuer could have issued the result, and so calls it active on introspection.
    fn is_issuable(&self) -> bool {
        false
    }

    /// Whether the change also means something for a token that has no visible structure.
    fn suits_opaque(&self) -> bool {
        false
    }
}

#[derive(Debug, Clone)]
pub(super) enum Signer {
    Issuer(Algorithm),
    Attacker(Algorithm),
    Hmac(Vec<u8>),
    /// The signature that the target gave the token.
    Kept(Vec<u8>),
    Nobody,
}

/// An unsigned token.
#[derive(Debug, Clone)]
pub struct Draft<'a> {
    pub(super) forge: &'a Forge,
    pub(super) grant: Grant,
    pub(super) now: i64,
    pub(super) header: Map<String, Value>,
    pub(super) claims: Map<String, Value>,
    pub(super) signer: Signer,
    /// A claim to write a second time, after all the others.
    pub(super) repeated: Option<(&'static str, Value)>,
    pub(super) spelling: Option<Spelling>,
    pub(super) damage: Option<Damage>,
}

/// A finished token.
#[derive(Debug, Clone)]
pub struct Token {
    /// What a caller sends.
    pub text: String,
    /// What it says.
    pub claims: Map<String, Value>,
}

impl Token {
    /// Its `jti`, which also appears in any URL that it names.
    pub fn id(&self) -> &str {
        self.claims.get("jti").and_then(Value::as_str).unwrap_or_default()
    }

    /// The part that cannot be guessed: a JWT's signature, or all of an opaque token.
    pub fn secret(&self) -> &str {
        self.text.rsplit('.').next().unwrap_or_default()
    }

    /// This very token after `damage`, or `None` if it is not a JWT.
    pub fn damaged(&self, damage: Signature) -> Option<Self> {
        let segments: Option<Vec<_>> =
            self.text.split('.').map(|segment| URL_SAFE_NO_PAD.decode(segment).ok()).collect();
        let text = Damage::Signature(damage).inflict(segments?.try_into().ok()?);
        Some(Self { text, claims: self.claims.clone() })
    }
}

impl Forge {
    /// A valid token for `grant`, with the id `jti`, issued at `now` in Unix seconds.
    pub fn draft(&self, grant: &Grant, jti: &str, now: i64) -> Draft<'_> {
        let kid = self.keys.jwk(grant.algorithm)["kid"].take();
        let header = [("alg", json!(grant.algorithm)), ("typ", json!(grant.media_type)), ("kid", kid)];
        let claims = [
            ("iss", json!(self.issuer)),
            ("aud", json!(grant.audience)),
            ("iat", json!(now - BACKDATING)),
            ("exp", json!(now - BACKDATING + LIFETIME)),
            ("jti", json!(jti)),
        ];
        let scopes = grant.scopes.as_ref().map(|scopes| match grant.scope_format {
            ScopeFormat::String => (grant.scope_claim.clone(), json!(scopes.join(" "))),
            ScopeFormat::Array => (grant.scope_claim.clone(), json!(scopes)),
        });
        let named = |(name, value): (&str, Value)| (name.to_owned(), value);
        Draft {
            forge: self,
            grant: grant.clone(),
            now,
            header: header.into_iter().map(named).collect(),
            claims: claims.into_iter().map(named).chain(grant.identity.clone()).chain(scopes).collect(),
            signer: Signer::Issuer(grant.algorithm),
            repeated: None,
            spelling: None,
            damage: None,
        }
    }

    /// A JWT that the target has issued, open to the changes that need no key of the target's.
    pub fn redraft(&self, token: &str) -> Option<Draft<'_>> {
        let Jws { header: Value::Object(header), claims: Value::Object(claims), .. } = Jws::parse(token)? else {
            return None;
        };
        let algorithm = header.get("alg").and_then(|alg| alg.as_str()?.parse().ok()).unwrap_or(Algorithm::Es256);
        Some(Draft {
            forge: self,
            grant: Grant::bare(algorithm),
            now: claims.get("iat").and_then(Value::as_i64).unwrap_or_default(),
            header,
            claims,
            signer: Signer::Kept(URL_SAFE_NO_PAD.decode(token.rsplit('.').next()?).ok()?),
            repeated: None,
            spelling: None,
            damage: None,
        })
    }
}

impl Draft<'_> {
    /// Sets a claim, or with `None` removes it, and describes the token that results.
    pub fn claim(&mut self, name: &str, value: Option<Value>) -> String {
        edit(&mut self.claims, name, value)
    }

    /// The same for a header.
    pub(super) fn parameter(&mut self, name: &str, value: Option<Value>) -> String {
        edit(&mut self.header, name, value)
    }

    /// Moves the token's whole life, so that it ends at `exp`.
    pub fn expire_at(&mut self, exp: i64) {
        self.claim("iat", Some((exp - LIFETIME).max(0).into()));
        self.claim("exp", Some(exp.into()));
    }

    /// Has the token last from `now` for so many `seconds`.
    pub fn last(&mut self, seconds: i64) {
        self.claim("iat", Some(self.now.into()));
        self.claim("exp", Some((self.now + seconds).into()));
    }

    /// The token as a signed JWT.
    pub fn seal(mut self) -> Token {
        if let Signer::Attacker(algorithm) = self.signer {
            self.parameter("alg", Some(json!(algorithm)));
        }
        let mut claims =
            self.spelling.map_or_else(|| json!(self.claims).to_string(), |style| style.write(&self.claims));
        if let Some((name, value)) = &self.repeated {
            claims.pop();
            claims.push_str(&format!(",\"{name}\":{value}}}"));
        }
        let claims = match self.spelling {
            Some(Spelling::Utf16) => claims.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            _ => claims.into_bytes(),
        };
        let mut segments = [json!(self.header).to_string().into_bytes(), claims, Vec::new()];
        let message = compact(&segments[..2]);
        segments[2] = match &self.signer {
            Signer::Issuer(algorithm) => self.forge.keys.sign(*algorithm, message.as_bytes()),
            Signer::Attacker(algorithm) => self.forge.attacker_keys.sign(*algorithm, message.as_bytes()),
            Signer::Hmac(key) => super::hs256(key, message.as_bytes()),
            Signer::Kept(signature) => signature.clone(),
            Signer::Nobody => Vec::new(),
        };
        let text = match self.damage {
            Some(damage) => damage.inflict(segments),
            None => compact(&segments),
        };
        Token { text, claims: self.claims }
    }

    /// The token as a random string, whose claims only introspection reveals.
    pub fn seal_opaque(self) -> Token {
        Token { text: crate::ledger::unique(), claims: self.claims }
    }
}

fn edit(members: &mut Map<String, Value>, name: &str, value: Option<Value>) -> String {
    let Some(value) = value else {
        members.shift_remove(name);
        return format!("a token with no {name}");
    };
    let description = format!("a token whose {name} is {value}");
    members.insert(name.to_owned(), value);
    description
}

/// The compact serialisation of a JWS.
pub(super) fn compact(segments: &[Vec<u8>]) -> String {
    segments.iter().map(|segment| URL_SAFE_NO_PAD.encode(segment)).collect::<Vec<_>>().join(".")
}
