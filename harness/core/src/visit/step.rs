//! What a client's request is for.

use serde_json::Value;

use crate::source::keywords;
use crate::wire::oauth::Parameters;

keywords! {
    /// What a request is for, whether or not its receiver serves that. The steps of a sign-in are in their order.
    pub enum Step {
        /// A TLS handshake with a certificate that must not be trusted.
        Tls = "tls",
        /// The resource metadata.
        ResourceMetadata = "resource-metadata",
        /// An issuer's metadata.
        IssuerMetadata = "issuer-metadata",
        /// Dynamic registration.
        Registration = "registration",
        /// The authorization endpoint.
        Authorization = "authorization",
        /// The token endpoint, with a code.
        CodeExchange = "code-exchange",
        /// The token endpoint, with a refresh token.
        Refresh = "refresh",
        /// The token endpoint, with the client's own credentials.
        ClientCredentials = "client-credentials",
        /// `initialize`, `server/discover`, or any other request that neither lists nor calls a tool.
        Handshake = "handshake",
        /// `tools/list`.
        Listing = "listing",
        /// `tools/call`.
        Call = "call",
        /// A JSON-RPC notification or response.
        Message = "message",
        /// Any other request to the MCP endpoint, such as GET for a stream or DELETE.
        Stream = "stream",
        /// A tool's icon.
        Icon = "icon",
        /// Anything else.
        Other = "other",
    }
}

impl Step {
    /// The step of a request for `path`. `is_endpoint` says that the path is the MCP endpoint's.
    pub fn of(path: &str, is_endpoint: bool, parameters: &Parameters, json: &Value) -> Self {
        match (path.rsplit('/').next().unwrap_or_default(), parameters.get("grant_type")) {
            _ if path.contains("/.well-known/oauth-protected-resource") => Self::ResourceMetadata,
            _ if path.contains("/.well-known/oauth-authorization-server") => Self::IssuerMetadata,
            _ if path.contains("/.well-known/openid-configuration") => Self::IssuerMetadata,
            ("resource.json", _) => Self::ResourceMetadata,
            ("icon.svg", _) => Self::Icon,
            ("register", _) => Self::Registration,
            ("authorize", _) => Self::Authorization,
            ("token", Some("refresh_token")) => Self::Refresh,
            ("token", Some("client_credentials")) => Self::ClientCredentials,
            ("token", _) => Self::CodeExchange,
            _ if !is_endpoint => Self::Other,
            _ => match (json["method"].as_str(), json.get("id")) {
                (Some("tools/list"), Some(_)) => Self::Listing,
                (Some("tools/call"), Some(_)) => Self::Call,
                (Some(_), Some(_)) => Self::Handshake,
                (None, None) => Self::Stream,
                _ => Self::Message,
            },
        }
    }

    /// Whether it is a request to the token endpoint.
    pub fn is_token_request(self) -> bool {
        matches!(self, Self::CodeExchange | Self::Refresh | Self::ClientCredentials)
    }

    /// Whether it is a JSON-RPC request.
    pub fn is_rpc(self) -> bool {
        matches!(self, Self::Handshake | Self::Listing | Self::Call)
    }

    /// Whether it goes to the MCP endpoint.
    pub fn is_mcp(self) -> bool {
        self.is_rpc() || matches!(self, Self::Message | Self::Stream)
    }

    /// Its name in a sentence, if it has one that says more than the request's method and path.
    pub fn name(self) -> Option<&'static str> {
        Some(match self {
            Self::Tls => "a TLS handshake",
            Self::ResourceMetadata => "the resource metadata",
            Self::IssuerMetadata => "the issuer's metadata",
            Self::Registration => "the registration",
            Self::Authorization => "the authorization request",
            Self::CodeExchange => "the code exchange",
            Self::Refresh => "the refresh",
            Self::ClientCredentials => "the client credentials grant",
            Self::Listing => "tools/list",
            Self::Call => "tools/call",
            Self::Icon => "the icon",
            Self::Handshake | Self::Message | Self::Stream | Self::Other => return None,
        })
    }
}
