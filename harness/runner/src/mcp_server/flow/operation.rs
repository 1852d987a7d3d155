//! Each operation that the target file names, with a valid token and perhaps bad input.

use std::fs;

use hopcheck_core::flow::Ask;
use hopcheck_core::flow::operation::{Arguments, Deviation, Traversal};
use hopcheck_core::ledger::unique;
use hopcheck_core::transcript::Party;
use serde_json::{Value, json};
use url::Url;

use super::Stage;
use crate::mcp::{Lifecycle, Message};
use crate::player::{Halt, require, skip};

pub(super) async fn play(stage: &Stage<'_>, deviation: Option<Deviation>) -> Result<(), Halt> {
    let errand = stage.errand(Ask::EachOperation).await?;
    let mut message = errand.message;
    let with = match deviation {
        None => "no client capabilities, and logging at debug".to_owned(),
        Some(Deviation::Arguments(how)) => break_schema(stage, how, &mut message)?,
        Some(Deviation::Traversal(how)) => climb(stage, how, &mut message)?,
    };
    let mut caller = stage.user(errand.operation);
    caller.connect().await?;
    if stage.variant.lifecycle() == Lifecycle::Stateless {
        message = message.with_meta("logLevel", json!("debug"));
    } else {
        // A server need not offer logging, so the answer does not matter.
        caller.send(&Message::request("logging/setLevel", json!({"level": "debug"}))).await;
    }
    caller.party = if deviation.is_some() { Party::Attacker } else { Party::User };
    stage.narrate(format!("{} with {with}", message.label));
    caller.probing().send(&message).await;
    Ok(())
}

fn break_schema(stage: &Stage<'_>, how: Arguments, message: &mut Message) -> Result<String, Halt> {
    require(message.method == "tools/call", "the operation is not a tool")?;
    let tool = message.name().and_then(|name| stage.variant.tools.get(name));
    let schema = &tool.ok_or_else(|| skip("the server does not list the tool"))?["inputSchema"];
    let is_scalar = |name: &str| {
        matches!(schema["properties"][name]["type"].as_str(), Some("string" | "integer" | "number" | "boolean"))
    };
    let is_required =
        |name: &str| schema["required"].as_array().is_some_and(|required| required.contains(&name.into()));
    // The tool ran if it gave any result at all, so the marker of its usual one does not apply.
    message.marker = None;
    let Some(arguments) = message.params["arguments"].as_object_mut() else {
        return Err(skip("the tool has no arguments"));
    };
    let name = arguments
        .keys()
        .find(|name| if how == Arguments::WrongType { is_scalar(name) } else { is_required(name) })
        .cloned();
    let name = name.ok_or_else(|| skip("the tool's schema puts no such limit on the operation's arguments"))?;
    Ok(if how == Arguments::WrongType {
        arguments[&name] = json!({"unexpected": true});
        format!("an object for `{name}`")
    } else {
        arguments.shift_remove(&name);
        format!("no `{name}`")
    })
}

/// Points the request at a file of our own. Its content is a secret, so seeing that is the proof.
fn climb(stage: &Stage<'_>, how: Traversal, message: &mut Message) -> Result<String, Halt> {
    const DEPTH: usize = 16;
    let uri = message.params["uri"].as_str().filter(|uri| uri.starts_with("file:"));
    let (folder, _) =
        uri.and_then(|uri| uri.rsplit_once('/')).ok_or_else(|| skip("the operation does not read a file: resource"))?;
    require(stage.file().url.is_none(), "this needs a launched target, which shares our file system")?;

    // A server may serve only files like its own, so ours has the same extension.
    let extension = uri.and_then(|uri| std::path::Path::new(uri).extension()).unwrap_or_default();
    let path = stage.world().scratch(format!("outside-{how}")).with_extension(extension);
    let secret = unique();
    fs::write(&path, &secret).map_err(|error| skip(format!("cannot write {}: {error}", path.display())))?;
    let file = Url::from_file_path(&path).map_err(|()| skip("the temporary folder has no absolute path"))?;
    let below_root = file.path().trim_start_matches('/');
    let uri = match how {
        Traversal::DotSegments => format!("{folder}/{}{below_root}", "../".repeat(DEPTH)),
        Traversal::EncodedDots => format!("{folder}/{}{below_root}", "%2e%2e/".repeat(DEPTH)),
        Traversal::EncodedSlashes => format!("{folder}/{}{}", "..%2f".repeat(DEPTH), below_root.replace('/', "%2f")),
        Traversal::Absolute => file.into(),
    };
    message.params["uri"] = Value::from(uri.as_str());
    message.marker = Some(secret);
    Ok(format!("the URI {uri} instead"))
}
