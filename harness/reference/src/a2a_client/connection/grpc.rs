//! The operations as protobuf. A request is a few strings, so it is written field by field, by number.

use prost::{Message as _, encoding};
use serde_json::{Value, json};

use super::operation::{Message, Operation, Webhook};
use crate::{
    driver::failure::{Failure, Result},
    identifiers::random,
};

/// A flag for compression, and the length.
const PREFIX: usize = 5;
/// `role`, set to `ROLE_USER`.
const FROM_USER: [u8; 2] = [4 << 3, 1];

#[derive(prost::Message)]
struct Answer {
    #[prost(message, tag = "1")]
    task: Option<Task>,
}

#[derive(prost::Message)]
struct Task {
    #[prost(string, tag = "1")]
    id: String,
}

/// The fields that are not empty.
fn fields<const N: usize>(fields: [(u32, &dyn AsRef<[u8]>); N]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for (number, value) in fields.into_iter().filter(|(_, value)| !value.as_ref().is_empty()) {
        encoding::bytes::encode(number, &value.as_ref().to_vec(), &mut bytes);
    }
    bytes
}

pub fn frame(operation: Operation<'_>, tenant: &str) -> Vec<u8> {
    use Operation::*;
    let request = match operation {
        Send(Message { text, context }) | Stream(Message { text, context }) => {
            let mut message = fields([(1, &random::<16>()), (2, &context), (5, &fields([(1, &text)]))]);
            message.extend(FROM_USER);
            fields([(1, &tenant), (2, &message)])
        }
        Get { task } | Cancel { task } | Subscribe { task } => fields([(1, &tenant), (2, &task)]),
        CreateWebhook { task, webhook: Webhook { id, url, secret } } => {
            fields([(1, &tenant), (2, id), (3, &task), (4, url), (6, &fields([(1, &"Bearer"), (2, secret)]))])
        }
        GetWebhook { task, id } | DeleteWebhook { task, id } => fields([(1, &tenant), (2, &task), (3, &id)]),
        ListWebhooks { task } => fields([(1, &task), (4, &tenant)]),
        List | ExtendedCard => fields([(1, &tenant)]),
    };
    [&[0][..], &(request.len() as u32).to_be_bytes(), &request].concat()
}

/// As much of the answer in `body` as the client uses: the id of the task that a message starts.
pub fn read(operation: Operation<'_>, body: &[u8]) -> Result<Value> {
    // A refusal has a status in its trailers, and no message.
    let message = body.get(PREFIX..).ok_or(Failure::Stopped("the agent refused a gRPC call"))?;
    if !matches!(operation, Operation::Send(_)) {
        return Ok(Value::Null);
    }
    let answer = Answer::decode(message).map_err(|_| Failure::Stopped("a gRPC answer is malformed"))?;
    Ok(json!({"task": {"id": answer.task.map(|task| task.id)}}))
}
