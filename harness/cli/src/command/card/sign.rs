//! `hopcheck card sign`: adds a signature, and says which official SDK would refuse it.

use std::path::PathBuf;

use hopcheck_core::card::{PrivateKey, Variant, canonical, listed};
use hopcheck_report::plain;
use serde_json::{Value, json};
use url::Url;

use super::source::{self, Fetcher};
use crate::files::Destination;
use crate::{Error, terminal};

#[derive(clap::Args)]
pub struct Arguments {
    /// The private key, in PEM or as a JWK
    #[arg(long, value_name = "FILE")]
    key: PathBuf,
    /// The key's id [default: the JWK's own, or else the key's thumbprint]
    #[arg(long, value_name = "ID")]
    kid: Option<String>,
    /// Where you publish the public key, for the signature to name
    #[arg(long, value_name = "URL")]
    jku: Option<Url>,
    /// Write the signed card here, and not to standard output
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Write the public key here, as a JWK Set for `verify`
    #[arg(long, value_name = "FILE")]
    jwks_out: Option<PathBuf>,
    /// A file, a card's URL, or an agent's origin
    card: String,
    #[command(flatten)]
    fetcher: Fetcher,
}

pub async fn main(arguments: Arguments) -> Result<(), Error> {
    let mut key = source::load(&arguments.key, PrivateKey::read)?;
    key.kid = arguments.kid.or(key.kid);
    let claim = |path: &PathBuf| {
        if path.canonicalize().is_ok_and(|path| arguments.key.canonicalize().is_ok_and(|key| key == path)) {
            return Err(source::bad(path.display(), "writing here would replace the private key"));
        }
        Destination::claim(path)
    };
    let out = arguments.out.as_ref().map(claim).transpose()?;
    let jwks_out = arguments.jwks_out.as_ref().map(claim).transpose()?;

    let card = arguments.fetcher.card(&arguments.card).await?;
    let signed = card.sign(&key, arguments.jku.as_ref().map(Url::as_str));
    let signed = signed.map_err(|error| source::bad(&arguments.card, error))?;
    if let Some(jwks_out) = jwks_out {
        jwks_out.write(&pretty(&json!({"keys": [key.public_jwk()]})))?;
    }
    match out {
        Some(out) => out.write(&pretty(&signed))?,
        None => terminal::print(&pretty(&signed)),
    }
    warn_of_sdks(&signed);
    Ok(())
}

/// `json` with every character that could act on a terminal escaped. All of those are inside strings.
fn pretty(json: &Value) -> String {
    let mut text = String::new();
    for c in format!("{json:#}\n").chars() {
        let alone = c.to_string();
        text += &if c == '\n' || plain(&alone) == alone { alone } else { format!("\\u{:04x}", u32::from(c)) };
    }
    text
}

fn warn_of_sdks(card: &Value) {
    let payload = canonical(card);
    for variant in [Variant::Python, Variant::JavaScript] {
        let form = variant.form(card);
        if form.payload != payload {
            let why = match form.unsigned.as_slice() {
                [] => "is laid out for 1.0".to_owned(),
                unsigned => format!("leaves out {}", listed(unsigned)),
            };
            terminal::remark(&plain(&format!("warning: the signature will not hold over {variant}, which {why}")));
        }
    }
}
