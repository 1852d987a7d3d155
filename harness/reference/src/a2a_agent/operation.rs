//! The eleven operations and their replies, as all bindings share them.

use futures_util::stream::BoxStream;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{
    failure::Failure,
    model::{
        CancelRequest, CardRequest, Event, GetRequest, ListRequest, SendRequest, SubscribeRequest, Task, TaskPage,
        Webhook, WebhookList, WebhookRequest, WebhooksRequest, json::normalise,
    },
};
use crate::guard::{Guard, Guards};

/// The operations' names, which JSON-RPC and gRPC spell alike (section 5.3).
pub mod name {
    pub const SEND: &str = "SendMessage";
    pub const STREAM: &str = "SendStreamingMessage";
    pub const GET: &str = "GetTask";
    pub const LIST: &str = "ListTasks";
    pub const CANCEL: &str = "CancelTask";
    pub const SUBSCRIBE: &str = "SubscribeToTask";
    pub const CREATE_WEBHOOK: &str = "CreateTaskPushNotificationConfig";
    pub const GET_WEBHOOK: &str = "GetTaskPushNotificationConfig";
    pub const LIST_WEBHOOKS: &str = "ListTaskPushNotificationConfigs";
    pub const DELETE_WEBHOOK: &str = "DeleteTaskPushNotificationConfig";
    pub const EXTENDED_CARD: &str = "GetExtendedAgentCard";
}

pub enum Operation {
    Send(SendRequest),
    Stream(SendRequest),
    Get(GetRequest),
    List(ListRequest),
    Cancel(CancelRequest),
    Subscribe(SubscribeRequest),
    CreateWebhook(Webhook),
    GetWebhook(WebhookRequest),
    ListWebhooks(WebhooksRequest),
    DeleteWebhook(WebhookRequest),
    ExtendedCard(CardRequest),
}

/// An operation's request, still encoded.
pub enum Payload<'a> {
    Json(Value),
    Protobuf(&'a [u8]),
}

pub enum Reply {
    Unary(Box<Answer>),
    /// A failure is its last item.
    Stream(Events),
}

pub type Events = BoxStream<'static, Result<Event, Failure>>;

#[derive(Serialize)]
#[serde(untagged)]
pub enum Answer {
    Sent(Box<Event>),
    Task(Task),
    Tasks(TaskPage),
    Webhook(Webhook),
    Webhooks(WebhookList),
    Deleted {},
    /// Kept as the JSON that was signed.
    Card(Value),
}

impl From<Answer> for Reply {
    fn from(answer: Answer) -> Self {
        Self::Unary(answer.into())
    }
}

impl Operation {
    pub fn decode(name: &str, payload: Payload<'_>, guards: &Guards) -> Result<Self, Failure> {
        match name {
            name::SEND => payload.read(guards).map(Self::Send),
            name::STREAM => payload.read(guards).map(Self::Stream),
            name::GET => payload.read(guards).map(Self::Get),
            name::LIST => payload.read(guards).map(Self::List),
            name::CANCEL => payload.read(guards).map(Self::Cancel),
            name::SUBSCRIBE => payload.read(guards).map(Self::Subscribe),
            name::CREATE_WEBHOOK => payload.read(guards).map(Self::CreateWebhook),
            name::GET_WEBHOOK => payload.read(guards).map(Self::GetWebhook),
            name::LIST_WEBHOOKS => payload.read(guards).map(Self::ListWebhooks),
            name::DELETE_WEBHOOK => payload.read(guards).map(Self::DeleteWebhook),
            name::EXTENDED_CARD => payload.read(guards).map(Self::ExtendedCard),
            _ => Err(Failure::unknown_method()),
        }
    }

    /// The tenant that the caller asks to be routed to.
    pub fn tenant(&self) -> Option<&str> {
        let (Self::Send(SendRequest { tenant, .. })
        | Self::Stream(SendRequest { tenant, .. })
        | Self::Get(GetRequest { tenant, .. })
        | Self::List(ListRequest { tenant, .. })
        | Self::Cancel(CancelRequest { tenant, .. })
        | Self::Subscribe(SubscribeRequest { tenant, .. })
        | Self::CreateWebhook(Webhook { tenant, .. })
        | Self::GetWebhook(WebhookRequest { tenant, .. })
        | Self::ListWebhooks(WebhooksRequest { tenant, .. })
        | Self::DeleteWebhook(WebhookRequest { tenant, .. })
        | Self::ExtendedCard(CardRequest { tenant })) = self;
        (!tenant.is_empty()).then_some(tenant)
    }

    pub fn sending(&self) -> Option<&SendRequest> {
        if let Self::Send(request) | Self::Stream(request) = self { Some(request) } else { None }
    }
}

impl Payload<'_> {
    fn read<T: prost::Message + Default + Serialize + DeserializeOwned>(self, guards: &Guards) -> Result<T, Failure> {
        let is_strict = guards.off(Guard::AgentInputUnknownMembers);
        let (request, is_refused) = match self {
            Self::Json(given) => {
                Failure::invalid("The parameters must be an object").unless(given.is_object())?;
                let given = normalise(given);
                let request = T::deserialize(&given).map_err(|error| Failure::invalid(error.to_string()))?;
                let is_refused = is_strict && has_more(&given, &json!(request));
                (request, is_refused)
            }
            Self::Protobuf(given) => {
                let request = T::decode(given).map_err(|error| Failure::invalid(error.to_string()))?;
                let is_refused = is_strict && request.encoded_len() < given.len();
                (request, is_refused)
            }
        };
        if is_refused { Err(Failure::invalid("The request has an unknown member")) } else { Ok(request) }
    }
}

/// Whether `given` has a member that was not `understood`. One with a default value is left out either way.
fn has_more(given: &Value, understood: &Value) -> bool {
    match given {
        Value::Object(members) => members.iter().any(|(name, value)| has_more(value, &understood[name])),
        Value::Array(items) => items.iter().enumerate().any(|(index, item)| has_more(item, &understood[index])),
        scalar => understood.is_null() && !(scalar.is_null() || *scalar == false || *scalar == 0 || *scalar == ""),
    }
}
