//! The resident mode: one trial a line on standard input, each from fresh state.

use std::{
    collections::HashMap,
    io::{self, Write},
};

use serde::Deserialize;
use serde_json::{Value, json};

use super::Order;
use crate::Error;

#[derive(Deserialize)]
struct Line {
    id: Value,
    url: String,
    env: HashMap<String, String>,
}

pub async fn serve(trial: impl AsyncFn(Order<'_>) -> Result<(), Error>) -> Result<(), Error> {
    while let Some(Line { id, url, env }) = next_line().await.map_err(Error::Input)? {
        let answer = match trial(Order { url: &url, variables: &|name| env.get(name).cloned() }).await {
            Ok(()) => json!({"id": id, "ok": true}),
            Err(error) => json!({"id": id, "ok": false, "error": error.to_string()}),
        };
        if writeln!(io::stdout(), "{answer}").is_err() {
            break;
        }
    }
    Ok(())
}

async fn next_line() -> io::Result<Option<Line>> {
    // The runtime stays free meanwhile, to close the last trial's connections.
    let line = tokio::task::spawn_blocking(|| io::stdin().lines().next()).await?;
    line.map(|line| Ok(serde_json::from_str(&line?)?)).transpose()
}
