//! Keeps each list of tools for its `ttlMs`, under the access token that fetched it.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use serde_json::Value;

use crate::{Guard, guard::Guards};

pub struct Cache {
    per_token: bool,
    listings: HashMap<Option<String>, (Instant, Value)>,
}

impl Cache {
    pub fn new(guards: &Guards) -> Self {
        Self { per_token: guards.on(Guard::ClientCachingPrivate), listings: HashMap::new() }
    }

    pub fn get(&self, token: Option<&str>) -> Option<&Value> {
        let (received, listing) = self.listings.get(&self.key(token))?;
        (received.elapsed() < Duration::from_millis(listing["ttlMs"].as_u64()?)).then_some(listing)
    }

    pub fn put(&mut self, token: Option<&str>, listing: &Value) {
        self.listings.insert(self.key(token), (Instant::now(), listing.clone()));
    }

    fn key(&self, token: Option<&str>) -> Option<String> {
        token.filter(|_| self.per_token).map(str::to_owned)
    }
}
