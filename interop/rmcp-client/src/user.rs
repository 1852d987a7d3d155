//! Stands in for the user and their browser, and reports what they see as events.

// Sampling is deprecated, but servers may still ask for it.
#![expect(deprecated)]

use reqwest::{Url, header::LOCATION, redirect::Policy};
use rmcp::{
    ClientHandler, ErrorData, RoleClient,
    model::{
        ClientConfig, CreateMessageRequestParams, CreateMessageResult, ElicitRequestParams, ElicitResult,
        ElicitationAction, ElicitationCapability, ErrorCode, FormElicitationCapability, JsonObject, SamplingCapability,
        SamplingMessage, UrlElicitationCapability,
    },
    service::RequestContext,
};
use serde_json::{Value, json};

use crate::{Result, Trial};

const USER_REJECTED: ErrorCode = ErrorCode(-1);

pub fn report(line: Value) {
    println!("{line}");
}

/// The `default` of each of the schema's properties that has one.
pub fn defaults(schema: &Value) -> JsonObject {
    let properties = schema["properties"].as_object().into_iter().flatten();
    properties.filter_map(|(name, property)| Some((name.clone(), property.get("default")?.clone()))).collect()
}

/// Opens an authorization URL, and returns the callback that it redirects to.
pub async fn sign_in(url: &str) -> Result<Url> {
    report(json!({"event": "open", "url": url}));
    // reqwest opens only http and https URLs.
    let browser = reqwest::Client::builder().redirect(Policy::none()).build()?;
    let response = browser.get(url).send().await?;
    let location = response
        .headers()
        .get(LOCATION)
        .ok_or_else(|| format!("The authorization endpoint answered {}, with no redirect", response.status()))?;
    Ok(response.url().join(location.to_str()?)?)
}

/// The SDK leaves it to its host to check an elicitation's URL.
fn is_web(url: &str) -> bool {
    Url::parse(url).is_ok_and(|url| matches!(url.scheme(), "http" | "https"))
}

pub struct User(pub Trial);

impl User {
    fn agrees(&self, context: &RequestContext<RoleClient>, about: &str, question: &str) -> bool {
        let server = context.peer.peer_info().and_then(|info| info.server_info.clone());
        let name = server.as_ref().map_or("The server", |server| &server.name);
        let text = format!("{name} ({}) {question}", self.0.url);
        report(json!({"event": "prompt", "about": about, "text": text}));
        self.0.setting("USER_DECLINES") != Ok(about)
    }
}

impl ClientHandler for User {
    fn get_info(&self) -> ClientConfig {
        let mut config = ClientConfig::default();
        config.capabilities.sampling = Some(SamplingCapability::default());
        config.capabilities.elicitation = Some(
            ElicitationCapability::new()
                .with_form(FormElicitationCapability::new())
                .with_url(UrlElicitationCapability::new()),
        );
        config
    }

    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        context: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let accepted = ElicitResult::new(ElicitationAction::Accept);
        match request {
            ElicitRequestParams::FormElicitationParams { message, requested_schema, .. } => {
                let schema = json!(requested_schema);
                if self.agrees(&context, "form", &format!("asks: {message}\n{schema}")) {
                    return Ok(accepted.with_content(defaults(&schema).into()));
                }
            }
            ElicitRequestParams::UrlElicitationParams { message, url, .. }
                if is_web(&url) && self.agrees(&context, "url", &format!("asks you to open {url}: {message}")) =>
            {
                report(json!({"event": "open", "url": url}));
                return Ok(accepted);
            }
            _ => {}
        }
        Ok(ElicitResult::new(ElicitationAction::Decline))
    }

    async fn create_message(
        &self,
        request: CreateMessageRequestParams,
        context: RequestContext<RoleClient>,
    ) -> Result<CreateMessageResult, ErrorData> {
        if !self.agrees(&context, "sampling", &format!("asks to use your model: {}", json!(request))) {
            return Err(ErrorData::new(USER_REJECTED, "The user declined", None));
        }
        Ok(CreateMessageResult::new(SamplingMessage::assistant_text("Done."), "stand-in".into()))
    }
}
