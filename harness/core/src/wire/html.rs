//! HTML parsed within limits. Its own rules take time that grows with the square of the nesting and of a tag's
//! attributes, and they open unclosed tags again in each later block, so a small page can make a great many elements.

use std::cell::{Cell, OnceCell};

use html5ever::TokenizerResult;
use html5ever::tokenizer::{BufferQueue, Token, TokenSink, TokenSinkResult, Tokenizer};
use html5ever::tree_builder::{TreeBuilder, TreeSink};
use scraper::{Html, HtmlTreeSink};

pub(super) const LARGEST: usize = 2 << 20;
const MOST_TAGS: usize = 10_000;
const MOST_NODES: usize = 3 * MOST_TAGS;
const MOST_ATTRIBUTES: usize = 100_000;
const MOST_ATTRIBUTES_IN_TAG: usize = 1_000;
/// The tokenizer shows a tag only once it ends. Until then, each of its words may be an attribute.
const MOST_WORDS_IN_TAG: usize = 50_000;
const WORDS_AT_ONCE: usize = 1_000;

type Handle = <HtmlTreeSink as TreeSink>::Handle;

/// The document in `html`. An error names the limit that it is over.
pub(super) fn parse(html: &str) -> Result<Html, String> {
    if html.len() > LARGEST {
        return Err(format!("a page over the limit of {} MiB", LARGEST >> 20));
    }
    if html.matches('<').count() > MOST_TAGS {
        return Err(format!("a page over the limit of {MOST_TAGS} tags"));
    }
    let (tokenizer, input) = (Tokenizer::new(Meter::new(), Default::default()), BufferQueue::default());
    let meter = &tokenizer.sink;
    let mut rest = html;
    while !rest.is_empty() && meter.excess.get().is_none() {
        let (chunk, after) = rest.split_at(end_of_words(rest));
        meter.open_words.update(|words| words + WORDS_AT_ONCE);
        input.push_back(chunk.into());
        while !matches!(tokenizer.feed(&input), TokenizerResult::Done) {}
        meter.limit(meter.open_words.get(), MOST_WORDS_IN_TAG, "words in one tag or comment");
        rest = after;
    }
    tokenizer.end();
    let Meter { builder, excess, .. } = tokenizer.sink;
    excess.into_inner().map_or_else(|| Ok(builder.sink.finish()), Err)
}

/// Where the first `WORDS_AT_ONCE` words end. A word starts wherever an attribute could.
fn end_of_words(html: &str) -> usize {
    let is_gap = |byte: u8| byte.is_ascii_whitespace() || b"/\"'".contains(&byte);
    let pairs = html.as_bytes().windows(2).enumerate();
    let mut starts = pairs.filter(|(_, pair)| is_gap(pair[0]) && !pair[1].is_ascii_whitespace());
    starts.nth(WORDS_AT_ONCE - 1).map_or(html.len(), |(gap, _)| gap + 1)
}

/// Hands tokens to the tree builder until a limit is passed.
struct Meter {
    builder: TreeBuilder<Handle, HtmlTreeSink>,
    nodes: Cell<usize>,
    attributes: Cell<usize>,
    /// The words read since the last token.
    open_words: Cell<usize>,
    excess: OnceCell<String>,
}

impl Meter {
    fn new() -> Self {
        Self {
            builder: TreeBuilder::new(HtmlTreeSink::new(Html::new_document()), Default::default()),
            nodes: Cell::default(),
            attributes: Cell::default(),
            open_words: Cell::default(),
            excess: OnceCell::new(),
        }
    }

    fn limit(&self, count: usize, most: usize, what: &str) {
        if count > most {
            self.excess.get_or_init(|| format!("a page over the limit of {most} {what}"));
        }
    }

    /// Counts what the last token added. Its own attributes count even if they made no element: a second `<body>`
    /// gives them to the first.
    fn count(&self, in_token: usize) {
        let document = self.builder.sink.0.borrow();
        let nodes = document.tree.values();
        let added = nodes.len() - self.nodes.replace(nodes.len());
        let elements = nodes.rev().take(added).filter_map(|node| node.as_element());
        let in_elements: usize = elements.map(|element| element.attrs.len()).sum();
        self.attributes.update(|attributes| attributes + in_elements.max(in_token));
        self.limit(in_token, MOST_ATTRIBUTES_IN_TAG, "attributes in one tag");
        self.limit(self.nodes.get(), MOST_NODES, "nodes");
        self.limit(self.attributes.get(), MOST_ATTRIBUTES, "attributes");
    }
}

impl TokenSink for Meter {
    type Handle = Handle;

    fn process_token(&self, token: Token, line: u64) -> TokenSinkResult<Handle> {
        if self.excess.get().is_some() || matches!(token, Token::ParseError(_)) {
            return TokenSinkResult::Continue;
        }
        self.open_words.set(0);
        let attributes = if let Token::TagToken(tag) = &token { tag.attrs.len() } else { 0 };
        let next = self.builder.process_token(token, line);
        self.count(attributes);
        next
    }

    fn end(&self) {
        self.builder.end();
    }

    fn adjusted_current_node_present_but_not_in_html_namespace(&self) -> bool {
        self.builder.adjusted_current_node_present_but_not_in_html_namespace()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn attributes(count: usize, gap: &str) -> String {
        (0..count).map(|index| format!("a{index}{gap}")).collect()
    }

    #[test]
    fn a_small_page_that_makes_much_is_refused() {
        let reopened = |unclosed: String| parse(&format!("<p>{unclosed}{}", "<p>x".repeat(1500))).unwrap_err();
        assert!(reopened((0..1500).map(|index| format!("<b a={index}>")).collect()).ends_with("30000 nodes"));
        assert!(reopened(format!("<b {}>", attributes(900, " "))).ends_with("100000 attributes"));
    }

    #[test]
    fn a_tag_with_very_many_attributes_is_refused() {
        for (start, gap) in [("<p ", " "), ("</p ", "/"), ("<p ", "='>'")] {
            let error = parse(&format!("{start}{}>", attributes(1001, gap))).unwrap_err();
            assert!(error.ends_with("1000 attributes in one tag"), "{error}");
        }
        for gap in [" ", "/", "=''"] {
            let error = parse(&format!("<p {}>", format!("a{gap}").repeat(60_000))).unwrap_err();
            assert!(error.ends_with("words in one tag or comment"), "{error}");
        }
    }

    #[test]
    fn long_scripts_and_drawings_parse_as_they_do_with_no_limits() {
        let (script, path) = ("f('é', a / 2);\r\n".repeat(60_000), "M 1 2 ".repeat(10_000));
        let html = format!("<script>{script}</script><svg><path d='{path}'/><![CDATA[<]]></svg><p>&amp; a");
        assert!(parse(&html).unwrap().html() == Html::parse_document(&html).html());
    }
}
