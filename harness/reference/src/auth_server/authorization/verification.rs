//! Where a user enters the code that their device shows (RFC 8628, section 3.3).

use axum::{
    extract::State,
    response::{IntoResponse, Response},
};

use super::{Purpose, Request};
use crate::auth_server::{Shared, browser::page::Page, call::Call, routes};

pub async fn verify(State(server): Shared, call: Call) -> Response {
    let Some(user_code) = call.get("user_code") else {
        let page = Page::new("Connect a device", &server.guards).form(routes::VERIFICATION).markup(
            "<label>Code <input type=\"text\" name=\"user_code\" required></label>\n\
             <button type=\"submit\">Continue</button>\n</form>\n",
        );
        return page.into_response();
    };
    match server.devices.waiting(user_code) {
        Some(device) => {
            Request::new(device.client.clone(), device.scopes.clone(), Purpose::Device(device)).ask(&server)
        }
        None => Page::error("No device is waiting with that code.", &server.guards).into_response(),
    }
}
