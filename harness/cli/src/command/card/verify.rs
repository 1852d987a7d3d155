//! `hopcheck card verify`: whether a key that the user trusts signed a card.

use std::path::PathBuf;

use hopcheck_core::card::{KeySet, Verified};
use hopcheck_core::report::Conclusion;

use super::{Cards, source};
use crate::Error;

#[derive(clap::Args)]
pub struct Arguments {
    /// The keys to trust, as a JWK Set or one JWK. No other key is used, and no `jku` is fetched
    #[arg(long, value_name = "FILE")]
    jwks: PathBuf,
    #[command(flatten)]
    cards: Cards,
}

pub async fn main(Arguments { jwks, cards }: Arguments) -> Result<Conclusion, Error> {
    let keys = source::load(&jwks, KeySet::read)?;
    let verdict = cards.judge(move |card| match card.verify_with(&keys) {
        Ok(Verified { kid, algorithm }) => Ok(format!("signed by `{kid}` with {algorithm}")),
        Err(rejection) => Err(vec![rejection.to_string()]),
    });
    verdict.await
}
