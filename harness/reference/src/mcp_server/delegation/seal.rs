//! State that travels through a client: JSON in base64url, and a tag that any node can check.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64URL};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::json;

use crate::secrets::{TagKey, is_same_secret};

pub struct Seal {
    pub key: TagKey,
    pub purpose: &'static str,
}

impl Seal {
    pub fn close(&self, contents: &impl Serialize) -> String {
        let encoded = BASE64URL.encode(json!(contents).to_string());
        format!("{encoded}.{}", self.key.tag(self.purpose, &encoded))
    }

    /// The tag is compared as text, so a sealed value has one spelling.
    pub fn open<T: DeserializeOwned>(&self, sealed: &str) -> Option<T> {
        let (encoded, tag) = sealed.split_once('.')?;
        is_same_secret(tag, &self.key.tag(self.purpose, encoded)).then(|| peek(encoded))?
    }
}

/// The contents, whoever wrote them.
pub fn peek<T: DeserializeOwned>(sealed: &str) -> Option<T> {
    serde_json::from_slice(&BASE64URL.decode(sealed.split('.').next()?).ok()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_opens_only_as_it_was_written_and_for_its_own_purpose() {
        let [approval, link] = ["approval", "link"].map(|purpose| Seal { key: TagKey::new("secret"), purpose });
        let sealed = approval.close(&7);
        assert_eq!(approval.open(&sealed), Some(7));
        assert_eq!(approval.open::<u8>(&format!("{sealed}=")), None);
        assert_eq!(link.open::<u8>(&sealed), None);
    }
}
