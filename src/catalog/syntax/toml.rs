//! Builds the tree from TOML.

use std::ops::Range;

use toml::de::{DeTable, DeValue};

use super::{Kind, MAX_NESTING, Node, Parsed, Spanned, too_deep};
use crate::catalog::{
    report::{Place, flaw},
    stack::with_room,
};

/// The parser limits nested values and dotted keys each, but not one within the other.
pub fn parse(text: &str, origin: Place) -> Parsed<Vec<Node>> {
    let parse = || {
        let table = DeTable::parse(text).map_err(|error| {
            let fix = "Put text in quotes, and state each key once.";
            let cause = match error.message() {
                message if message.contains("recursion") => too_deep(),
                message => flaw(format!("This is not TOML: {message}."), fix),
            };
            (place(origin, error.span().unwrap_or_default()), cause)
        })?;
        Ok(vec![node(DeValue::Table(table.into_inner()), origin, 0)?])
    };
    with_room(parse).map_err(|flaw| (origin, flaw))?
}

fn place(origin: Place, span: Range<usize>) -> Place {
    Place { start: span.start, end: span.end, ..origin }
}

fn node(value: DeValue, at: Place, depth: usize) -> Parsed<Node> {
    let child = |value: toml::Spanned<DeValue>| {
        let at = place(at, value.span());
        if depth < MAX_NESTING { node(value.into_inner(), at, depth + 1) } else { Err((at, too_deep())) }
    };
    let kind = match value {
        DeValue::String(text) => Kind::Text(text.into_owned()),
        DeValue::Integer(number) => Kind::Bare(match i128::from_str_radix(number.as_str(), number.radix()) {
            Ok(number) => number.to_string(),
            Err(_) => number.to_string(),
        }),
        DeValue::Float(number) => Kind::Bare(number.as_str().trim_start_matches('+').to_owned()),
        DeValue::Boolean(flag) => Kind::Bare(flag.to_string()),
        DeValue::Datetime(moment) => Kind::Text(moment.to_string()),
        DeValue::Array(items) => Kind::List(items.into_iter().map(child).collect::<Parsed<_>>()?),
        DeValue::Table(table) => {
            let entries = table.into_iter().map(|(key, value)| {
                Ok((Spanned { at: place(at, key.span()), value: key.into_inner().into_owned() }, child(value)?))
            });
            Kind::Map(entries.collect::<Parsed<_>>()?)
        }
    };
    Ok(Node { at, kind })
}
