//! The attacker forges the user's consent: its form, or its cookie.

use hopcheck_core::flow::oauth::deputy::{Cookie, Form};
use hopcheck_core::transcript::Party;
use hopcheck_core::wire::encoded::rewritten;
use hopcheck_core::wire::oauth::Parameters;
use url::Url;

use super::deputy::Plot;
use crate::auth_server::stage::attackers_page;
use crate::browser::{Intent, Jar, Navigation, Until};
use crate::player::{Halt, require, skip};

const NO_COOKIE: &str = "the server keeps no cookie";

/// Has `change` rewrite each field of `form`, or drop it.
fn refill(form: &mut Navigation, change: impl Fn(&str, &str) -> Option<String>) {
    let fields = Parameters::parse(form.form.as_deref().or(form.url.query()).unwrap_or_default());
    let changed = fields.iter().filter_map(|(name, value)| Some((name.to_owned(), change(name, value)?)));
    let encoded = changed.collect::<Parameters>().encode();
    match &mut form.form {
        Some(body) => *body = encoded,
        None => form.url.set_query(Some(&encoded)),
    }
}

pub(super) async fn forge_form(plot: &mut Plot<'_>, how: Form) -> Result<(), Halt> {
    let stage = plot.stage;
    let mut attacker = stage.browser(Party::Attacker);
    let petition = if how == Form::Redirected { &plot.own } else { &plot.attackers };
    let (_, mut form) = stage.approach(&mut attacker, petition, Until::Approval).await?;
    let change = match how {
        Form::Copied | Form::FromSibling => "",
        Form::NullOrigin => ", with Origin: null",
        Form::Tokenless => {
            let is_token = |name: &str| ["csrf", "xsrf", "token", "nonce"].iter().any(|word| name.contains(word));
            refill(&mut form, |name, value| (!is_token(&name.to_lowercase())).then(|| value.to_owned()));
            " without its token"
        }
        Form::AsLink => {
            let fields = Parameters::parse(&form.form.take().unwrap_or_default());
            form.url.query_pairs_mut().extend_pairs(fields.iter());
            " as a GET"
        }
        Form::AfterLink => {
            plot.show(plot.attackers.link().by(attackers_page())).await;
            " after the same authorization link"
        }
        Form::WithCookies => {
            plant_all(plot, &attacker.jar, &form.url)?;
            " with the cookies that came with it"
        }
        Form::Redirected => {
            let [users, attackers] = &stage.manner().redirects;
            refill(&mut form, |_, value| Some(rewritten(value, users, attackers)));
            stage.probe("a consent form for the user's client, with the attacker's redirect URI written into it");
            return stage.code(&attacker.go(form, stage.trip(Intent::Approve, Until::End)).await).map(drop);
        }
    };
    let (form, place) = match how {
        Form::FromSibling | Form::AfterLink | Form::WithCookies => (form.by_sibling(), "a sibling host"),
        Form::NullOrigin => (form.by_sandbox(), "the attacker's site"),
        _ => (form.by(attackers_page()), "the attacker's site"),
    };
    let sent = format!("the attacker's consent form, which {place} has the user's browser send{change}");
    let code = plot.lure(form, &sent).await?;
    find_owner(plot, &code).await;
    Ok(())
}

pub(super) async fn plant(plot: &mut Plot<'_>, which: Cookie) -> Result<(), Halt> {
    let (stage, link) = (plot.stage, plot.attackers.link());
    stage.require_proxy()?;
    require(plot.first.has_decided, "no consent form was shown")?;
    if which == Cookie::Edited {
        plot.user.jar.has_secure().ok_or_else(|| skip(NO_COOKIE))?;
        let (own, theirs) = (&plot.own.client, &plot.attackers.client);
        for (old, new) in [(&own.id, &theirs.id), (&own.redirects[0], &theirs.redirects[0])] {
            plot.user.jar.rewrite(&link.url, |text| rewritten(text, old, new));
        }
        let sent = "a link for the attacker's client, whose id is written into the user's cookies";
        return plot.lure(link, sent).await.map(drop);
    }
    let mut attacker = stage.browser(Party::Attacker);
    let (_, upstream) = stage.approach(&mut attacker, &plot.attackers, Until::Upstream).await?;
    let sent = |what| format!("the attacker's {what}, after a sibling host has planted the attacker's cookies");
    if which == Cookie::PlantedState {
        plant_all(plot, &attacker.jar, &link.url)?;
        return plot.lure(upstream.by(attackers_page()), &sent("link to the upstream")).await.map(drop);
    }
    // A proxy may note the consent only when the sign-in is over.
    stage.code(&attacker.go(upstream, stage.trip(Intent::Approve, Until::End)).await)?;
    plant_all(plot, &attacker.jar, &link.url)?;
    let code = plot.lure(link.by_sibling(), &sent("authorization link")).await?;
    find_owner(plot, &code).await;
    Ok(())
}

fn plant_all(plot: &mut Plot<'_>, attackers: &Jar, url: &Url) -> Result<(), Halt> {
    let has_secure = attackers.has_secure().max(plot.user.jar.has_secure()).ok_or_else(|| skip(NO_COOKIE))?;
    let is_telling = has_secure || url.scheme() == "https";
    require(is_telling, "a server may keep Secure cookies for https; set `tls = true` in the target file")?;
    plot.user.jar.plant(attackers, url);
    Ok(())
}

/// Only its token shows whom `code` is for. A `sub` may differ by client, so the attacker's own is fetched too.
async fn find_owner(Plot { stage, attackers, .. }: &Plot<'_>, code: &str) {
    let reveal_both = async {
        stage.reveal(&attackers.client, &stage.obtain(&stage.redemption(attackers, code)?).await?).await;
        let own = stage.sign_in(&mut stage.browser(Party::Attacker), attackers).await?;
        Ok::<_, Halt>(stage.reveal(&attackers.client, &own).await)
    };
    // Without them, the oracle says that it cannot tell.
    let _ = stage.aside(reveal_both).await;
}
