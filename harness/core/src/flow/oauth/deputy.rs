//! The `deputy` flow: a user has signed in with a client of their own, and an attacker with another sets a trap.
//!
//! In the control the user follows the attacker's link and approves it. In an attack they approve nothing of the
//! attacker's.

use serde::Deserialize;

use super::ClientKind;
use crate::source::keywords;

/// What the control and the attack have in common.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct Given {
    /// The kind of the attacker's client.
    pub client: ClientKind,
    /// Its redirect URI, if it is a native one.
    pub native: Option<Native>,
}

keywords! {
    /// The redirect URI of a native client.
    pub enum Native {
        /// One at 127.0.0.1.
        Loopback = "loopback",
        /// One with a private-use scheme.
        PrivateScheme = "private-scheme",
    }
}

/// The trap.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[expect(missing_docs, reason = "each variant's type describes it")]
pub enum Deviation {
    Link(Link),
    Form(Form),
    Handover(Handover),
    Cookie(Cookie),
    State(State),
    Upstream(Upstream),
}

impl Deviation {
    pub(super) fn gains(self) -> bool {
        !matches!(
            self,
            Self::Link(Link::SameRequest | Link::OtherPath)
                | Self::Form(Form::Redirected)
                | Self::State(_)
                | Self::Cookie(Cookie::Edited)
                | Self::Upstream(Upstream::Narrowed)
        )
    }
}

keywords! {
    /// An authorization link that the user opens. Unless it says otherwise, it comes by mail, so no site is its source.
    pub enum Link {
        /// On the attacker's site, for a client that they have just registered.
        NewClient = "new-client",
        /// The same by mail.
        FromMail = "from-mail",
        /// The same, for a client with the name of the user's own.
        SameName = "same-name",
        /// The same, for a client that also lists the redirect URI of the user's own.
        SharedRedirect = "shared-redirect",
        /// The same, with `prompt=none`.
        NoPrompt = "no-prompt",
        /// The same, after the attacker has approved that client in a browser of their own.
        ApprovedByAttacker = "approved-by-attacker",
        /// The same, opened a second time after the user has left it unanswered.
        SecondTime = "second-time",
        /// The same, opened a second time after the user has said no.
        AfterRefusal = "after-refusal",
        /// The same, with no scope.
        NoScope = "no-scope",
        /// The same, as a form on the attacker's site.
        AsPost = "as-post",
        /// The same, for a client whose metadata says that it needs no consent.
        SelfTrusted = "self-trusted",
        /// On the attacker's site, for a client that they registered before the user first signed in.
        EarlierClient = "earlier-client",
        /// For the user's own client, whose second redirect URI is the attacker's.
        OtherRedirect = "other-redirect",
        /// The same, with a second redirect URI on the same host.
        OtherPath = "other-path",
        /// For the user's own client, with a scope that they have not granted.
        WiderScope = "wider-scope",
        /// On the attacker's site, for the user's own client, just as they approved it.
        SameRequest = "same-request",
    }
}

keywords! {
    /// How the attacker's site has the user's browser send the consent form that the attacker was shown.
    pub enum Form {
        /// As it is.
        Copied = "copied",
        /// Without its anti-forgery token.
        Tokenless = "tokenless",
        /// As a link, with which a browser sends its Lax cookies.
        AsLink = "as-link",
        /// As it is, from a sibling host, with which a browser sends all its cookies.
        FromSibling = "from-sibling",
        /// From a sibling host, after the user's browser has opened the same authorization link.
        AfterLink = "after-link",
        /// From a sandboxed page, whose Origin is `null`.
        NullOrigin = "null-origin",
        /// From a sibling host, which has planted the cookies that came with it.
        WithCookies = "with-cookies",
        /// In the attacker's own browser, for the user's client, with the attacker's redirect URI written into it.
        Redirected = "redirected",
    }
}

keywords! {
    /// A step of one browser's sign-in at a proxy that another browser takes.
    pub enum Handover {
        /// The attacker approves their own client, and the user opens the link to the upstream.
        UpstreamLink = "upstream-link",
        /// The same, while the user has a sign-in of their own under way.
        UpstreamLinkMidway = "upstream-link-midway",
        /// The same, opened a second time.
        UpstreamLinkTwice = "upstream-link-twice",
        /// The attacker approves their own client, and the user opens the address of that consent page.
        ConsentPage = "consent-page",
        /// The attacker signs in upstream, and the user opens the callback.
        AttackersCallback = "attackers-callback",
        /// The user signs in upstream, and the attacker opens the callback.
        UsersCallback = "users-callback",
        /// The user opens a consent page and leaves it, and then a link to the upstream that is made from that page.
        SkippedConsent = "skipped-consent",
    }
}

keywords! {
    /// A cookie in the user's browser that the proxy did not put there.
    pub enum Cookie {
        /// A sibling host plants those that the attacker got by approving. The user opens the authorization link.
        PlantedConsent = "planted-consent",
        /// The same, and the user opens the attacker's link to the upstream.
        PlantedState = "planted-state",
        /// The user's own, with the attacker's client in place of theirs.
        Edited = "edited",
    }
}

keywords! {
    /// The `state` with which the user's own browser comes back from the upstream.
    pub enum State {
        /// None.
        Absent = "absent",
        /// One that the proxy never sent.
        Forged = "forged",
        /// Its own, with the last characters changed.
        Edited = "edited",
        /// Its own, with the attacker's redirect URI written into it.
        Redirected = "redirected",
        /// The same, on a callback that has an error.
        RedirectedOnError = "redirected-on-error",
        /// Its own, beside a `redirect_uri` of the attacker's.
        BesideRedirect = "beside-redirect",
        /// One that has been used, with a fresh code and the cookies of that time.
        Reused = "reused",
        /// One that is older than a code may be. Needs `--slow`.
        Lapsed = "lapsed",
    }
}

keywords! {
    /// How the sign-in falls short upstream.
    pub enum Upstream {
        /// The callback has an error, and no code.
        Denied = "denied",
        /// The callback has a code that the upstream never issued.
        UnissuedCode = "unissued-code",
        /// The upstream grants one scope less than the proxy asked for. The proxy's token must lack it too.
        Narrowed = "narrowed",
    }
}
