//! A request whose code or token is no good.

use hopcheck_core::flow::oauth::token::{Grant, Request};
use hopcheck_core::forge::Tamper;
use hopcheck_core::forge::header::Unsigned;
use hopcheck_core::ledger::unique;
use hopcheck_core::wire::encoded::edited;

use crate::auth_server::flow::grant::{Errand, Ready};
use crate::auth_server::stage::optional;
use crate::player::{Halt, require, skip};

/// Changes what `ready` presents, or what has become of it, and describes that.
pub(super) async fn spoil(errand: &Errand<'_>, how: Grant, ready: &mut Ready) -> Result<String, Halt> {
    let Errand { stage, client, given, .. } = errand;
    let name = ready.presents.ok_or_else(|| skip("this request presents no code or token"))?;
    let own = ready.call.form.get(name).unwrap_or_default().to_owned();
    let (instead, description) = match how {
        Grant::Unissued => (unique(), "that nobody issued"),
        Grant::Edited => (edited(&own), "whose last characters are changed"),
        Grant::Empty => (String::new(), "that is empty"),
        Grant::Unsigned => {
            let mut draft = stage.world().forge().redraft(&own).ok_or_else(|| skip(format!("the {name} is no JWT")))?;
            Unsigned::None.apply(&mut draft)?;
            (draft.seal().text, "whose alg is changed to none")
        }
        Grant::AccessToken => {
            let tokens = match ready.tokens.clone() {
                Some(tokens) => tokens,
                None => errand.sign_in().await?,
            };
            (tokens.access().to_owned(), "that is really an access token")
        }
        Grant::RefreshToken => {
            let tokens = ready.tokens.as_ref().ok_or_else(|| skip("this request follows no sign-in"))?;
            (tokens.get("refresh_token")?.to_owned(), "that is really a refresh token")
        }
        Grant::UserCode => {
            (ready.user_code.clone().ok_or_else(|| skip("this needs a device"))?, "that is the user code")
        }
        Grant::Raced => (own, "that is sent several times at once"),
        Grant::Pending | Grant::Denied | Grant::OnlyOpened | Grant::Forged => {
            require(given.request == Request::Device, "this needs a device")?;
            let description = match how {
                Grant::Pending => "that the user has not approved",
                Grant::Denied => "that the user has refused",
                Grant::OnlyOpened => "whose link the user has only opened",
                _ => "whose form the attacker's site had the user's browser send",
            };
            (own, description)
        }
        Grant::Spent => {
            stage.obtain(&ready.call).await?;
            (own, "that has just been used")
        }
        Grant::Superseded => {
            let (successor, mut again) = (stage.obtain(&ready.call).await?, ready.call.clone());
            again.form.set(name, Some(successor.get(name).unwrap_or(&own)));
            stage.obtain(&again).await?;
            (own, "that has been used, two refreshes ago")
        }
        Grant::Revoked => {
            optional(stage.obtain(&stage.revocation_call(client, &own)?).await)?;
            (own, "that has been revoked")
        }
        Grant::Lapsed => {
            stage.outlive_codes().await;
            (own, "that is older than `authorization.lifetime`")
        }
    };
    stage.conceal(&instead);
    ready.call.form.set(name, Some(instead));
    Ok(format!("a {name} {description}"))
}
