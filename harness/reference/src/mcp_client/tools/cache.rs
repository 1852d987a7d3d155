//! Keeps each page of tools for its `ttlMs`, under the access token and the parameters that fetched it.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use serde_json::Value;

use crate::{Guard, guard::Guards};

type Key = (Option<String>, Option<String>);

pub struct Cache {
    per_token: bool,
    per_params: bool,
    listings: HashMap<Key, (Instant, Value)>,
}

impl Cache {
    pub fn new(guards: &Guards) -> Self {
        Self {
            per_token: guards.on(Guard::ClientCachingPrivate),
            per_params: guards.on(Guard::ClientCachingKey),
            listings: HashMap::new(),
        }
    }

    pub fn get(&self, token: Option<&str>, params: &Value) -> Option<&Value> {
        let (received, listing) = self.listings.get(&self.key(token, params))?;
        (received.elapsed() < Duration::from_millis(listing["ttlMs"].as_u64()?)).then_some(listing)
    }

    pub fn put(&mut self, token: Option<&str>, params: &Value, listing: &Value) {
        self.listings.insert(self.key(token, params), (Instant::now(), listing.clone()));
    }

    fn key(&self, token: Option<&str>, params: &Value) -> Key {
        (token.filter(|_| self.per_token).map(str::to_owned), self.per_params.then(|| params.to_string()))
    }
}
