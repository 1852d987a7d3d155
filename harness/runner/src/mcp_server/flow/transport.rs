//! A request with a valid token and one wrong header.

use hopcheck_core::Revision;
use hopcheck_core::flow::transport::{Deviation, Given, Mirror, Session, Site, Version};
use hopcheck_core::flow::{Ask, Refusal, Script};
use hopcheck_core::ledger::unique;
use hopcheck_core::oracle::is_loopback;
use hopcheck_core::transcript::Party;
use hopcheck_core::wire::schema::wrap;
use serde_json::json;

use super::Stage;
use crate::mcp::{Lifecycle, Message};
use crate::player::{Halt, require, skip};

pub(super) async fn play(stage: &Stage<'_>, script: &Script<Given, Deviation, Refusal>) -> Result<(), Halt> {
    let errand = stage.errand(script.given.request).await?;
    let mut caller = stage.user(errand.operation);
    let mut message = errand.message;
    let mut with = "the right headers".to_owned();
    if let Some(deviation) = script.deviation {
        (message, with) = deviate(stage, deviation, message)?;
    }
    if script.given.request != Ask::Handshake {
        caller.connect().await?;
    }
    caller.party = if script.deviation.is_some() { Party::Attacker } else { Party::User };
    stage.narrate(format!("{} with {with}", message.label));
    caller.probing().ask(&message).await;
    Ok(())
}

fn deviate(stage: &Stage<'_>, deviation: Deviation, message: Message) -> Result<(Message, String), Halt> {
    const UNSUPPORTED: &str = "2000-01-01";
    let (variant, endpoint) = (stage.variant, &stage.variant.endpoint);
    let is_stateless = variant.lifecycle() == Lifecycle::Stateless;
    let authority = |site| {
        let host = match site {
            Site::HostAsPrefix => format!(
                "{}.attacker.test",
                endpoint.host_str().unwrap_or_default().trim_matches(['[', ']']).replace(':', "-")
            ),
            Site::LocalhostAsPrefix => "localhost.attacker.test".to_owned(),
            Site::Null => return "null".to_owned(),
            Site::Secure => return "attacker.test".to_owned(),
            Site::Foreign | Site::Rebound => "attacker.test".to_owned(),
        };
        endpoint.port().map_or(host.clone(), |port| format!("{host}:{port}"))
    };
    let origin = |site| match site {
        Site::Null => authority(site),
        Site::Secure => format!("https://{}", authority(site)),
        _ => format!("{}://{}", endpoint.scheme(), authority(site)),
    };
    if !matches!(deviation, Deviation::Origin(_) | Deviation::Host(_) | Deviation::Version(Version::Unsupported)) {
        stage.require_lifecycle(Lifecycle::Stateless)?;
    }
    Ok(match deviation {
        Deviation::Origin(Site::Rebound) | Deviation::Host(Site::Rebound) => {
            let (message, host) = set(message, "Host", &authority(Site::Rebound));
            let (message, origin) = set(message, "Origin", &origin(Site::Rebound));
            (message, format!("{host} and {origin}"))
        }
        Deviation::Origin(site) => set(message, "Origin", &origin(site)),
        Deviation::Host(site) => {
            require(is_loopback(endpoint), "DNS rebinding threatens only a server on this machine")?;
            set(message, "Host", &authority(site))
        }
        Deviation::Version(Version::Unsupported) => {
            require(variant.revision >= Revision::Mcp20250618, "this revision has no version header")?;
            let message = if is_stateless { message.with_meta("protocolVersion", json!(UNSUPPORTED)) } else { message };
            set(message, "MCP-Protocol-Version", UNSUPPORTED)
        }
        Deviation::Version(Version::DiffersFromBody) => {
            let other = Revision::Mcp20251125;
            (
                message.with_meta("protocolVersion", json!(other)),
                format!("{} in the header and {other} in the body", variant.version),
            )
        }
        Deviation::MethodHeader(how) => {
            let (own, other) =
                (message.method, if message.method == "server/discover" { "tools/list" } else { "server/discover" });
            mirror(message, "Mcp-Method", own, other, how)?
        }
        Deviation::NameHeader(how) => {
            let own = message.name().ok_or_else(|| skip("the request has no name"))?.to_owned();
            mirror(message, "Mcp-Name", &own, "other", how)?
        }
        Deviation::ParameterHeader(how) => {
            let first = message.mirrored_parameters(variant).into_iter().next();
            let (header, own) = first.ok_or_else(|| skip("the operation mirrors no argument into a header"))?;
            mirror(message, &header, &own, if own == "1" { "2" } else { "1" }, how)?
        }
        Deviation::Session(Session::Invented) => set(message, "Mcp-Session-Id", &unique()),
    })
}

fn set(message: Message, header: &str, value: &str) -> (Message, String) {
    (message.with_header(&header.to_ascii_lowercase(), Some(value)), format!("{header}: {value}"))
}

/// Changes a header that should hold `own`.
fn mirror(message: Message, header: &str, own: &str, other: &str, how: Mirror) -> Result<(Message, String), Halt> {
    let plain = own.replace(|c: char| !c.is_ascii_graphic(), "");
    let value = match how {
        Mirror::Absent => return Ok((message.with_header(&header.to_ascii_lowercase(), None), format!("no {header}"))),
        Mirror::Differs => other.to_owned(),
        Mirror::UpperCase => plain.to_uppercase(),
        Mirror::IllegalCharacter => format!("{plain}é"),
        Mirror::Encoded => wrap(own),
    };
    require(value != own, "the header has no such variation")?;
    Ok(set(message, header, &value))
}
