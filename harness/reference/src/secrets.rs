//! Hashes, tags and compares values that must not be guessed or forged.

use aws_lc_rs::{constant_time, hmac};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64URL};

/// A key for the values that only its holder reads back.
#[derive(Clone)]
pub struct TagKey(hmac::Key);

impl TagKey {
    pub fn new(secret: &str) -> Self {
        Self(hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()))
    }

    /// `purpose` keeps a tag that was made for one use from serving in another.
    pub fn tag(&self, purpose: &str, text: &str) -> String {
        BASE64URL.encode(hmac::sign(&self.0, format!("{purpose}\n{text}").as_bytes()))
    }
}

/// Takes no longer for a near miss, so that a secret cannot be found piece by piece.
pub fn is_same_secret(presented: &str, expected: &str) -> bool {
    constant_time::verify_slices_are_equal(presented.as_bytes(), expected.as_bytes()).is_ok()
}

/// SHA-256 in base64url, as PKCE and DPoP use it.
pub fn s256(text: impl AsRef<[u8]>) -> String {
    BASE64URL.encode(aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, text.as_ref()))
}
