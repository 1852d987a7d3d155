//! Everything around the target that lasts for the whole run.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use hopcheck_core::flow::Format;
use hopcheck_core::flow::call::Introspection;
use hopcheck_core::forge::{Draft, Forge, Grant, Token};
use hopcheck_core::ledger::{Ledger, unique};
use hopcheck_core::target::TargetFile;
use parking_lot::Mutex;
use tempfile::TempDir;
use url::Url;

use crate::http::Network;
use crate::party::{Parties, now};
use crate::target::Port;
use crate::{Error, Plan};

/// A valid token is reused for this many seconds, which leaves it most of its life.
const REUSE: i64 = 600;

/// The parties, the network and the secrets of one run.
pub(crate) struct World<'a> {
    pub file: &'a TargetFile,
    /// The target's endpoint.
    pub resource: Url,
    pub parties: Parties,
    pub network: Network,
    pub ledger: Mutex<Ledger>,
    valid_tokens: Mutex<HashMap<(Grant, Format, i64), Rc<Token>>>,
    scratch: TempDir,
    _port: Option<Port>,
}

impl<'a> World<'a> {
    pub async fn new(plan: &Plan<'a>) -> Result<Self, Error> {
        let file = plan.file;
        let (resource, port) = match &file.url {
            Some(url) => (url.clone(), None),
            None => {
                let port = Port::reserve()?;
                (port.endpoint(file), Some(port))
            }
        };
        let scratch =
            tempfile::Builder::new().prefix("hopcheck-").tempdir().map_err(Error::file(std::env::temp_dir()))?;
        let mut ledger = Ledger::default();
        let parties = Parties::start(file, plan.folder, scratch.path(), &mut ledger).await?;
        let network = Network::new(plan, &resource, &parties.authority)?;
        Ok(Self {
            file,
            resource,
            parties,
            network,
            ledger: ledger.into(),
            valid_tokens: Mutex::default(),
            scratch,
            _port: port,
        })
    }

    pub fn forge(&self) -> &Arc<Forge> {
        &self.parties.issuer.forge
    }

    /// The target's resource identifier. A bare origin has no slash, as MCP asks.
    pub fn identifier(&self) -> String {
        let url = self.resource.as_str();
        if self.resource.path() == "/" { url.trim_end_matches('/') } else { url }.to_owned()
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
        self.ledger.lock().record("token secret", token.secret());
    }

    /// A valid token for `grant`. Controls share it, since an RSA signature costs more than a request.
    pub fn valid_token(&self, grant: &Grant, format: Format) -> Rc<Token> {
        let mut tokens = self.valid_tokens.lock();
        let token = tokens.entry((grant.clone(), format, now() / REUSE));
        token.or_insert_with(|| self.issue(self.draft(grant), format, None).into()).clone()
    }
}
