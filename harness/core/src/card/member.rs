//! Names a place in a card, as in `skills[0].tags`.

use std::fmt;

use serde_json::Value;

use super::{items, members};

/// The most members that are named for one fault. A card can have a great many, each with a long name.
pub(super) const MAX_NAMED: usize = 100;

/// The way from the card to one of its values. It borrows each step, so it costs nothing until it is shown.
#[derive(Debug, Clone, Copy)]
pub(super) enum Member<'a> {
    Card,
    Named(&'a Member<'a>, &'a str),
    Item(&'a Member<'a>, usize),
}

impl<'a> Member<'a> {
    pub(super) fn named(&'a self, name: &'a str) -> Self {
        Self::Named(self, name)
    }

    pub(super) fn item(&'a self, index: usize) -> Self {
        Self::Item(self, index)
    }

    /// The member's own name, or for an item that of its array.
    pub(super) fn name(&self) -> &str {
        match self {
            Self::Card => "",
            Self::Named(_, name) => name,
            Self::Item(array, _) => array.name(),
        }
    }

    /// Whether it is the card's member `name`, or inside that.
    pub(super) fn is_within(&self, name: &str) -> bool {
        match self {
            Self::Card => false,
            Self::Named(Self::Card, own) => *own == name,
            Self::Named(outer, _) | Self::Item(outer, _) => outer.is_within(name),
        }
    }

    /// Calls `visit` with `value`, which is at this place, and with every value inside it.
    pub(super) fn walk(&self, value: &Value, visit: &mut impl FnMut(&Member<'_>, &Value)) {
        visit(self, value);
        members(value).for_each(|(name, value)| self.named(name).walk(value, visit));
        items(value).iter().enumerate().for_each(|(index, value)| self.item(index).walk(value, visit));
    }
}

impl fmt::Display for Member<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Card => Ok(()),
            Self::Named(Self::Card, name) => f.write_str(&brief(name)),
            Self::Named(object, name) => write!(f, "{object}.{}", brief(name)),
            Self::Item(array, index) => write!(f, "{array}[{index}]"),
        }
    }
}

/// As much of a card's `text` as a message has room for.
pub(super) fn brief(text: &str) -> String {
    const ROOM: usize = 80;
    match text.char_indices().nth(ROOM) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// `members` for a message, or the first of them if they are many.
pub fn listed(members: &[String]) -> String {
    const ROOM: usize = 20;
    match members.split_at(members.len().min(ROOM)) {
        (named, []) => format!("`{}`", named.join("`, `")),
        (named, _) => format!("`{}` and more", named.join("`, `")),
    }
}
