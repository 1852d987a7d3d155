//! Changes to how a token is written down, before or after it is signed.

use serde_json::{Map, Value, json};

use super::draft::{Signer, compact};
use super::{Draft, Tamper, Unfit};
use crate::source::keywords;

keywords! {
    /// How the JSON of a correctly signed token is laid out. All but UTF-16 are legal.
    pub enum Spelling {
        /// With indentation and newlines.
        Spaced = "spaced",
        /// With its members in reverse order.
        Reordered = "reordered",
        /// With escaped slashes, as PHP writes them.
        Escaped = "escaped",
        /// With further claims, some of them nested.
        ExtraClaims = "extra-claims",
        /// With a further header that is not critical.
        ExtraHeader = "extra-header",
        /// With a claim outside ASCII.
        NonAscii = "non-ascii",
        /// With enough group names to make it about 4 KB.
        Large = "large",
        /// With its claims in UTF-16.
        Utf16 = "utf-16",
    }
}

impl Spelling {
    pub(super) fn write(self, claims: &Map<String, Value>) -> String {
        match self {
            Self::Spaced => format!("{:#}", json!(claims)),
            Self::Reordered => Value::Object(claims.clone().into_iter().rev().collect()).to_string(),
            Self::Escaped => json!(claims).to_string().replace('/', "\\/"),
            _ => json!(claims).to_string(),
        }
    }
}

impl Tamper for Spelling {
    fn apply(&self, draft: &mut Draft<'_>) -> Result<String, Unfit> {
        const CLAIM: &str = "https://hopcheck.test/profile";
        draft.spelling = Some(*self);
        let (added, description) = match self {
            Self::Spaced => (None, "a valid token with indented JSON"),
            Self::Reordered => (None, "a valid token with its claims in reverse order"),
            Self::Escaped => (None, "a valid token with escaped slashes"),
            Self::ExtraClaims => {
                (Some(json!({"aud": "nested", "tags": [1.5, null, true]})), "a valid token with further claims")
            }
            Self::ExtraHeader => {
                draft.parameter("env", Some(json!("test")));
                (None, "a valid token with a further header")
            }
            Self::NonAscii => (Some(json!("Zoë 山田 🙂")), "a valid token with a claim outside ASCII"),
            Self::Large => ((0..160).map(|n| Some(format!("group-{n:05}"))).collect(), "a valid token of about 4 KB"),
            Self::Utf16 => (None, "a token whose claims are in UTF-16"),
        };
        draft.claim(CLAIM, added);
        Ok(description.to_owned())
    }

    fn is_issuable(&self) -> bool {
        *self != Self::Utf16
    }
}

keywords! {
    /// What is wrong with the signature.
    pub enum Signature {
        /// The attacker's key made it, under the issuer's `kid`.
        AttackerKey = "attacker-key",
        /// One bit of it is wrong.
        FlippedBit = "flipped-bit",
        /// Only its first half is there.
        Truncated = "truncated",
        /// It has no bytes.
        Empty = "empty",
        /// Its bytes are all zero.
        Zeroes = "zeroes",
        /// The claims were changed after it was made.
        ClaimsEdited = "claims-edited",
        /// The header was changed after it was made.
        HeaderEdited = "header-edited",
    }
}

impl Tamper for Signature {
    fn apply(&self, draft: &mut Draft<'_>) -> Result<String, Unfit> {
        draft.damage = Some(Damage::Signature(*self));
        let description = match self {
            Self::AttackerKey => {
                draft.signer = Signer::Attacker(draft.grant.algorithm);
                "a token that the attacker signed under the issuer's kid"
            }
            Self::FlippedBit => "a token with one wrong bit in its signature",
            Self::Truncated => "a token with half of its signature",
            Self::Empty => "a token with an empty signature",
            Self::Zeroes => "a token whose signature is all zeroes",
            Self::ClaimsEdited => "a token whose claims were changed after signing",
            Self::HeaderEdited => "a token whose header was changed after signing",
        };
        Ok(description.to_owned())
    }
}

keywords! {
    /// How a token fails to be a JWT.
    pub enum Malformed {
        /// It is a random string that nobody issued.
        Random = "random",
        /// Its signature is missing, and so is the dot before it.
        TwoSegments = "two-segments",
        /// Its segments are not Base64.
        NotBase64 = "not-base64",
        /// Its header is not JSON.
        HeaderNotJson = "header-not-json",
        /// Its header is `null`.
        HeaderNotObject = "header-not-object",
        /// Its claims are an array.
        ClaimsNotObject = "claims-not-object",
        /// Its header is 1,500 arrays deep.
        DeeplyNested = "deeply-nested",
    }
}

impl Tamper for Malformed {
    fn apply(&self, draft: &mut Draft<'_>) -> Result<String, Unfit> {
        draft.damage = Some(Damage::Malformed(*self));
        draft.signer = Signer::Hmac(crate::ledger::unique().into_bytes());
        let description = match self {
            Self::Random => "a token that nobody issued",
            Self::TwoSegments => "a token of only two segments",
            Self::NotBase64 => "a token whose segments are not Base64",
            Self::HeaderNotJson => "a token whose header is not JSON",
            Self::HeaderNotObject => "a token whose header is null",
            Self::ClaimsNotObject => "a token whose claims are an array",
            Self::DeeplyNested => "a token whose header is 1,500 arrays deep",
        };
        Ok(description.to_owned())
    }

    fn suits_opaque(&self) -> bool {
        *self == Self::Random
    }
}

/// What happens to a token after it is signed.
#[derive(Debug, Clone, Copy)]
pub(super) enum Damage {
    Signature(Signature),
    Malformed(Malformed),
}

impl Damage {
    pub(super) fn inflict(self, [mut header, mut claims, mut signature]: [Vec<u8>; 3]) -> String {
        let edited = |object: &[u8]| [br#"{"edited":true,"#, object.get(1..).unwrap_or_default()].concat();
        match self {
            Self::Signature(Signature::AttackerKey) => {}
            Self::Signature(Signature::FlippedBit) => signature.iter_mut().skip(16).take(1).for_each(|byte| *byte ^= 1),
            Self::Signature(Signature::Truncated) => signature.truncate(signature.len() / 2),
            Self::Signature(Signature::Empty) => signature.clear(),
            Self::Signature(Signature::Zeroes) => signature.fill(0),
            Self::Signature(Signature::ClaimsEdited) => claims = edited(&claims),
            Self::Signature(Signature::HeaderEdited) => header = edited(&header),
            Self::Malformed(Malformed::Random) => return crate::ledger::unique(),
            Self::Malformed(Malformed::TwoSegments) => return compact(&[header, claims]),
            Self::Malformed(Malformed::NotBase64) => return "~.~~.~~~".to_owned(),
            Self::Malformed(Malformed::HeaderNotJson) => header = b"{\"alg\":".to_vec(),
            Self::Malformed(Malformed::HeaderNotObject) => header = b"null".to_vec(),
            Self::Malformed(Malformed::ClaimsNotObject) => claims = [b"[", &claims[..], b"]"].concat(),
            Self::Malformed(Malformed::DeeplyNested) => header = [[b'['; 1500], [b']'; 1500]].concat(),
        }
        compact(&[header, claims, signature])
    }
}
