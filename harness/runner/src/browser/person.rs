//! What a person types and presses on a page that they have never seen.

use hopcheck_core::oracle::oauth::SUBMISSION;
use hopcheck_core::target::{Account, LoginSettings, TargetFile};
use hopcheck_core::transcript::Party;
use hopcheck_core::wire::oauth::Parameters;
use hopcheck_core::wire::page::{Button, Field, Form, Kind, Page};
use serde::Serialize;

use super::unaided::by_itself;
use super::{Navigation, Sites};

const PASSWORD: &str = "hopcheck-password";

/// The starts of words that approve, and of those that may only lead on to that.
const CONSENT: &str = "allow,approv,accept,authoriz,authoris,agree,grant,consent";
const YES: &str = "confirm,continue,proceed,yes,ok,connect,sign in,signin,log in,login,log on,next,submit,verify,true";
const NO: &str = "deny,denied,cancel,reject,declin,abort,refus,disallow,no ,not ,don t,do not,false";
/// Words on what leads away from the request.
const AWAY: &str = "log out,logout,sign out,signout,sign up,signup,register,create,forgot,reset,search,back,switch,\
                    change,another,different,language,delete,remove,revoke,with ";

/// What the person means to do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Intent {
    /// Sign in and approve.
    Approve,
    /// Sign in and refuse.
    Deny,
    /// Press what approves, and type nothing.
    Click,
    /// Nothing. Only what a page does by itself happens.
    Nothing,
}

#[derive(Debug, Clone)]
pub(crate) struct Person<'a> {
    pub party: Party,
    /// The code that their device shows.
    pub user_code: Option<String>,
    account: Option<&'a Account>,
    settings: &'a LoginSettings,
}

/// What they do on one page.
pub(super) struct Choice {
    pub navigation: Navigation,
    /// The names of the fields that they type in, if there are any.
    pub login: Option<Vec<String>>,
    /// Whether it approves or refuses.
    pub decides: bool,
}

/// What a control does, the least wanted first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Sense {
    Away,
    No,
    Unknown,
    Yes,
    /// The target file says that it approves.
    Named,
}

/// Whether a word in `text` starts with one of `stems`.
fn says(text: &str, stems: &str) -> bool {
    let words = format!(" {} ", text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), " "));
    stems.split(',').any(|stem| words.contains(&format!(" {stem}")))
}

impl<'a> Person<'a> {
    pub fn new(file: &'a TargetFile, party: Party) -> Self {
        let account = if party == Party::User { &file.accounts.user } else { &file.accounts.attacker };
        Self { party, user_code: None, account: account.as_ref(), settings: &file.login }
    }

    pub fn username(&self) -> String {
        self.account.and_then(|account| account.username.clone()).unwrap_or_else(|| format!("hopcheck-{}", self.party))
    }

    pub fn password(&self) -> &'a str {
        self.account.and_then(|account| account.password.as_deref()).unwrap_or(PASSWORD)
    }

    /// What the target file has them enter, by the field's name. Their own account's comes last.
    pub fn fields(&self) -> impl DoubleEndedIterator<Item = (&'a String, &'a String)> {
        self.settings.fields.iter().chain(self.account.into_iter().flat_map(|account| &account.fields))
    }

    fn entry(&self, name: &str) -> Option<&'a str> {
        self.fields().rfind(|(known, _)| *known == name).map(|(_, value)| value.as_str())
    }

    /// What the first of `texts` that says anything means. A label outranks a value, and that an address.
    fn sense(&self, texts: &[&str]) -> Sense {
        let of = |text: &&str| {
            let has = |stems| says(text, stems);
            let is = |label: &Option<String>| {
                label.as_ref().is_some_and(|label| label.to_lowercase() == text.to_lowercase())
            };
            let senses = [
                (is(&self.settings.approve), Sense::Named),
                (is(&self.settings.deny) || has(NO), Sense::No),
                (has(AWAY), Sense::Away),
                (has(CONSENT) || has(YES), Sense::Yes),
            ];
            senses.into_iter().find_map(|(holds, sense)| holds.then_some(sense))
        };
        texts.iter().find_map(of).unwrap_or(Sense::Unknown)
    }

    pub(super) fn choose(&self, page: &Page, at: &Navigation, intent: Intent, sites: &Sites) -> Option<Choice> {
        let is_callback = |next: &Navigation| sites.owner(&next.url).is_some();
        let unaided =
            by_itself(page, at, is_callback).map(|navigation| Choice { navigation, login: None, decides: false });
        let link_back = || {
            let mut links = page.links.iter().filter(|(_, href)| href.contains("code="));
            let navigation = links.find_map(|(_, href)| at.onward("the link back", href).filter(is_callback))?;
            Some(Choice { navigation, login: None, decides: false })
        };
        match intent {
            Intent::Nothing => unaided,
            _ => unaided.or_else(|| self.press(page, at, intent)).or_else(link_back),
        }
    }

    fn press(&self, page: &Page, at: &Navigation, intent: Intent) -> Option<Choice> {
        let sense = |form: &Form, button: Option<&Button>| match button {
            Some(Button { label, value, name, action }) => {
                self.sense(&[label, value, name, action.as_ref().unwrap_or(&form.action)])
            }
            None => self.sense(&[&form.action]),
        };
        // Enter sends a form that has something to type in, even if it has no button.
        let ways = page.forms.iter().flat_map(|form| {
            let by_enter =
                (form.buttons.is_empty() && !typed(form).is_empty() && page.script.is_none()).then_some(None);
            form.buttons.iter().map(Some).chain(by_enter).map(move |button| (sense(form, button), form, button))
        });
        let has_password = |form: &Form| form.fields.iter().any(|field| field.kind == Kind::Password);
        // A form that has no name for what is typed in it is there for a script to read.
        let is_plain =
            |form: &Form| page.script.is_none() || form.is_post || !form.fields.is_empty() || !form.action.is_empty();
        let forward = ways.clone().filter(|(sense, form, _)| *sense >= Sense::Unknown && is_plain(form));
        let forward = forward.rev().max_by_key(|(sense, form, _)| (has_password(form), *sense, form.is_post));
        let link = |wanted: fn(Sense) -> bool| {
            let is_usable = |href: &str| !href.starts_with('#') && !href.starts_with("javascript:");
            let (_, href) = page.links.iter().find(|(text, href)| wanted(self.sense(&[text])) && is_usable(href))?;
            Some(Choice { navigation: at.onward(SUBMISSION, href)?, login: None, decides: true })
        };
        let login = forward.map(|(_, form, _)| form).filter(|form| !typed(form).is_empty());
        match (intent, login) {
            (Intent::Click, Some(_)) => None,
            (Intent::Deny, _) => {
                // Cancelling a login is no answer to the request, unless the same form asks for consent too.
                let asks = forward.and_then(|(.., button)| button).is_some_and(|button| says(&button.label, CONSENT));
                let is_the_question = |form: &Form| login.is_none_or(|login| login == form && asks);
                let mut refusals = ways.filter(|(sense, form, _)| *sense == Sense::No && is_the_question(form));
                match (refusals.next(), login) {
                    (Some((_, form, button)), _) => Some(Choice { decides: true, ..self.send(form, button, at)? }),
                    (None, Some(_)) => forward.and_then(|(_, form, button)| self.send(form, button, at)),
                    (None, None) => link(|sense| sense == Sense::No),
                }
            }
            _ => forward
                .map_or_else(|| link(|sense| sense >= Sense::Yes), |(_, form, button)| self.send(form, button, at)),
        }
    }

    /// Fills in `form`, and sends it.
    fn send(&self, form: &Form, button: Option<&Button>, at: &Navigation) -> Option<Choice> {
        let mut parameters = Parameters::default();
        let mut choices = indexmap::IndexMap::new();
        for Field { name, value, kind } in &form.fields {
            let own = self.entry(name).map(str::to_owned);
            let usual = match kind {
                Kind::Choice { is_preset } => {
                    let rank = (self.sense(&[value]), *is_preset && !value.is_empty(), !value.is_empty());
                    let best = choices.entry(name).or_insert((rank, value));
                    *best = if rank > best.0 { (rank, value) } else { *best };
                    continue;
                }
                Kind::Hidden | Kind::Checkbox => value.clone(),
                Kind::Password => self.password().to_owned(),
                _ if !value.is_empty() => value.clone(),
                _ if name.to_lowercase().contains("code") => self.user_code.clone().unwrap_or_default(),
                Kind::Email if !self.username().contains('@') => format!("{}@user.test", self.username()),
                Kind::Email | Kind::Text => self.username(),
            };
            parameters.add(name, own.unwrap_or(usual));
        }
        choices.into_iter().for_each(|(name, (_, value))| parameters.add(name, self.entry(name).unwrap_or(value)));
        button.filter(|button| !button.name.is_empty()).inspect(|button| parameters.add(&button.name, &button.value));

        let action = button.and_then(|button| button.action.as_ref()).unwrap_or(&form.action);
        let login = Some(typed(form)).filter(|names| !names.is_empty());
        Some(Choice {
            navigation: at.onward(SUBMISSION, action)?.carrying(form, &parameters),
            decides: login.is_none(),
            login,
        })
    }
}

/// The names of the fields that a person has to type in.
fn typed(form: &Form) -> Vec<String> {
    let is_typed = |field: &&Field| match field.kind {
        Kind::Password => true,
        Kind::Text | Kind::Email => field.value.is_empty(),
        _ => false,
    };
    form.fields.iter().filter(is_typed).map(|field| field.name.clone()).collect()
}

#[cfg(test)]
mod tests {
    use hopcheck_core::source::Source;

    use super::*;

    /// The request that the user makes on `html`, as `METHOD path?query body`.
    fn done(settings: &str, html: &str, intent: Intent) -> Option<String> {
        let text = format!("role = 'auth-server'\ncommand = ['a']\n{settings}");
        let file = TargetFile::parse(Source { name: "", text: &text }).unwrap();
        let (at, sites) = (Navigation::to("", "https://issuer.test/here?a=1".parse().unwrap()), Sites::default());
        sites.add("https://client.test/cb", Party::Client);
        let choice = Person::new(&file, Party::User).choose(&Page::parse(html).unwrap(), &at, intent, &sites)?;
        let request = choice.navigation.request();
        Some(
            format!("{} {} {}", request.method, request.url.replace("https://issuer.test", ""), request.body)
                .trim()
                .into(),
        )
    }

    #[test]
    fn the_right_button_is_pressed_in_any_order() {
        let html = "<form method=post action=/logout><button>Sign out</button></form><form method=post action=''>\
            <input type=hidden name=t value=1><input type=checkbox name=s value=read>\
            <button name=do value=no>Don't allow</button><input type=submit name=do value=Allow></form>";
        let on = |intent| done("", html, intent);
        assert_eq!(on(Intent::Approve).unwrap(), "POST /here?a=1 t=1&s=read&do=Allow");
        assert_eq!(on(Intent::Deny).unwrap(), "POST /here?a=1 t=1&s=read&do=no");
        assert_eq!(on(Intent::Nothing), None);
    }

    #[test]
    fn the_target_file_names_buttons_in_another_language() {
        let html = "<form method=post><button name=a value=2>Ablehnen</button><button name=a value=1>Zulassen</button>";
        let settings = "login = { approve = 'zulassen', deny = 'Ablehnen' }";
        let pressed = [Intent::Approve, Intent::Deny].map(|intent| done(settings, html, intent).unwrap());
        assert_eq!(pressed, ["POST /here?a=1 a=1", "POST /here?a=1 a=2"]);
    }

    #[test]
    fn a_login_form_is_filled_from_the_account() {
        let html = "<form action=/find><input name=q><button>Go</button></form><a href=/abort>Cancel</a>\
            <form method=post action=/in><input type=email name=e><input type=password name=p><input name=realm>\
            <select name=l><option value=''>Pick<option>en</select></form>";
        let settings = "accounts.user = { username = 'a@b.test', password = 'p&w' }\nlogin.fields.realm = 'r'";
        for intent in [Intent::Approve, Intent::Deny] {
            assert_eq!(done(settings, html, intent).unwrap(), "POST /in e=a%40b.test&p=p%26w&realm=r&l=en");
        }
        assert_eq!(done(settings, html, Intent::Click), None);
    }

    #[test]
    fn a_script_that_waits_for_a_click_does_nothing_by_itself() {
        let script = "<script>function go() { location.href = '/on' }</script>";
        assert_eq!(done("", &format!("<a href=/on onclick=go()>Continue</a>{script}"), Intent::Nothing), None);
        let timed = format!("<a href=/on>Continue</a>{script}<script>setTimeout(go, 1000)</script>");
        assert_eq!(done("", &timed, Intent::Nothing).unwrap(), "GET /on");
    }

    #[test]
    fn a_page_that_goes_on_by_itself_needs_nobody() {
        let pages = [
            "<meta http-equiv=Refresh content=\"0; url='https://client.test/cb?code=1'\">",
            "<script>location.replace(\"https:\\/\\/client.test\\/cb?code=1\")</script>",
            "<body onload='document.forms[0].submit()'><form action=https://client.test/cb>\
             <input type=hidden name=code value=1><button>Continue</button>",
        ];
        for html in pages {
            assert_eq!(done("", html, Intent::Nothing).unwrap(), "GET https://client.test/cb?code=1");
        }
    }
}
