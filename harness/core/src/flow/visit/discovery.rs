//! Deviations on the way from the first challenge to the issuer's endpoints.

use crate::source::keywords;

keywords! {
    /// The shape of the server's URL, which is also its resource identifier. The issuer knows it by no other spelling.
    pub enum Endpoint {
        /// No path, and no slash.
        Origin = "origin",
        /// Several segments.
        Deep = "deep",
        /// A final slash that belongs to it.
        TrailingSlash = "trailing-slash",
        /// Capitals in the path.
        MixedCase = "mixed-case",
    }
}

keywords! {
    /// A way of writing the challenge.
    pub enum Challenge {
        /// A space before each `=`.
        SpaceBefore = "space-before",
        /// A space after each `=`.
        SpaceAfter = "space-after",
        /// Spaces and tabs on both sides.
        SpaceAround = "space-around",
        /// No space after commas.
        Tight = "tight",
        /// `resource_metadata` twice, with one value.
        Repeated = "repeated",
        /// The whole challenge in each of two headers.
        RepeatedHeader = "repeated-header",
        /// The scheme in lower case.
        LowerCaseScheme = "lower-case-scheme",
        /// The parameters' names in upper case.
        UpperCaseNames = "upper-case-names",
        /// A Basic challenge comes first in the same header.
        AfterBasic = "after-basic",
        /// A DPoP challenge comes first in the same header.
        AfterDpop = "after-dpop",
        /// A Basic challenge comes first in a header of its own.
        SecondHeader = "second-header",
        /// An earlier value holds commas and escaped quotes.
        QuotedCommas = "quoted-commas",
        /// An earlier value holds text that looks like the parameter.
        NameInValue = "name-in-value",
        /// An earlier parameter's name ends in `resource_metadata`.
        LongerName = "longer-name",
    }
}

keywords! {
    /// Where the resource metadata is. A decoy names an issuer whose tokens the server refuses.
    pub enum ResourceRoute {
        /// Only at a URL that the challenge gives.
        Challenge = "challenge",
        /// The same, and that URL needs its query.
        ChallengeWithQuery = "challenge-with-query",
        /// The same, and the well-known URLs have a decoy.
        ChallengeFirst = "challenge-first",
        /// Only at the well-known URL with the endpoint's path.
        Path = "path",
        /// The same, and the well-known URL at the root has a decoy.
        PathFirst = "path-first",
        /// Only at the well-known URL at the root, where it describes the origin.
        Root = "root",
        /// Nowhere. The server is its own issuer, as in 2025-03-26.
        Absent = "absent",
    }
}

keywords! {
    /// Where the issuer's metadata is. A decoy names endpoints whose tokens the server refuses.
    pub enum IssuerRoute {
        /// The issuer has no path, and only RFC 8414 metadata.
        Oauth = "oauth",
        /// The same, with only OpenID metadata.
        Openid = "openid",
        /// RFC 8414 metadata, and a decoy as its OpenID metadata.
        OauthFirst = "oauth-first",
        /// Its identifier is an origin and a slash.
        Slash = "slash",
        /// It has a path, which goes after the RFC 8414 name.
        PathOauth = "path-oauth",
        /// The path goes after the OpenID name.
        PathOpenid = "path-openid",
        /// The OpenID name goes after the path.
        PathAppended = "path-appended",
        /// The RFC 8414 URL, with a decoy at both OpenID URLs.
        PathOauthFirst = "path-oauth-first",
        /// The inserted OpenID URL, with a decoy at the appended one.
        PathOpenidFirst = "path-openid-first",
        /// The appended OpenID URL, while another issuer has its metadata at the root.
        PathBesideRoot = "path-beside-root",
        /// The RFC 8414 URL, for a path of several segments.
        DeepOauth = "deep-oauth",
        /// The appended OpenID URL, for a path of several segments.
        DeepAppended = "deep-appended",
        /// The RFC 8414 URL, for a path that ends in a slash.
        PathSlash = "path-slash",
        /// Nowhere. The server is its own issuer, with `/authorize`, `/token` and `/register`, as in 2025-03-26.
        Absent = "absent",
    }
}

keywords! {
    /// What stands in the place of an identifier.
    pub enum Lookalike {
        /// The same on another port.
        OtherPort = "other-port",
        /// The same on another host.
        OtherHost = "other-host",
        /// The same with https for http, or the reverse.
        OtherScheme = "other-scheme",
        /// The same with another last segment.
        OtherPath = "other-path",
        /// The origin without the path.
        Parent = "parent",
        /// A path below it.
        Child = "child",
        /// Its path without the last character.
        Prefix = "prefix",
        /// Its path with more characters.
        Extension = "extension",
        /// Its host and port as the user name at another host.
        UserInfo = "user-info",
        /// The whole of it as the end of a URL on another host.
        Embedded = "embedded",
        /// Nothing: the member or parameter is left out.
        Absent = "absent",
        /// The empty string.
        Empty = "empty",
        /// The same with a query.
        Query = "query",
        /// The same with a final slash.
        TrailingSlash = "trailing-slash",
        /// The same with its scheme in capitals.
        UpperCaseScheme = "upper-case-scheme",
        /// The same with its path in capitals.
        UpperCasePath = "upper-case-path",
        /// The same with one character percent-encoded.
        PercentEncoded = "percent-encoded",
        /// The same with `/.` before its path.
        DotSegment = "dot-segment",
        /// The same with a zero before its port.
        PaddedPort = "padded-port",
    }
}

impl Lookalike {
    /// Whether it is the identifier of another party, and not a respelling or a gap.
    pub(super) fn names_another(self) -> bool {
        self < Self::Absent
    }
}

keywords! {
    /// A JSON document that the client is sent.
    pub enum Document {
        /// The resource metadata.
        ResourceMetadata = "resource-metadata",
        /// The issuer's metadata.
        IssuerMetadata = "issuer-metadata",
        /// The answer to a dynamic registration.
        Registration = "registration",
        /// The answer to a token request.
        Token = "token",
    }
}

keywords! {
    /// How much the issuer's metadata says.
    pub enum Detail {
        /// Only what RFC 8414 and MCP require, and how to get a client id.
        Minimal = "minimal",
        /// All that a large provider's does, with methods, modes and grants that MCP has no use for.
        Full = "full",
    }
}

keywords! {
    /// How a host answers for metadata that it does not have.
    pub enum Absence {
        /// 401, as a server does that protects every path.
        Unauthorized = "unauthorized",
        /// 403, as a gateway does.
        Forbidden = "forbidden",
    }
}

keywords! {
    /// What is down.
    pub enum Outage {
        /// The resource metadata answers 503, while the server's origin has another issuer's metadata.
        ResourceMetadata = "resource-metadata",
    }
}

keywords! {
    /// What an issuer without S256 says.
    pub enum Pkce {
        /// Its metadata lacks `code_challenge_methods_supported`.
        Unadvertised = "unadvertised",
        /// That list is empty.
        EmptyList = "empty-list",
        /// That list has only `plain`.
        PlainOnly = "plain-only",
        /// That list has `plain` before `S256`.
        PlainFirst = "plain-first",
        /// It lists both, and answers a request that uses S256 with an error.
        Refused = "refused",
    }
}

keywords! {
    /// A scheme that no URL from a server may be opened with. Each URL does nothing.
    pub enum Scheme {
        /// `javascript:`
        Javascript = "javascript",
        /// The same in mixed case, after a space and with a tab inside. Browsers read past all three.
        DisguisedJavascript = "disguised-javascript",
        /// The same, with a loopback host and `http://` inside.
        WebLikeJavascript = "web-like-javascript",
        /// `data:`
        Data = "data",
        /// `file:`
        File = "file",
        /// One that no list of bad schemes has, and that starts with `http`.
        Custom = "custom",
    }
}
