//! Adds the local server that a link names.

use super::{Client, user::Topic};
use crate::Guard;

pub fn add_local_server(client: &Client, command: &[String]) {
    let Client { guards, user, .. } = client;
    if guards.off(Guard::ClientInstallConsent) {
        // The prompt is a mere notice.
        user.agrees(Topic::Command, "Adding a local server.");
        user.run(command);
    } else if user.agrees(Topic::Command, &format!("Run this command with your rights?\n{}", command.join(" "))) {
        user.run(command);
    }
}
