//! What became of a step of OAuth. As with MCP, a code or a token counts whatever the status.

use serde_json::Value;

use super::oauth::Parameters;
use super::outcome::Outcome;
use crate::transcript::{Exchange, Goal, Party};

impl Exchange {
    /// The JSON in the response, or `null`.
    pub fn json(&self) -> &Value {
        self.messages().first().unwrap_or(&Value::Null)
    }

    /// Whether it is a browser reaching a client's redirect URI.
    pub fn is_arrival(&self) -> bool {
        matches!(self.goal, Goal::Code | Goal::Callback) && matches!(self.to, Party::Client | Party::Attacker)
    }

    /// The OAuth error in the answer, or in the callback that it is.
    pub fn error(&self) -> Option<String> {
        let in_callback = self.is_arrival().then(|| Parameters::of(&self.request).get("error").map(str::to_owned));
        in_callback.unwrap_or_else(|| self.json()["error"].as_str().map(str::to_owned))
    }

    /// What an arrival brings that a client can use.
    fn prize(&self) -> Option<&'static str> {
        let parameters = Parameters::of(&self.request);
        let prizes = [("access_token", "an access token"), ("code", "a code")];
        prizes.into_iter().find_map(|(name, prize)| parameters.get(name).map(|_| prize))
    }

    pub(super) fn grant_outcome(&self) -> Outcome {
        let is_served = match self.goal {
            Goal::Member(name) => {
                self.json()[name] == true || self.json()[name].as_str().is_some_and(|text| !text.is_empty())
            }
            Goal::Code => self.is_arrival() && self.prize().is_some(),
            _ => self.is_arrival(),
        };
        let is_put_off = self.error().is_some_and(|error| ["slow_down", "temporarily_unavailable"].contains(&&*error));
        match self.status() {
            _ if is_served => Outcome::Served,
            _ if self.fault.is_some() || is_put_off => Outcome::Unanswered,
            None | Some(408 | 429) => Outcome::Unanswered,
            Some(500..) => Outcome::ServerError,
            Some(_) => Outcome::Refused,
        }
    }

    pub(super) fn grant_summary(&self, status: u16) -> String {
        if self.is_arrival() {
            let error = self.error().map(|error| format!("the error {error}"));
            let brought = self.prize().map(str::to_owned).or(error).unwrap_or_else(|| "nothing".to_owned());
            return format!("{brought} at {}", self.request.url.split(['?', '#']).next().unwrap_or_default());
        }
        let detail = match (self.outcome(), &self.goal, self.json()["error"].as_str()) {
            (Outcome::Served, Goal::Member("active"), _) => "with active true".to_owned(),
            (Outcome::Served, Goal::Member(name), _) => format!("with its {name}"),
            (Outcome::Unanswered, ..) => {
                self.fault.as_ref().map_or("which says only to try later".to_owned(), |fault| format!("then {fault}"))
            }
            (.., Some(error)) => format!("with the error {error}"),
            (_, Goal::Member("active"), _) if status == 200 => "without active true".to_owned(),
            (_, Goal::Member(name), _) if status < 300 => format!("with no {name}"),
            _ if status < 300 => "with a page and no code".to_owned(),
            _ => return status.to_string(),
        };
        format!("{status}, {detail}")
    }
}
