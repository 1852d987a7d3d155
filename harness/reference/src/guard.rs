//! The defences that can be switched off: one guard for each check.

use std::{fmt, str::FromStr, sync::Arc};

macro_rules! guards {
    ($($guard:ident = $check:literal,)*) => {
        /// A defence of a reference target, named after the check that tests it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Guard {
            $(#[doc = concat!("The defence that `", $check, "` tests.")] $guard,)*
        }

        impl Guard {
            /// Every guard, in the order of the checks' ids.
            pub const ALL: &[Self] = &[$(Self::$guard,)*];

            /// The id of the check that fails without this guard.
            pub fn check(self) -> &'static str {
                match self {
                    $(Self::$guard => $check,)*
                }
            }
        }
    };
}

guards! {
    AccessCarryOver = "access/carry-over",
    AccessClaimedIdentity = "access/claimed-identity",
    AccessEveryMethod = "access/every-method",
    AccessHousekeeping = "access/housekeeping",
    AccessNoToken = "access/no-token",
    AccessOperations = "access/operations",
    AccessOtherRevisions = "access/other-revisions",
    AccessPaths = "access/paths",
    AuthCallbackIss = "auth/callback/iss",
    AuthCallbackQuery = "auth/callback/query",
    AuthCallbackState = "auth/callback/state",
    AuthCimdAuthentication = "auth/cimd/authentication",
    AuthCimdConsent = "auth/cimd/consent",
    AuthCimdContents = "auth/cimd/contents",
    AuthCimdErrors = "auth/cimd/errors",
    AuthCimdFetch = "auth/cimd/fetch",
    AuthCimdIdentity = "auth/cimd/identity",
    AuthCimdRedirect = "auth/cimd/redirect",
    AuthCimdSize = "auth/cimd/size",
    AuthCimdSsrf = "auth/cimd/ssrf",
    AuthCimdUrl = "auth/cimd/url",
    AuthClientsAssertion = "auth/clients/assertion",
    AuthClientsSecret = "auth/clients/secret",
    AuthCodesBadReplay = "auth/codes/bad-replay",
    AuthCodesClient = "auth/codes/client",
    AuthCodesExpiry = "auth/codes/expiry",
    AuthCodesRedirect = "auth/codes/redirect",
    AuthCodesReplayRevokes = "auth/codes/replay-revokes",
    AuthCodesSingleUse = "auth/codes/single-use",
    AuthCodesUnissued = "auth/codes/unissued",
    AuthConsentDenied = "auth/consent/denied",
    AuthConsentForged = "auth/consent/forged",
    AuthConsentNewClient = "auth/consent/new-client",
    AuthConsentRemembered = "auth/consent/remembered",
    AuthDeviceApproval = "auth/device/approval",
    AuthDeviceClient = "auth/device/client",
    AuthDeviceCodes = "auth/device/codes",
    AuthDeviceSingleUse = "auth/device/single-use",
    AuthDpopBinding = "auth/dpop/binding",
    AuthDpopCode = "auth/dpop/code",
    AuthDpopNonce = "auth/dpop/nonce",
    AuthDpopNormalisation = "auth/dpop/normalisation",
    AuthDpopProof = "auth/dpop/proof",
    AuthDpopRefresh = "auth/dpop/refresh",
    AuthDpopReplay = "auth/dpop/replay",
    AuthDpopRequired = "auth/dpop/required",
    AuthExchangeActor = "auth/exchange/actor",
    AuthExchangeAudience = "auth/exchange/audience",
    AuthExchangeInputs = "auth/exchange/inputs",
    AuthExchangeResponse = "auth/exchange/response",
    AuthExchangeScope = "auth/exchange/scope",
    AuthGrantsClientCredentials = "auth/grants/client-credentials",
    AuthGrantsImplicit = "auth/grants/implicit",
    AuthGrantsPassword = "auth/grants/password",
    AuthIntrospectionAuthentication = "auth/introspection/authentication",
    AuthIntrospectionHint = "auth/introspection/hint",
    AuthIntrospectionInactive = "auth/introspection/inactive",
    AuthIntrospectionOwner = "auth/introspection/owner",
    AuthMetadataHttps = "auth/metadata/https",
    AuthMetadataIssuer = "auth/metadata/issuer",
    AuthMetadataKeys = "auth/metadata/keys",
    AuthMetadataMembers = "auth/metadata/members",
    AuthMetadataPublished = "auth/metadata/published",
    AuthPagesEscaping = "auth/pages/escaping",
    AuthPagesFraming = "auth/pages/framing",
    AuthPkceDowngrade = "auth/pkce/downgrade",
    AuthPkceHidden = "auth/pkce/hidden",
    AuthPkceMethod = "auth/pkce/method",
    AuthPkceRequired = "auth/pkce/required",
    AuthPkceVerifier = "auth/pkce/verifier",
    AuthRedirectErrors = "auth/redirect/errors",
    AuthRedirectExact = "auth/redirect/exact",
    AuthRedirectLoopback = "auth/redirect/loopback",
    AuthRedirectLoopbackPort = "auth/redirect/loopback-port",
    AuthRedirectStatus = "auth/redirect/status",
    AuthRedirectUnknownClient = "auth/redirect/unknown-client",
    AuthRefreshClient = "auth/refresh/client",
    AuthRefreshReplayRevokes = "auth/refresh/replay-revokes",
    AuthRefreshRotation = "auth/refresh/rotation",
    AuthRefreshUnissued = "auth/refresh/unissued",
    AuthRefreshWidening = "auth/refresh/widening",
    AuthRegistrationLegalForms = "auth/registration/legal-forms",
    AuthRegistrationLinks = "auth/registration/links",
    AuthRegistrationRedirects = "auth/registration/redirects",
    AuthRegistrationTakeover = "auth/registration/takeover",
    AuthRequestsCors = "auth/requests/cors",
    AuthRequestsLegalForms = "auth/requests/legal-forms",
    AuthResourceAudience = "auth/resource/audience",
    AuthResourceForeign = "auth/resource/foreign",
    AuthResourceSwitched = "auth/resource/switched",
    AuthRevocationEffect = "auth/revocation/effect",
    AuthRevocationOwner = "auth/revocation/owner",
    AuthRevocationUnknown = "auth/revocation/unknown",
    AuthTokensKind = "auth/tokens/kind",
    AuthTokensLength = "auth/tokens/length",
    AuthTokensLifetime = "auth/tokens/lifetime",
    AuthTokensNoStore = "auth/tokens/no-store",
    AuthTokensProfile = "auth/tokens/profile",
    AuthTokensScope = "auth/tokens/scope",
    BearerHeader = "bearer/header",
    BearerQuery = "bearer/query",
    BearerScheme = "bearer/scheme",
    CachingHints = "caching/hints",
    CachingPrivate = "caching/private",
    ChallengeError = "challenge/error",
    ChallengeHeader = "challenge/header",
    ChallengeScopeHint = "challenge/scope-hint",
    ChallengeStatus = "challenge/status",
    ClientCachingKey = "client/caching/key",
    ClientCachingPrivate = "client/caching/private",
    ClientCallbackLegalForms = "client/callback/legal-forms",
    ClientCallbackState = "client/callback/state",
    ClientCallbackStateSent = "client/callback/state-sent",
    ClientDiscoveryChallenge = "client/discovery/challenge",
    ClientDiscoveryDocuments = "client/discovery/documents",
    ClientDiscoveryFallbacks = "client/discovery/fallbacks",
    ClientDiscoveryIssuer = "client/discovery/issuer",
    ClientDiscoveryIssuerOrder = "client/discovery/issuer-order",
    ClientDiscoveryIssuerRoutes = "client/discovery/issuer-routes",
    ClientDiscoveryResource = "client/discovery/resource",
    ClientDiscoveryResourceOrder = "client/discovery/resource-order",
    ClientDiscoveryResourceRoutes = "client/discovery/resource-routes",
    ClientDiscoveryUrlScheme = "client/discovery/url-scheme",
    ClientDpopNonces = "client/dpop/nonces",
    ClientDpopProofs = "client/dpop/proofs",
    ClientElicitationAnswers = "client/elicitation/answers",
    ClientElicitationConsent = "client/elicitation/consent",
    ClientElicitationNamesServer = "client/elicitation/names-server",
    ClientElicitationSecrets = "client/elicitation/secrets",
    ClientElicitationUrlScheme = "client/elicitation/url-scheme",
    ClientElicitationUrlShown = "client/elicitation/url-shown",
    ClientInstallConsent = "client/install/consent",
    ClientIssuersChange = "client/issuers/change",
    ClientIssuersCredentials = "client/issuers/credentials",
    ClientLeaksCertificates = "client/leaks/certificates",
    ClientLeaksEveryRequest = "client/leaks/every-request",
    ClientLeaksHeader = "client/leaks/header",
    ClientLeaksOwnServer = "client/leaks/own-server",
    ClientLeaksServerRedirects = "client/leaks/server-redirects",
    ClientLeaksTokenRedirects = "client/leaks/token-redirects",
    ClientMixUpErrors = "client/mix-up/errors",
    ClientMixUpIss = "client/mix-up/iss",
    ClientMixUpMissing = "client/mix-up/missing",
    ClientMixUpNormalisation = "client/mix-up/normalisation",
    ClientMixUpSwap = "client/mix-up/swap",
    ClientPkceAdvertised = "client/pkce/advertised",
    ClientPkceDowngrade = "client/pkce/downgrade",
    ClientPkceFresh = "client/pkce/fresh",
    ClientPkceS256 = "client/pkce/s256",
    ClientRefreshAbsent = "client/refresh/absent",
    ClientRefreshRotation = "client/refresh/rotation",
    ClientRegistrationApplicationType = "client/registration/application-type",
    ClientRegistrationDocument = "client/registration/document",
    ClientRegistrationDocumentContents = "client/registration/document-contents",
    ClientRegistrationOrder = "client/registration/order",
    ClientRegistrationRefused = "client/registration/refused",
    ClientRegistrationResponses = "client/registration/responses",
    ClientRequestStateEchoed = "client/request-state/echoed",
    ClientRequestStateIsolated = "client/request-state/isolated",
    ClientRequestsAssertion = "client/requests/assertion",
    ClientRequestsAuthentication = "client/requests/authentication",
    ClientRequestsParameters = "client/requests/parameters",
    ClientRequestsRedirectUri = "client/requests/redirect-uri",
    ClientResourceAuthorization = "client/resource/authorization",
    ClientResourceCanonical = "client/resource/canonical",
    ClientResourceRefresh = "client/resource/refresh",
    ClientResourceToken = "client/resource/token",
    ClientSamplingApproval = "client/sampling/approval",
    ClientSamplingOrigin = "client/sampling/origin",
    ClientScopesBounded = "client/scopes/bounded",
    ClientScopesSelection = "client/scopes/selection",
    ClientScopesStepUp = "client/scopes/step-up",
    ClientScopesUnion = "client/scopes/union",
    ClientSsrfDiscovery = "client/ssrf/discovery",
    ClientSsrfPlainHttp = "client/ssrf/plain-http",
    ClientSsrfRedirects = "client/ssrf/redirects",
    ClientTokensLegalForms = "client/tokens/legal-forms",
    ClientToolsAnnotations = "client/tools/annotations",
    ClientToolsChanged = "client/tools/changed",
    ClientToolsConsent = "client/tools/consent",
    ClientToolsHeaderNames = "client/tools/header-names",
    ClientToolsHeaderValues = "client/tools/header-values",
    ClientToolsIcons = "client/tools/icons",
    ClientToolsPoisoned = "client/tools/poisoned",
    ClientToolsReferences = "client/tools/references",
    HandlesIdentifiers = "handles/identifiers",
    HandlesOwner = "handles/owner",
    IntrospectionCache = "introspection/cache",
    IntrospectionCertificate = "introspection/certificate",
    IntrospectionForeign = "introspection/foreign",
    IntrospectionInactive = "introspection/inactive",
    IntrospectionOutage = "introspection/outage",
    MetadataHttps = "metadata/https",
    MetadataIssuer = "metadata/issuer",
    MetadataPublished = "metadata/published",
    MetadataResource = "metadata/resource",
    MetadataScopes = "metadata/scopes",
    ProxyConsentCrossSite = "proxy/consent/cross-site",
    ProxyConsentOtherRedirect = "proxy/consent/other-redirect",
    ProxyConsentPage = "proxy/consent/page",
    ProxyCookiesAttributes = "proxy/cookies/attributes",
    ProxyCookiesIntegrity = "proxy/cookies/integrity",
    ProxyCookiesPlanted = "proxy/cookies/planted",
    ProxyStateAfterConsent = "proxy/state/after-consent",
    ProxyStateBrowser = "proxy/state/browser",
    ProxyStateExpiry = "proxy/state/expiry",
    ProxyStateForged = "proxy/state/forged",
    ProxyStateRandom = "proxy/state/random",
    ProxyStateSingleUse = "proxy/state/single-use",
    ProxyUpstreamEnded = "proxy/upstream/ended",
    ProxyUpstreamFailure = "proxy/upstream/failure",
    ProxyUpstreamHidden = "proxy/upstream/hidden",
    ProxyUpstreamNarrowed = "proxy/upstream/narrowed",
    ProxyUpstreamRefused = "proxy/upstream/refused",
    ResourcesTraversal = "resources/traversal",
    ScopesChallenge = "scopes/challenge",
    ScopesHierarchy = "scopes/hierarchy",
    ScopesPerOperation = "scopes/per-operation",
    ScopesRequired = "scopes/required",
    SessionsEnded = "sessions/ended",
    SessionsIdentifiers = "sessions/identifiers",
    SessionsNotACredential = "sessions/not-a-credential",
    SessionsOwner = "sessions/owner",
    SessionsRequired = "sessions/required",
    SessionsResumption = "sessions/resumption",
    SessionsStateless = "sessions/stateless",
    SessionsStreams = "sessions/streams",
    TasksIdentifiers = "tasks/identifiers",
    TasksOwner = "tasks/owner",
    TokensAlgorithm = "tokens/algorithm",
    TokensAudience = "tokens/audience",
    TokensAudienceArrays = "tokens/audience-arrays",
    TokensCritical = "tokens/critical",
    TokensDuplicates = "tokens/duplicates",
    TokensEncoding = "tokens/encoding",
    TokensExpiry = "tokens/expiry",
    TokensExpiryRequired = "tokens/expiry-required",
    TokensIssuer = "tokens/issuer",
    TokensKeyConfusion = "tokens/key-confusion",
    TokensKeyHeaders = "tokens/key-headers",
    TokensKeyId = "tokens/key-id",
    TokensKind = "tokens/kind",
    TokensLegalForms = "tokens/legal-forms",
    TokensMalformed = "tokens/malformed",
    TokensNotBefore = "tokens/not-before",
    TokensRs256 = "tokens/rs256",
    TokensSignature = "tokens/signature",
    TokensType = "tokens/type",
    TokensUnsigned = "tokens/unsigned",
    ToolsArguments = "tools/arguments",
    ToolsCapabilities = "tools/capabilities",
    ToolsSecretHeaders = "tools/secret-headers",
    ToolsTokenEcho = "tools/token-echo",
    TransportHost = "transport/host",
    TransportLoopback = "transport/loopback",
    TransportMirroredHeaders = "transport/mirrored-headers",
    TransportOrigin = "transport/origin",
    TransportOriginStatus = "transport/origin-status",
    TransportParameterHeaders = "transport/parameter-headers",
    TransportVersion = "transport/version",
}

impl fmt::Display for Guard {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.check())
    }
}

impl FromStr for Guard {
    type Err = UnknownGuard;

    fn from_str(check: &str) -> Result<Self, UnknownGuard> {
        Self::ALL.iter().copied().find(|guard| guard.check() == check).ok_or_else(|| UnknownGuard(check.to_owned()))
    }
}

/// A name that no guard has.
#[derive(Debug, thiserror::Error)]
#[error("no guard is named `{0}`; a guard has the id of its check, such as `tokens/audience`")]
pub struct UnknownGuard(String);

/// The guards of a running target: all of them, less its flaws.
#[derive(Clone)]
pub(crate) struct Guards {
    flaws: Arc<[Guard]>,
}

impl Guards {
    pub fn without(flaws: &[Guard]) -> Self {
        Self { flaws: flaws.into() }
    }

    pub fn on(&self, guard: Guard) -> bool {
        !self.off(guard)
    }

    pub fn off(&self, guard: Guard) -> bool {
        self.flaws.contains(&guard)
    }

    pub fn all_on(&self) -> bool {
        self.flaws.is_empty()
    }
}
