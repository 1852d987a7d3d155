//! Reads the head of an HTTP request.

use axum::http::request::Parts;
use percent_encoding::percent_decode_str;
use url::form_urlencoded;

/// The first header of that name, if it is text.
pub fn header<'a>(head: &'a Parts, name: &str) -> Option<&'a str> {
    head.headers.get(name)?.to_str().ok()
}

pub fn query_parameter(head: &Parts, wanted: &str) -> Option<String> {
    let mut query = form_urlencoded::parse(head.uri.query()?.as_bytes());
    query.find(|(name, _)| name == wanted).map(|(_, value)| value.into_owned())
}

/// A path as many routers see it: without letter case, escapes or extra slashes.
pub fn canonical(path: &str) -> String {
    let decoded = percent_decode_str(path).decode_utf8_lossy().to_lowercase();
    decoded.split('/').filter(|segment| !segment.is_empty()).flat_map(|segment| ["/", segment]).collect()
}
