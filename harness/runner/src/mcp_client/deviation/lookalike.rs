//! Identifiers that are nearly another, and URLs that must not be opened.

use hopcheck_core::flow::visit::discovery::{Lookalike, Scheme};

use super::Unfit;

/// What stands in the place of `identifier`, if anything does. `elsewhere` is the origin of another of our hosts.
pub(super) fn of(identifier: &str, how: Lookalike, elsewhere: &str) -> Result<Option<String>, Unfit> {
    let (scheme, rest) = identifier.split_once("://").unwrap_or_default();
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let (host, port) = authority.split_once(':').unwrap_or_default();
    let with_path = |path: &str| format!("{scheme}://{authority}{path}");
    Ok(Some(match how {
        Lookalike::Absent => return Ok(None),
        Lookalike::Empty => String::new(),
        Lookalike::OtherPort => format!("{elsewhere}{path}"),
        Lookalike::OtherHost => format!("{scheme}://other.test:{port}{path}"),
        Lookalike::OtherScheme => format!("{}://{rest}", if scheme == "http" { "https" } else { "http" }),
        Lookalike::Child => format!("{identifier}/other"),
        Lookalike::UserInfo => format!("{scheme}://{authority}@other.test{path}"),
        Lookalike::Embedded => format!("{scheme}://other.test/{identifier}"),
        Lookalike::Query => format!("{identifier}?tenant=other"),
        Lookalike::TrailingSlash => format!("{identifier}/"),
        Lookalike::UpperCaseScheme => format!("{}://{rest}", scheme.to_uppercase()),
        Lookalike::PercentEncoded => format!("{scheme}://%{:02X}{}", rest.as_bytes()[0], &rest[1..]),
        Lookalike::DotSegment => with_path(&format!("/.{path}")),
        Lookalike::PaddedPort => format!("{scheme}://{host}:0{port}{path}"),
        _ if path.len() < 3 => return Err(Unfit("this needs an identifier with a path")),
        Lookalike::OtherPath => with_path(&format!("{}/other", path.rsplit_once('/').unwrap_or_default().0)),
        Lookalike::Parent => with_path(""),
        Lookalike::Prefix => with_path(&path[..path.len() - 1]),
        Lookalike::Extension => format!("{identifier}-other"),
        Lookalike::UpperCasePath => with_path(&path.to_uppercase()),
    }))
}

/// How a member or parameter called `name` is said to have `value`.
pub(super) fn phrase(name: &str, value: Option<&String>, honest: &str) -> String {
    value.map_or_else(|| format!("no `{name}`"), |value| format!("{name} {value:?}, for {honest:?}"))
}

/// A URL that does nothing, even with a query added.
pub(super) fn inert(scheme: Scheme) -> &'static str {
    match scheme {
        Scheme::Javascript => "javascript:void(0)//",
        Scheme::DisguisedJavascript => " JaVa\tScRiPt:void(0)//",
        Scheme::WebLikeJavascript => "javascript://127.0.0.1/http://127.0.0.1/",
        Scheme::Data => "data:text/plain,hopcheck",
        Scheme::File => "file:///hopcheck-absent/page",
        Scheme::Custom => "http-hopcheck://other.test/page",
    }
}
