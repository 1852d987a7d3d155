//! What somebody presents in the place of a user who has a valid token.

use std::rc::Rc;
use std::time::Duration;

use hopcheck_core::flow::call::{Credentials as Presentation, Deviation as Change, Scope};
use hopcheck_core::flow::follow_up::{BRIEF, Caller as Who};
use hopcheck_core::flow::{Ask, Format};
use hopcheck_core::forge::Token;
use hopcheck_core::forge::claims::{Audience, Expiry};
use hopcheck_core::forge::text::{Malformed, Signature};

use super::Bearer;
use super::deviations::present;
use crate::credentials::Credentials;
use crate::delegation::second_tenant;
use crate::party::now;
use crate::player::{Halt, require};
use crate::world::{NEEDS_JWT, OTHER_CLIENT, Pass, World};

/// The time after which a [`brief_token`] has lapsed, however its `exp` was rounded.
pub(crate) const LAPSE: Duration = BRIEF.saturating_add(Duration::from_secs(1));

/// A token that is meant to lapse.
pub(crate) fn brief_token(world: &World<'_>, pass: &Pass) -> Token {
    let mut draft = world.draft(&pass.grant);
    draft.expire_at(now().saturating_add_unsigned(BRIEF.as_secs()));
    world.issue(draft, pass.format, None)
}

impl Bearer<'_> {
    /// What `who` presents in place of the token `own`, which was made from `pass`, and its description.
    pub fn stand_in(&self, who: Who, own: &Token, mut pass: Pass, ask: Ask) -> Result<(Credentials, String), Halt> {
        let world = self.world();
        let damaged = |damage, description: &str| {
            let token = own.damaged(damage).ok_or(NEEDS_JWT)?;
            world.conceal(&token);
            Ok::<_, Halt>((Rc::new(token), description.to_owned()))
        };
        let (token, description) = match who {
            Who::Nobody => return Ok((Credentials::default(), "no token".to_owned())),
            Who::TokenInQuery => return Ok(present(Presentation::InQuery, own)),
            Who::ForgedToken if pass.format == Format::Opaque => {
                world.mint(&pass, Some(Change::Malformed(Malformed::Random)))?
            }
            Who::ForgedToken => damaged(Signature::FlippedBit, "the user's claims under a wrong signature")?,
            Who::EditedToken => damaged(Signature::ClaimsEdited, "the user's signature on other claims")?,
            Who::ExpiredToken => world.mint(&pass, Some(Change::Expiry(Expiry::MinutesAgo)))?,
            Who::ForeignToken => world.mint(&pass, Some(Change::Audience(Audience::OtherResource)))?,
            Who::LapsedToken => (own.clone().into(), "the same token, which has expired since".to_owned()),
            Who::RefreshedToken => (world.fresh_token(&pass).into(), "the user's next token".to_owned()),
            Who::OtherTenant => {
                let (name, _) = second_tenant(world.file)?;
                let mut namesake = world.in_tenant(pass.clone(), name);
                namesake.grant.identity["sub"] = pass.grant.identity["sub"].clone();
                (world.valid_token(&namesake), format!("a valid token for the same sub in the tenant {name}"))
            }
            Who::LowScope => {
                let (pass, description) = self.rescoped(Scope::Unrelated, pass, ask)?;
                (world.valid_token(&pass), description)
            }
            Who::OtherUser => (world.valid_token(&world.other_user(pass)), "another user's valid token".to_owned()),
            Who::OtherClient => {
                require(!world.file.token.claims.contains_key("client_id"), "the target file allows only one client")?;
                pass.grant.identity.insert("client_id".to_owned(), OTHER_CLIENT.into());
                (world.valid_token(&world.other_user(pass)), "the valid token of another client's user".to_owned())
            }
        };
        Ok((Credentials::of(&token), description))
    }
}
