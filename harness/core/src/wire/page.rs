//! An HTML page, as far as a person with no JavaScript can use it.

use std::collections::HashMap;

use scraper::{ElementRef, Node};

use super::html::{LARGEST, parse};
use crate::transcript::Response;

const LONGEST_LABEL: usize = 500;

/// What a page shows and offers.
#[derive(Debug, Clone, Default)]
pub struct Page {
    /// Its title.
    pub title: String,
    /// The text that a person can read on it, with single spaces.
    pub text: String,
    /// Its forms.
    pub forms: Vec<Form>,
    /// The text and the address of each link.
    pub links: Vec<(String, String)>,
    /// Where its `<meta>` refresh leads.
    pub refresh: Option<String>,
    /// Its own scripts and its `onload` handler, or `None` if it runs no script at all.
    pub script: Option<String>,
    /// Whether an element has a handler that waits for a person.
    pub has_handlers: bool,
}

/// A form.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Form {
    /// Where it is sent. Empty for the page's own address.
    pub action: String,
    /// Whether it is sent by POST.
    pub is_post: bool,
    /// Its named controls, less the buttons.
    pub fields: Vec<Field>,
    /// The buttons that send it.
    pub buttons: Vec<Button>,
}

/// A control of a form. Each option of a `<select>` is one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Field {
    /// Its name.
    pub name: String,
    /// The value that it has when the page loads.
    pub value: String,
    /// What a person does with it.
    pub kind: Kind,
}

/// What a person does with a control.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Nothing.
    Hidden,
    /// Types text.
    Text,
    /// Types an email address.
    Email,
    /// Types a password.
    Password,
    /// Ticks it.
    Checkbox,
    /// Picks it from the others of its name.
    Choice {
        /// Whether it is picked when the page loads.
        is_preset: bool,
    },
}

/// A button that sends a form.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Button {
    /// What it says.
    pub label: String,
    /// Its name, or nothing.
    pub name: String,
    /// Its value.
    pub value: String,
    /// Its own `formaction`.
    pub action: Option<String>,
}

impl Response {
    /// Whether a browser would show it as HTML.
    pub fn is_page(&self) -> bool {
        self.headers.has_media_type("text/html")
            || self.headers.get("content-type").is_none() && self.body.trim_start().starts_with('<')
    }

    /// Whether its headers keep another site from showing it in a frame. `frame-ancestors` overrides X-Frame-Options.
    pub fn forbids_framing(&self) -> bool {
        let directives = self.headers.all("content-security-policy").flat_map(|policy| policy.split([';', ',']));
        let is_open = |source: &str| {
            let host = source.rsplit("://").next().unwrap_or_default();
            source.ends_with(':') || host == "*" || host.starts_with("*:")
        };
        let limits = directives.filter_map(|directive| {
            let mut words = directive.split_whitespace();
            words.next().filter(|name| name.eq_ignore_ascii_case("frame-ancestors")).map(|_| !words.any(is_open))
        });
        limits.max().unwrap_or_else(|| {
            let mut options = self.headers.all("x-frame-options").flat_map(|value| value.split(','));
            options.any(|option| matches!(option.trim().to_ascii_lowercase().as_str(), "deny" | "sameorigin"))
        })
    }
}

/// Whether `html` has an element or an attribute called `mark`, or a `javascript:` link that holds that word.
pub fn is_marked(html: &str, mark: &str) -> Result<bool, String> {
    let is_script = |url: &str| url.trim_start().to_ascii_lowercase().starts_with("javascript:") && url.contains(mark);
    let is_marked = |element: ElementRef<'_>| {
        let element = element.value();
        element.name() == mark || element.attr(mark).is_some() || element.attr("href").is_some_and(is_script)
    };
    Ok(html.contains(mark) && parse(html)?.root_element().descendent_elements().any(is_marked))
}

impl Page {
    /// Reads `html`. An error names the limit that it is over.
    pub fn parse(html: &str) -> Result<Self, String> {
        let document = parse(html)?;
        let root = document.root_element();
        let mut page = Self { text: readable(root, LARGEST), ..Self::default() };
        // A control may name a form that comes after it.
        let forms = root.descendent_elements().filter(|element| element.value().name() == "form");
        let (mut by_node, mut by_id) = (HashMap::new(), HashMap::new());
        for (index, form) in forms.enumerate() {
            by_node.insert(form.id(), index);
            by_id.entry(form.attr("id")).or_insert(index);
            page.forms.push(Form {
                action: form.attr("action").unwrap_or_default().to_owned(),
                is_post: form.attr("method").is_some_and(|method| method.eq_ignore_ascii_case("post")),
                ..Form::default()
            });
        }
        for element in root.descendent_elements() {
            let attribute = |name| element.attr(name).unwrap_or_default();
            page.has_handlers |= ["onclick", "onsubmit"].iter().any(|handler| element.attr(handler).is_some());
            match element.value().name() {
                "title" if page.title.is_empty() => page.title = squeezed(element.text()),
                "a" => page
                    .links
                    .extend(element.attr("href").map(|href| (readable(element, LONGEST_LABEL), href.to_owned()))),
                "meta" if attribute("http-equiv").eq_ignore_ascii_case("refresh") => {
                    page.refresh =
                        attribute("content").split_once('=').map(|(_, url)| url.trim_matches([' ', '\'', '"']).into());
                }
                "script" => page.script.get_or_insert_default().extend(element.text()),
                "body" if element.attr("onload").is_some() => page.script = Some(attribute("onload").to_owned()),
                "input" | "button" | "select" | "textarea" if element.attr("disabled").is_none() => {
                    let owner = match element.attr("form") {
                        Some(id) => by_id.get(&Some(id)),
                        None => element.ancestors().find_map(|ancestor| by_node.get(&ancestor.id())),
                    };
                    owner.inspect(|&&index| page.forms[index].add(element));
                }
                _ => {}
            }
        }
        Ok(page)
    }
}

impl Form {
    fn add(&mut self, control: ElementRef<'_>) {
        let attribute = |name| control.attr(name).unwrap_or_default().to_owned();
        let (name, value) = (attribute("name"), attribute("value"));
        let mut field =
            |kind, value| self.fields.extend((!name.is_empty()).then(|| Field { name: name.clone(), value, kind }));
        match (control.value().name(), attribute("type").to_ascii_lowercase().as_str()) {
            (_, "button" | "reset" | "file") => {}
            ("button", _) | (_, "submit" | "image") => {
                let labels =
                    [readable(control, LONGEST_LABEL), attribute("aria-label"), attribute("alt"), value.clone()];
                let label = labels.into_iter().find(|label| !label.is_empty()).unwrap_or_default();
                self.buttons.push(Button { label, name, value, action: control.attr("formaction").map(str::to_owned) });
            }
            ("select", _) => {
                for option in control.descendent_elements().filter(|element| element.value().name() == "option") {
                    let value = option.attr("value").map_or_else(|| readable(option, LONGEST_LABEL), str::to_owned);
                    field(Kind::Choice { is_preset: option.attr("selected").is_some() }, value);
                }
            }
            ("textarea", _) => field(Kind::Text, control.text().collect()),
            (_, "hidden") => field(Kind::Hidden, value),
            (_, "email") => field(Kind::Email, value),
            (_, "password") => field(Kind::Password, value),
            (_, "checkbox") => field(Kind::Checkbox, control.attr("value").unwrap_or("on").to_owned()),
            (_, "radio") => field(Kind::Choice { is_preset: control.attr("checked").is_some() }, value),
            _ => field(Kind::Text, value),
        }
    }
}

/// The text in `root` that a browser shows, up to about `most` bytes.
fn readable(root: ElementRef<'_>, mut most: usize) -> String {
    const INLINE: [&str; 10] = ["a", "b", "code", "em", "i", "mark", "span", "strong", "u", "wbr"];
    let (mut texts, mut pending) = (Vec::new(), vec![*root]);
    while let Some(node) = pending.pop().filter(|_| most > 0) {
        match node.value() {
            Node::Text(text) => {
                texts.push(&text[..text.floor_char_boundary(most)]);
                most = most.saturating_sub(text.len());
            }
            Node::Element(element) if ["head", "script", "style", "template", "noscript"].contains(&element.name()) => {
            }
            Node::Element(element) if element.attr("hidden").is_some() => {}
            other => {
                texts.extend(other.as_element().filter(|element| !INLINE.contains(&element.name())).map(|_| " "));
                pending.extend(node.children().rev());
            }
        }
    }
    squeezed(texts.into_iter())
}

fn squeezed<'a>(texts: impl Iterator<Item = &'a str>) -> String {
    Vec::from_iter(texts.collect::<String>().split_whitespace()).join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transcript::Headers;

    #[test]
    fn a_control_belongs_to_the_form_that_it_names() {
        let page = Page::parse(
            "<button form=b name=go value=1> Go <b>on</b></button><form id=a><input name=x disabled>\
             <input name=y></form><form id=b method=POST action='/b?c=1&amp;d=2'>\
             <input type=hidden name=t value='&lt;'></form>",
        );
        let [a, b] = &page.unwrap().forms[..] else { panic!() };
        assert_eq!((a.fields.len(), a.buttons.len(), a.is_post), (1, 0, false));
        assert_eq!((b.action.as_str(), b.fields[0].value.as_str(), b.is_post), ("/b?c=1&d=2", "<", true));
        assert_eq!(b.buttons[0].label, "Go on");
    }

    #[test]
    fn only_what_is_shown_is_text() {
        let html = "<title>T</title><p>a <i hidden>b</i><script>c</script><input type=hidden value=d><!-- e -->\n f";
        assert_eq!(Page::parse(html).unwrap().text, "a f");
    }

    #[test]
    fn escaped_markup_is_no_mark() {
        let marked = |html| is_marked(html, "mark").unwrap();
        assert!(marked("<mark>") && marked("<p title='' mark ''>") && marked("<a href=' JavaScript:mark'>"));
        assert!(!marked("&lt;mark&gt;") && !marked("<p title='<mark>'>") && !marked("<script>'<mark>'</script>"));
    }

    #[test]
    fn frame_ancestors_overrides_x_frame_options() {
        let forbids = |headers: &[(&str, &str)]| {
            let headers = Headers(headers.iter().map(|&(name, value)| (name.into(), value.into())).collect());
            Response { headers, ..Response::default() }.forbids_framing()
        };
        let (policy, deny) = ("content-security-policy", ("x-frame-options", "Deny"));
        assert!(forbids(&[deny]) && forbids(&[(policy, "default-src 'none'; frame-ancestors https://*.own.test")]));
        assert!(!forbids(&[(policy, "default-src 'none'")]) && !forbids(&[("x-frame-options", "ALLOW-FROM a.test")]));
        assert!(!forbids(&[deny, (policy, "frame-ancestors *")]) && !forbids(&[(policy, "frame-ancestors https:")]));
    }
}
