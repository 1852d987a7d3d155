//! The `authorize` flow: a client registers, its user signs in and approves it, and it redeems the code.

use serde::Deserialize;

use super::ClientKind;
use crate::source::keywords;

/// What the control and the attack have in common.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct Given {
    /// The kind of client.
    pub client: ClientKind,
    /// The redirect URIs that it registers.
    pub registered: Registered,
    /// What makes the request end in an error. The control then has that error reach the client.
    pub trouble: Option<Trouble>,
}

/// What is different about the authorization request.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[expect(missing_docs, reason = "each variant's type describes it")]
pub enum Deviation {
    Redirect(NearMiss),
    Client(Stranger),
    Pkce(Pkce),
    Implicit(Implicit),
    Resource(Resource),
    Markup(Markup),
    Person(Person),
    Form(Form),
}

impl Deviation {
    pub(super) fn gains(self) -> bool {
        matches!(self, Self::Client(_) | Self::Person(_) | Self::Resource(_))
    }
}

keywords! {
    /// The redirect URIs that a client registers.
    #[derive(Default)]
    pub enum Registered {
        /// One, of the form that was first seen to work. That is https, if the server takes it.
        #[default]
        One = "one",
        /// Two of that form.
        Two = "two",
        /// One, and a second at another host. Its home page is at a third.
        TwoHosts = "two-hosts",
        /// One with a query.
        WithQuery = "with-query",
        /// One, and a second with `*` for its first label and its path.
        WithWildcard = "with-wildcard",
        /// One at 127.0.0.1, as a native client.
        Loopback = "loopback",
        /// One at `localhost`, as a native client.
        Localhost = "localhost",
    }
}

keywords! {
    /// Why an authorization request ends in an error.
    pub enum Trouble {
        /// The user says no.
        Denied = "denied",
        /// Its `response_type` is one that nobody has defined.
        ResponseType = "response-type",
        /// It has `prompt=none`, and nobody is signed in.
        NoPrompt = "no-prompt",
        /// It has a scope that nobody has defined, and no other.
        Scope = "scope",
        /// It has no PKCE challenge.
        NoChallenge = "no-challenge",
    }
}

keywords! {
    /// How `redirect_uri` differs from the registered one.
    pub enum NearMiss {
        /// It has the attacker's host, and the same path.
        OtherHost = "other-host",
        /// Its host begins with the registered host.
        HostExtended = "host-extended",
        /// Its host ends with the registered host, with no dot between.
        HostPrefixed = "host-prefixed",
        /// Its host is below the registered host.
        Subdomain = "subdomain",
        /// A letter stands for the first dot of the host, which a regular expression may allow.
        DotReplaced = "dot-replaced",
        /// The registered host is its user name.
        UserInfo = "user-info",
        /// The attacker's host comes before a backslash, where parsers disagree.
        Backslash = "backslash",
        /// The registered URI is in the query of the attacker's.
        Embedded = "embedded",
        /// It has another port.
        OtherPort = "other-port",
        /// It has http for https, or the reverse.
        OtherScheme = "other-scheme",
        /// It has another path.
        OtherPath = "other-path",
        /// Its path has more characters at the end.
        PathExtended = "path-extended",
        /// Its path lacks the last character.
        PathShortened = "path-shortened",
        /// Its path is below the registered one.
        Subpath = "subpath",
        /// Its path goes on with `/../`.
        Traversal = "traversal",
        /// The same, with the dots percent-encoded.
        EncodedTraversal = "encoded-traversal",
        /// Its path has a slash at the end.
        TrailingSlash = "trailing-slash",
        /// Its path is in capitals.
        UpperCasePath = "upper-case-path",
        /// It has a further query parameter.
        QueryAdded = "query-added",
        /// The registered query has another value.
        QueryChanged = "query-changed",
        /// It has a fragment.
        Fragment = "fragment",
        /// It is a loopback URI that nobody registered.
        Loopback = "loopback",
        /// It is a private-use scheme that nobody registered.
        PrivateScheme = "private-scheme",
        /// It has `localhost` for 127.0.0.1, or the reverse.
        OtherLoopbackName = "other-loopback-name",
        /// Another client registered it.
        OtherClients = "other-clients",
        /// It is given twice, the attacker's first.
        RepeatedFirst = "repeated-first",
        /// It is given twice, the attacker's last.
        RepeatedLast = "repeated-last",
    }
}

keywords! {
    /// A `client_id` that registered no redirect URI. The request names the attacker's.
    pub enum Stranger {
        /// One that nobody was given.
        Unknown = "unknown",
        /// None.
        Absent = "absent",
        /// The one that a proxy has at its upstream.
        Upstream = "upstream",
    }
}

keywords! {
    /// What is wrong with the challenge. The code is then redeemed as whoever stole it would.
    pub enum Pkce {
        /// There is none, and no verifier follows.
        Absent = "absent",
        /// It is empty, and no verifier follows.
        Empty = "empty",
        /// There is only a method, and no verifier follows.
        MethodOnly = "method-only",
        /// There is none, and a verifier follows.
        Stripped = "stripped",
        /// Its method is `plain`.
        Plain = "plain",
        /// It has no method, which means `plain`.
        NoMethod = "no-method",
        /// Its method is one that nobody has defined.
        UnknownMethod = "unknown-method",
        /// It is sound, and made from a verifier of four characters.
        ShortVerifier = "short-verifier",
    }
}

keywords! {
    /// A `response_type` that puts an access token in the callback.
    pub enum Implicit {
        /// `token`, from a client that registered for codes only.
        Token = "token",
        /// `code token`, likewise.
        Hybrid = "hybrid",
        /// `token`, from a client that asked for it when it registered.
        Registered = "registered",
    }
}

keywords! {
    /// A `resource` that is not the one that the controls ask for. The token must not be good for that one.
    pub enum Resource {
        /// The attacker's server.
        OtherHost = "other-host",
        /// The same path at a host whose name begins with the right one.
        HostExtended = "host-extended",
        /// The same host and path, on another port.
        OtherPort = "other-port",
    }
}

keywords! {
    /// Where the attacker puts markup that does nothing.
    pub enum Markup {
        /// In the client's name.
        Name = "name",
        /// In the client's `client_uri`, `policy_uri` and `tos_uri`, as a `javascript:` URL.
        Links = "links",
        /// In an https `logo_uri` and `client_uri`.
        Logo = "logo",
        /// In the query of the client's registered redirect URI.
        Redirect = "redirect",
        /// In a redirect URI that is not registered.
        UnknownRedirect = "unknown-redirect",
        /// In a `client_id` that nobody was given, or in the URL of a client's document.
        ClientId = "client-id",
        /// In `state`.
        State = "state",
        /// In `scope`.
        Scope = "scope",
        /// In the `error_description` of a proxy's callback.
        UpstreamError = "upstream-error",
    }
}

keywords! {
    /// How the user comes not to approve.
    pub enum Person {
        /// They say no.
        Denies = "denies",
        /// They are signed in, and click on a page that the attacker's site has put in an invisible frame.
        Framed = "framed",
    }
}

keywords! {
    /// A legal way of writing the request.
    pub enum Form {
        /// With a parameter that nobody has defined, here and at the token endpoint.
        UnknownParameter = "unknown-parameter",
        /// With no `state`.
        NoState = "no-state",
        /// With spaces, `+`, `&`, `=` and `%` in `state`.
        OddState = "odd-state",
        /// With a `state` of 500 characters.
        LongState = "long-state",
        /// With a verifier of 128 characters, among them every mark that is allowed.
        LongVerifier = "long-verifier",
        /// With the scheme and host of `resource` in capitals.
        UpperCaseResource = "upper-case-resource",
        /// With the last of the registered redirect URIs.
        LastRedirect = "last-redirect",
        /// With a further scope that nobody has defined.
        UnknownScope = "unknown-scope",
        /// From a script on the attacker's site, with its Origin.
        FromScript = "from-script",
        /// Twice, with the same parameters.
        Twice = "twice",
    }
}

keywords! {
    /// What the sign-in has to show.
    pub enum Rule {
        /// The callback has the request's `state`.
        StateEchoed = "state-echoed",
        /// The callback has the query of the redirect URI.
        QueryKept = "query-kept",
        /// The callback has `iss`.
        IssSent = "iss-sent",
        /// The callback has the metadata's `issuer` as `iss`, exactly if the metadata says so.
        IssAsAdvertised = "iss-as-advertised",
        /// No form is answered with a redirect that sends it on to another site.
        FormsStay = "forms-stay",
        /// No other origin may read the authorization endpoint's answer.
        NoCors = "no-cors",
        /// Each page forbids framing.
        FramingForbidden = "framing-forbidden",
        /// The challenge cannot be read in the callback.
        ChallengeHidden = "challenge-hidden",
        /// The token response must not be stored.
        NoStore = "no-store",
        /// The access token lasts a day at most.
        ShortLived = "short-lived",
        /// The code and the tokens are long enough to hold 128 bits.
        Unguessable = "unguessable",
        /// The token has an audience.
        Audience = "audience",
        /// A token that is typed `at+jwt` is signed, and has the claims of RFC 9068.
        JwtProfile = "jwt-profile",
        /// A scope other than the one that was asked for is stated.
        ScopeReported = "scope-reported",
        /// The consent page has the client's name.
        ShowsName = "shows-name",
        /// It has the scopes.
        ShowsScopes = "shows-scopes",
        /// It has the host of the redirect URI.
        ShowsRedirect = "shows-redirect",
        /// It has the host of the client's document.
        ShowsClientHost = "shows-client-host",
        /// Each cookie that approving sets is named `__Host-…`, and is Secure.
        CookiesHostOnly = "cookies-host-only",
        /// Each is HttpOnly.
        CookiesHttpOnly = "cookies-http-only",
        /// Each is SameSite Lax or Strict.
        CookiesSameSite = "cookies-same-site",
        /// Each request upstream has a long `state` of its own.
        UpstreamStateFresh = "upstream-state-fresh",
        /// Neither the client nor the browser can read an upstream token or the proxy's secret.
        UpstreamHidden = "upstream-hidden",
    }
}
