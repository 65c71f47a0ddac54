//! Text and JSON from outside, shown so that a person sees all that is in them.

use maud::{Markup, html};
use serde_json::Value;

use crate::{
    catalog::Tool,
    domain::{Object, text::HIDDEN},
};

/// Deeper values are shown as JSON, since each level takes some of a phone's width.
const DEEPEST_LEVEL: usize = 3;

/// What an element takes of the room, beside its text.
const ELEMENT: usize = 32;

/// Enough for any reason or message that the store keeps.
const ROOM_FOR_TEXT: usize = 160_000;

pub fn text(text: &str) -> Markup {
    Shown::within(ROOM_FOR_TEXT).text(text)
}

/// Shows values until its room, in bytes, is used up.
pub struct Shown {
    room: usize,
    pub is_cut: bool,
}

impl Shown {
    pub fn within(room: usize) -> Self {
        Self { room, is_cut: false }
    }

    /// `tool` adds what the catalog says of each argument.
    pub fn arguments(&mut self, arguments: &Object, tool: Option<&Tool>) -> Markup {
        match arguments.is_empty() {
            true => html! { p.muted { "No arguments." } },
            false => self.entries(arguments, 0, tool),
        }
    }

    pub fn json(&mut self, value: &Value) -> Markup {
        self.value(value, 0)
    }

    /// In a `bdi`, so that right-to-left letters cannot reorder what is around them.
    pub fn text(&mut self, text: &str) -> Markup {
        let fitting = &text[..text.floor_char_boundary(self.room)];
        let (mut pieces, mut shown) = (Vec::new(), 0);
        for hidden in HIDDEN.find_iter(fitting) {
            if !self.take(hidden.end() - shown + ELEMENT) {
                break;
            }
            pieces.push(html! { (fitting[shown..hidden.start()]) (spelled_out(hidden.as_str())) });
            shown = hidden.end();
        }
        let plain = HIDDEN.split(&fitting[shown..]).next().unwrap_or_default();
        let is_whole = shown + plain.len() == text.len();
        self.room = self.room.saturating_sub(plain.len());
        self.is_cut |= !is_whole;
        html! { bdi.text dir="ltr" { @for piece in pieces { (piece) } (plain) @if !is_whole { (cut()) } } }
    }

    fn value(&mut self, value: &Value, depth: usize) -> Markup {
        match value {
            Value::String(text) => html! { span.string { (self.text(text)) } },
            Value::Object(object) if depth < DEEPEST_LEVEL && !object.is_empty() => self.entries(object, depth, None),
            Value::Array(items) if depth < DEEPEST_LEVEL && !items.is_empty() => {
                let fitting = |item| self.take(ELEMENT).then(|| self.value(item, depth + 1));
                let shown: Vec<_> = items.iter().map_while(fitting).collect();
                html! { ol.items { @for item in &shown { li { (item) } } } @if shown.len() < items.len() { (cut()) } }
            }
            other => html! { span.literal { (self.text(&other.to_string())) } },
        }
    }

    fn entries(&mut self, object: &Object, depth: usize, tool: Option<&Tool>) -> Markup {
        let fitting = |(name, value): (&String, &Value)| {
            let source = tool.and_then(|tool| source_of(tool, name));
            self.take(ELEMENT).then(|| {
                html! {
                    dt title=[tool.and_then(|tool| description_of(tool, name))] { (self.text(name)) }
                    dd { (self.value(value, depth + 1)) @if let Some(source) = source { small { (source) } } }
                }
            })
        };
        let shown: Vec<_> = object.iter().map_while(fitting).collect();
        html! { dl.entries { @for entry in &shown { div { (entry) } } } @if shown.len() < object.len() { (cut()) } }
    }

    fn take(&mut self, size: usize) -> bool {
        self.is_cut |= size > self.room;
        self.room = self.room.saturating_sub(size);
        !self.is_cut
    }
}

fn spelled_out(hidden: &str) -> Markup {
    html! {
        @for character in hidden.chars() {
            @if character == '\n' {
                span.newline title="A line break" { "↵" } br;
            } @else {
                mark title="A character that is not normally visible" { (format!("U+{:04X}", u32::from(character))) }
            }
        }
    }
}

fn cut() -> Markup {
    html! { mark.cut { "… more is not shown" } }
}

fn description_of<'a>(tool: &'a Tool, argument: &str) -> Option<&'a str> {
    tool.input.schema().get("properties")?.get(argument)?.get("description")?.as_str()
}

fn source_of(tool: &Tool, argument: &str) -> Option<&'static str> {
    let claimed = tool.from_claims.contains_key(argument).then_some("from the caller's claims");
    claimed.or(tool.fixed.contains_key(argument).then_some("set by the catalog"))
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn nothing_is_hidden_or_left_out_unmarked(text in "[a<é\u{202e}\u{200b}\n]{0,60}", room in 0..2000usize) {
            let mut shown = Shown::within(room);
            let page = shown.text(&text).into_string();

            assert!(!HIDDEN.is_match(&page), "{page:?}");
            assert_eq!(shown.is_cut, page.contains("more is not shown"));
            let count = |part| page.matches(part).count();
            let is_whole = count("&lt;") == text.matches('<').count()
                && count("é") == text.matches('é').count()
                && count("U+") + count("↵") == HIDDEN.find_iter(&text).count();
            assert!(is_whole || shown.is_cut, "{page:?}");
        }
    }
}
