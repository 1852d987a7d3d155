//! Reads server-sent events.

use reqwest::{Response, header::CONTENT_TYPE};

use crate::mcp_client::{
    failure::{Failure, Result},
    http::{self, BODY_LIMIT},
};

pub const MEDIA_TYPE: &str = "text/event-stream";

pub fn is_stream(response: &Response) -> bool {
    http::header(response, CONTENT_TYPE).is_some_and(|media_type| media_type.starts_with(MEDIA_TYPE))
}

pub struct EventStream {
    response: Response,
    unread: Vec<u8>,
}

impl EventStream {
    pub fn new(response: Response) -> Self {
        Self { response, unread: Vec::new() }
    }

    /// The data of the next event of this type that has any.
    pub async fn next(&mut self, wanted: &str) -> Result<String> {
        loop {
            let event = self.next_block().await?;
            let data = fields(&event, "data").collect::<Vec<_>>().join("\n");
            if fields(&event, "event").last().unwrap_or("message") == wanted && !data.is_empty() {
                return Ok(data);
            }
        }
    }

    /// The lines up to the next empty one.
    async fn next_block(&mut self) -> Result<String> {
        loop {
            if let Some(end) = self.unread.windows(2).position(|pair| pair == b"\n\n") {
                return Ok(String::from_utf8_lossy(self.unread.drain(..end + 2).as_slice()).into_owned());
            }
            if self.unread.len() > BODY_LIMIT {
                return Err(Failure::Stopped("an event is too long"));
            }
            let chunk = self.response.chunk().await?.ok_or(Failure::Stopped("the server's stream ended early"))?;
            self.unread.extend(chunk.iter().filter(|byte| **byte != b'\r'));
        }
    }
}

fn fields<'a>(event: &'a str, name: &'a str) -> impl Iterator<Item = &'a str> {
    let values = event.lines().filter_map(move |line| line.strip_prefix(name)?.strip_prefix(':'));
    values.map(|value| value.strip_prefix(' ').unwrap_or(value))
}
