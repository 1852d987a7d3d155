//! The resident mode: one trial a line on standard input, each from fresh state.

use std::{
    collections::HashMap,
    io::{self, Write},
};

use serde::Deserialize;
use serde_json::{Value, json};

use super::{run_trial, trial::Trial};
use crate::{Error, guard::Guards};

#[derive(Deserialize)]
struct Order {
    id: Value,
    url: String,
    env: HashMap<String, String>,
}

pub async fn serve(guards: &Guards) -> Result<(), Error> {
    while let Some(order) = next_order().await.map_err(Error::Input)? {
        let answer = match carry_out(&order, guards).await {
            Ok(()) => json!({"id": order.id, "ok": true}),
            Err(error) => json!({"id": order.id, "ok": false, "error": error.to_string()}),
        };
        if writeln!(io::stdout(), "{answer}").is_err() {
            break;
        }
    }
    Ok(())
}

async fn next_order() -> io::Result<Option<Order>> {
    // The runtime stays free meanwhile, to close the last trial's connections.
    let line = tokio::task::spawn_blocking(|| io::stdin().lines().next()).await?;
    line.map(|line| Ok(serde_json::from_str(&line?)?)).transpose()
}

async fn carry_out(order: &Order, guards: &Guards) -> Result<(), Error> {
    run_trial(Trial::read(&order.url, &|name| order.env.get(name).cloned())?, guards).await
}
