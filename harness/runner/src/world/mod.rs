//! Everything around the target that lasts for the whole run.

mod people;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::io;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use hopcheck_core::Role;
use hopcheck_core::flow::Format;
use hopcheck_core::flow::call::{Deviation, Introspection};
use hopcheck_core::forge::header::OwnKey;
use hopcheck_core::forge::{Algorithm, Draft, Forge, Grant, Token, Unfit};
use hopcheck_core::ledger::{Ledger, unique};
use hopcheck_core::target::{Nodes, TargetFile};
use hopcheck_core::transcript::Headers;
use hopcheck_core::wire::jws::Jws;
use hopcheck_core::wire::oauth::{Parameters, s256};
use parking_lot::Mutex;
use serde_json::Value;
use tempfile::TempDir;
use url::Url;

pub(crate) use self::people::{OTHER_CLIENT, OTHER_USER, USER};
use crate::credentials::Holder;
use crate::holdings::Holdings;
use crate::http::Network;
use crate::party::{Parties, now};
use crate::target::{Output, Port};
use crate::{Error, Plan};

/// A token is reused for this many seconds. The times in tokens are ten minutes or more away from now.
const REUSE: u64 = 120;

/// A scope that no server knows.
pub(crate) const UNRELATED_SCOPE: &str = "hopcheck:unrelated";
pub(crate) const NEEDS_JWT: Unfit = Unfit("this needs a JWT, and the server takes opaque tokens");

/// What a valid token is made from.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Pass {
    pub grant: Grant,
    pub format: Format,
}

impl Pass {
    /// Takes the confirmation `method` out of `cnf`, and `cnf` too if that was its only one.
    pub fn unbind(&mut self, method: &str) {
        self.grant.identity.retain(|name, value| {
            let Some(methods) = value.as_object_mut().filter(|_| name == "cnf") else { return true };
            methods.shift_remove(method);
            !methods.is_empty()
        });
    }
}

type Recipe = (Pass, Option<Deviation>);
/// A token and its description.
pub(crate) type Minted = (Rc<Token>, String);

/// The parties, the network and the secrets of one run.
pub(crate) struct World<'a> {
    pub file: &'a TargetFile,
    /// The folder that the target file's paths are relative to.
    pub folder: &'a Path,
    /// The target's endpoint.
    pub resource: Url,
    pub parties: Parties,
    pub network: Network,
    pub ledger: Mutex<Ledger>,
    pub holder: Holder,
    /// Those of the user and of a second user.
    pub api_keys: [String; 2],
    /// The headers that name the default caller's workload and tenant.
    pub passport: Headers,
    /// What the launched programs print.
    pub output: Output,
    /// Held by the one trial that may have effects.
    pub floor: Arc<tokio::sync::Mutex<()>>,
    tokens: Mutex<HashMap<(Recipe, u64), Minted>>,
    /// Whether the target has been seen to serve only the users that it knows.
    pub shuns_newcomers: Cell<bool>,
    holdings: RefCell<Option<Holdings>>,
    started: Instant,
    scratch: TempDir,
    _ports: Vec<Port>,
}

impl<'a> World<'a> {
    pub async fn new(plan: &Plan<'a>) -> Result<Self, Error> {
        let file = plan.file;
        let launched = if file.url.is_none() { file.nodes.count() } else { 0 };
        let mut ports = (0..launched).map(|_| Port::reserve()).collect::<Result<Vec<_>, _>>()?;
        let resource = file.url.clone().unwrap_or_else(|| ports[0].endpoint(file));
        let mut nodes = Vec::from_iter(ports.iter().map(Port::address));
        if let Nodes::Listed(addresses) = &file.nodes {
            for address in addresses {
                let found = tokio::net::lookup_host(address).await.and_then(|found| {
                    found.min_by_key(SocketAddr::is_ipv6).ok_or_else(|| io::ErrorKind::NotFound.into())
                });
                nodes.push(found.map_err(|source| Error::Node { address: address.clone(), source })?);
            }
        }
        // An authorization server's `url` or `path` is its issuer's, and it may guard a resource beside that.
        let resource = resource.join("/mcp").ok().filter(|_| file.role == Role::AuthServer).unwrap_or(resource);
        let scratch = crate::scratch()?;
        let mut ledger = Ledger::default();
        let parties = Parties::start(file, plan.folder, scratch.path(), &mut ledger).await?;
        let mut network = Network::new(plan, &resource, nodes, &parties)?;
        if file.role == Role::A2aAgent {
            let more = (0..launched).map(|_| Port::reserve()).collect::<Result<Vec<_>, _>>()?;
            network.grpc_nodes.extend(more.iter().map(Port::address));
            ports.extend(more);
        }
        // They follow from the client secret, so they last as long as it does.
        let api_keys = ["user", "other"].map(|owner| s256(&format!("{owner} {}", parties.issuer.forge.client_secret)));
        api_keys.iter().for_each(|key| ledger.record("API key", key));
        let mut world = Self {
            file,
            folder: plan.folder,
            resource,
            parties,
            network,
            ledger: ledger.into(),
            holder: Holder::new(),
            api_keys,
            passport: Headers::default(),
            output: Output::default(),
            floor: Arc::default(),
            tokens: Mutex::default(),
            shuns_newcomers: Cell::default(),
            holdings: RefCell::default(),
            started: Instant::now(),
            scratch,
            _ports: ports,
        };
        world.passport = world.passport_for(file.tenants.values().next(), None);
        world.prepare_sign_in();
        Ok(world)
    }

    pub fn forge(&self) -> &Arc<Forge> {
        &self.parties.issuer.forge
    }

    /// The target's resource identifier. A bare origin has no slash, as MCP asks.
    pub fn identifier(&self) -> String {
        let url = self.resource.as_str();
        if self.resource.path() == "/" { url.trim_end_matches('/') } else { url }.to_owned()
    }

    /// The issuer identifier of a target that is one, as far as the target file tells.
    pub fn own_issuer(&self) -> String {
        let origin = self.resource.origin().ascii_serialization();
        match (self.file.role, &self.file.url) {
            (Role::AuthServer, Some(url)) => url.as_str().trim_end_matches('/').to_owned(),
            (Role::AuthServer, None) => origin + self.file.path.as_deref().unwrap_or_default().trim_end_matches('/'),
            _ => origin,
        }
    }

    /// A loopback port that is ours, and so nobody else's.
    pub fn own_port(&self) -> u16 {
        Url::parse(&self.forge().attacker).ok().and_then(|url| url.port()).unwrap_or_default()
    }

    /// The redirect URIs of two native clients at `host`, the user's and the attacker's, on ports that are ours.
    pub fn loopback_redirects(&self, host: &str) -> [String; 2] {
        let users = Url::parse(&self.forge().downstream).ok().and_then(|url| url.port()).unwrap_or_default();
        [format!("http://{host}:{users}/callback"), format!("http://{host}:{}/attacker", self.own_port())]
    }

    /// Has the target's own tokens stand in for ours from now on.
    pub fn hold(&self, holdings: Holdings) {
        holdings.others.iter().flatten().chain([&holdings.user]).for_each(|token| self.conceal(token));
        self.holdings.replace(Some(holdings));
    }

    pub fn holdings(&self) -> Option<Holdings> {
        self.holdings.borrow().clone()
    }

    /// A path in the folder that is removed when the run ends.
    pub fn scratch(&self, name: impl AsRef<Path>) -> PathBuf {
        self.scratch.path().join(name)
    }

    /// A new token for `grant`, still open to changes.
    pub fn draft(&self, grant: &Grant) -> Draft<'_> {
        self.forge().draft(grant, &unique(), now())
    }

    /// Finishes a token. With `introspection`, that is how the issuer will answer when it is asked about it.
    pub fn issue(&self, draft: Draft<'_>, format: Format, introspection: Option<Introspection>) -> Token {
        let token = match format {
            Format::Jwt => draft.seal(),
            Format::Opaque => draft.seal_opaque(),
        };
        self.conceal(&token);
        self.parties.issuer.register(&token, introspection);
        token
    }

    /// Enters a token in the ledger.
    pub fn conceal(&self, token: &Token) {
        // A signature of zeroes is no secret, and would be found in any Base64 of silence or of a black picture.
        if token.secret().bytes().any(|byte| byte != b'A') {
            self.ledger.lock().record("token secret", token.secret());
        }
    }

    /// Keeps a secret of the target's out of reports.
    pub fn withhold(&self, secret: &str) {
        // A JWT's claims help a reader, and its signature is what makes it a secret.
        let signature =
            secret.rsplit_once('.').filter(|_| Jws::parse(secret).is_some()).map(|(_, signature)| signature);
        self.ledger.lock().record_private(signature.unwrap_or(secret));
    }

    /// The same for each code, token and secret in a `form` or a `json` object.
    pub fn withhold_all(&self, form: &str, json: &Value) {
        const SECRETS: [&str; 7] = [
            "code",
            "access_token",
            "refresh_token",
            "id_token",
            "device_code",
            "client_secret",
            "registration_access_token",
        ];
        let form = if json.is_null() { Parameters::parse(form) } else { Parameters::default() };
        SECRETS
            .iter()
            .filter_map(|name| json[name].as_str().or(form.get(name)))
            .for_each(|secret| self.withhold(secret));
    }

    /// A valid token.
    pub fn valid_token(&self, pass: &Pass) -> Rc<Token> {
        self.mint(pass, None).expect("only a change can be unfit").0
    }

    /// A token with the change that `deviation` makes to one. The issuer vouches for it if it could have issued it.
    /// Variants share their tokens, since an RSA signature costs more than a request.
    pub fn mint(&self, pass: &Pass, deviation: Option<Deviation>) -> Result<Minted, Unfit> {
        if let Some(holdings) = self.holdings() {
            return self.tamper_with(holdings.token(pass), deviation);
        }
        let key = ((pass.clone(), deviation), self.started.elapsed().as_secs() / REUSE);
        if let Some(minted) = self.tokens.lock().get(&key) {
            return Ok(minted.clone());
        }
        let (mut draft, format) = (self.draft(&pass.grant), pass.format);
        let tamper = deviation.as_ref().and_then(Deviation::tamper);
        let description = match tamper {
            Some(tamper) if format == Format::Opaque && !tamper.suits_opaque() => return Err(NEEDS_JWT),
            Some(tamper) => tamper.apply(&mut draft)?,
            None => "a valid token".to_owned(),
        };
        let introspection = tamper.filter(|tamper| !tamper.is_issuable()).map(|_| Introspection::Inactive);
        let minted = (Rc::new(self.issue(draft, format, introspection)), description);
        // A target caches what it fetches, so a URL in a token shows a fetch only the first time.
        if !matches!(deviation, Some(Deviation::OwnKey(_))) {
            self.tokens.lock().insert(key, minted.clone());
        }
        Ok(minted)
    }

    /// A token that the target issued, with a change that needs no key of the target's.
    fn tamper_with(&self, token: &Rc<Token>, deviation: Option<Deviation>) -> Result<Minted, Unfit> {
        let Some(tamper) = deviation.as_ref().and_then(Deviation::tamper) else {
            return Ok((token.clone(), "a valid token".to_owned()));
        };
        let mut draft = match self.forge().redraft(&token.text) {
            Some(draft) => draft,
            None if tamper.suits_opaque() => self.draft(&Grant::bare(Algorithm::Es256)),
            None => return Err(NEEDS_JWT),
        };
        // The id in a URL is what ties a fetch to its trial, and a target may need its own id in any other token.
        if matches!(
            deviation,
            Some(Deviation::OwnKey(OwnKey::Jku | OwnKey::JkuBehindIssuersName | OwnKey::X5u | OwnKey::IssuerDiscovery))
        ) {
            draft.claim("jti", Some(unique().into()));
        }
        let description = tamper.apply(&mut draft)?;
        Ok((Rc::new(self.issue(draft, Format::Jwt, Some(Introspection::Inactive))), description))
    }
}
