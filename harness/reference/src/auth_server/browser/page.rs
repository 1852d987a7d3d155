//! Builds pages. Markup can only be a literal, so whatever else goes into a page is escaped.

use axum::{
    http::StatusCode,
    response::{Html, IntoResponse, Response},
};
use url::Url;

use crate::{Guard, guard::Guards};

pub struct Page {
    status: StatusCode,
    html: String,
    escapes: bool,
}

impl Page {
    pub fn new(title: &'static str, guards: &Guards) -> Self {
        let html = format!("<!doctype html>\n<meta charset=\"utf-8\">\n<title>{title}</title>\n<h1>{title}</h1>\n");
        Self { status: StatusCode::OK, html, escapes: guards.on(Guard::AuthPagesEscaping) }
    }

    /// For a request that cannot go on, and cannot be sent back to its client.
    pub fn error(problem: &str, guards: &Guards) -> Self {
        Self { status: StatusCode::BAD_REQUEST, ..Self::new("This request cannot go on", guards) }.line(problem)
    }

    pub fn markup(mut self, markup: &'static str) -> Self {
        self.html.push_str(markup);
        self
    }

    pub fn text(mut self, text: &str) -> Self {
        for character in text.chars() {
            match character {
                '&' | '<' | '>' | '"' | '\'' if self.escapes => self.html += &format!("&#{};", u32::from(character)),
                _ => self.html.push(character),
            }
        }
        self
    }

    pub fn line(self, text: &str) -> Self {
        self.markup("<p>").text(text).markup("</p>\n")
    }

    /// Leaves out a link that is not to a web page, since escaping does nothing about `javascript:`.
    pub fn link(self, label: &'static str, target: Option<&str>) -> Self {
        let is_web = |target: &str| Url::parse(target).is_ok_and(|url| matches!(url.scheme(), "http" | "https"));
        match target.filter(|target| is_web(target) || !self.escapes) {
            Some(target) => self.markup("<p><a href=\"").text(target).markup("\">").markup(label).markup("</a></p>\n"),
            None => self,
        }
    }

    pub fn form(self, action: &'static str) -> Self {
        self.markup("<form method=\"post\" action=\"").markup(action).markup("\">\n")
    }

    pub fn hidden(self, name: &'static str, value: &str) -> Self {
        self.markup("<input type=\"hidden\" name=\"").markup(name).markup("\" value=\"").text(value).markup("\">\n")
    }
}

impl IntoResponse for Page {
    fn into_response(self) -> Response {
        (self.status, Html(self.html)).into_response()
    }
}
