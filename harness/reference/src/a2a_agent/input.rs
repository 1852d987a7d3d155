//! What a message must be like before any work is done on it (sections 3.3.2 and 13.4).

use super::{
    failure::{Failure, Kind},
    model::{Part, Role, SendRequest},
};
use crate::guard::{Guard, Guards};

pub const MEDIA_TYPES: [&str; 2] = ["text/plain", "application/json"];

pub fn check(SendRequest { message, configuration, .. }: &SendRequest, guards: &Guards) -> Result<(), Failure> {
    if guards.on(Guard::AgentInputValidation) {
        Failure::invalid("message.messageId is required").unless(!message.message_id.is_empty())?;
        Failure::invalid("message.role must be the user's").unless(message.role() == Role::User)?;
        Failure::invalid("message.parts needs at least one part").unless(!message.parts.is_empty())?;
        Failure::invalid("A part needs exactly one content").unless(message.parts.iter().all(has_one_content))?;
        check_history_length(configuration.history_length)?;
    }
    if guards.on(Guard::AgentInputMediaTypes) {
        Kind::ContentTypeNotSupported
            .because(format!("A part's media type must be {}", MEDIA_TYPES.join(" or ")))
            .unless(message.parts.iter().all(has_known_type))?;
    }
    Ok(())
}

pub fn check_history_length(length: Option<i32>) -> Result<(), Failure> {
    Failure::invalid("historyLength must not be negative").unless(length.is_none_or(|length| length >= 0))
}

fn has_one_content(Part { text, raw, url, data, .. }: &Part) -> bool {
    [text.is_some(), raw.is_some(), url.is_some(), data.is_some()].into_iter().filter(|is_set| *is_set).count() == 1
}

fn has_known_type(part: &Part) -> bool {
    let essence = part.media_type.split(';').next().unwrap_or_default().trim();
    part.media_type.is_empty() || MEDIA_TYPES.iter().any(|known| essence.eq_ignore_ascii_case(known))
}
