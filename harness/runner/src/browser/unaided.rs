//! Where a page goes with nobody's help. Scripts are not run, so only their commonest shapes are recognised.

use hopcheck_core::wire::page::{Form, Kind, Page};

use super::Navigation;

const LABEL: &str = "the page's redirect";

pub(super) fn by_itself(page: &Page, at: &Navigation, is_callback: impl Fn(&Navigation) -> bool) -> Option<Navigation> {
    // On a page with a form, a refresh is for when the person has left it alone for too long.
    let refreshed = page.refresh.as_ref().filter(|_| page.forms.is_empty()).and_then(|url| at.onward(LABEL, url));
    let waits = |script: &&str| {
        page.has_handlers || ["click", "'submit'", "\"submit\""].iter().any(|event| script.contains(event))
    };
    let Some(script) = page.script.as_deref().filter(|script| !waits(script)) else { return refreshed };

    let is_automatic = |form: &&Form| {
        let is_hidden = !form.fields.is_empty() && form.fields.iter().all(|field| field.kind == Kind::Hidden);
        script.contains(".submit()") && is_hidden && form.buttons.len() <= 1
    };
    let sent = page.forms.iter().find(is_automatic).and_then(|form| {
        let parameters = form.fields.iter().map(|field| (field.name.clone(), field.value.clone())).collect();
        Some(at.onward(LABEL, &form.action)?.carrying(form, &parameters))
    });

    // A script's address counts if it brings a code to a client, or if the page offers it as its only link too.
    let mut literals = script.split(['"', '\'', '`']).map(|text| text.replace("\\/", "/").replace("\\u0026", "&"));
    let is_fallback = |text: &str| page.forms.is_empty() && matches!(&page.links[..], [(_, href)] if href == text);
    let moves = script.contains("location");
    let assigned = literals.find_map(|text| {
        let next = (text.contains("code=") || is_fallback(&text)).then(|| at.onward(LABEL, &text))??;
        (moves && (is_fallback(&text) || is_callback(&next))).then_some(next)
    });
    refreshed.or(sent).or(assigned)
}
