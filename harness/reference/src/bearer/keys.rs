//! The issuer's published keys, fetched when the first token needs them.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use jsonwebtoken::{
    Algorithm, DecodingKey,
    jwk::{Jwk, JwkSet, PublicKeyUse},
};
use tokio::sync::Mutex;
use url::Url;

use crate::outbound::{Outbound, Unanswered};

/// How long a withdrawn key keeps working.
const MAX_AGE: Duration = Duration::from_secs(300);
/// How often an unknown `kid`, which anyone can write, may cause a fetch.
const COOLDOWN: Duration = Duration::from_secs(30);

pub struct Key {
    id: String,
    pub algorithm: Algorithm,
    pub public: DecodingKey,
}

impl Key {
    /// Only a signing key with an id and one asymmetric algorithm is of use.
    fn from_jwk(jwk: &Jwk) -> Option<Self> {
        let algorithm = jwk.common.key_algorithm.as_ref()?.to_string().parse().ok()?;
        let signs = matches!(jwk.common.public_key_use, None | Some(PublicKeyUse::Signature));
        if !signs || matches!(algorithm, Algorithm::HS256 | Algorithm::HS384 | Algorithm::HS512) {
            return None;
        }
        Some(Self { id: jwk.common.key_id.clone()?, algorithm, public: DecodingKey::from_jwk(jwk).ok()? })
    }
}

pub struct IssuerKeys {
    url: Url,
    outbound: Outbound,
    /// Held across the fetch, so that requests that arrive together cause only one.
    fetched: Mutex<Option<Fetched>>,
}

struct Fetched {
    at: Instant,
    keys: Vec<Arc<Key>>,
}

impl Fetched {
    fn find(&self, id: &str) -> Option<Arc<Key>> {
        self.keys.iter().find(|key| key.id == id).cloned()
    }
}

impl IssuerKeys {
    pub fn new(url: Url, outbound: Outbound) -> Self {
        Self { url, outbound, fetched: Mutex::default() }
    }

    pub async fn find(&self, id: &str) -> Result<Option<Arc<Key>>, Unanswered> {
        let mut fetched = self.fetched.lock().await;
        if let Some(fetched) = &*fetched {
            let key = fetched.find(id);
            let good_for = if key.is_some() { MAX_AGE } else { COOLDOWN };
            if fetched.at.elapsed() < good_for {
                return Ok(key);
            }
        }
        let published: JwkSet = self.outbound.get(self.url.clone()).json().await?;
        let keys = published.keys.iter().filter_map(Key::from_jwk).map(Arc::new).collect();
        Ok(fetched.insert(Fetched { at: Instant::now(), keys }).find(id))
    }
}
