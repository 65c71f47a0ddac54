//! Builds the tree from YAML's events, with anchors and merge keys resolved.

use std::collections::{HashMap, HashSet};

use serde_saphyr::granit_parser::{Event, Marker, Parser, ScalarStyle, ScanError, Span, StrInput};

use super::{Entry, Kind, MAX_NESTING, Node, Parsed, Spanned, too_deep};
use crate::catalog::report::{Flaw, Place, flaw};

/// How much anchors and aliases may copy, in values. Text counts one for each 64 bytes.
const MAX_COPIED: usize = 1_000_000;

struct Builder<'a> {
    text: &'a str,
    origin: Place,
    events: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Node>,
    copied: usize,
}

pub fn parse(text: &str, origin: Place) -> Parsed<Vec<Node>> {
    let mut builder = Builder { text, origin, events: Parser::new_from_str(text), anchors: HashMap::new(), copied: 0 };
    let mut documents = Vec::new();
    while let Some(document) = builder.node(0)? {
        documents.push(document);
    }
    Ok(documents)
}

impl<'a> Builder<'a> {
    /// The next value, or nothing at the end of a list, a map or the file.
    fn node(&mut self, depth: usize) -> Parsed<Option<Node>> {
        let Some((event, span)) = self.event()? else { return Ok(None) };
        let at = self.place(span.start, span.end);
        let anchor = event.anchor_id();
        if depth > MAX_NESTING {
            return Err((at, too_deep()));
        }
        if event.tag().is_some_and(|tag| !tag.is_yaml_core_schema_tag("str")) {
            let fix = "Put a value that starts with ! in quotes. For a variable, write ${NAME}.";
            return Err((at, flaw("YAML tags are not supported.", fix)));
        }
        let kind = match event {
            Event::Alias { anchor_id, .. } => {
                let looped = || (at, flaw("The alias stands inside its own anchor.", "Write the value out."));
                let node = self.anchors.get(&anchor_id).ok_or_else(looped)?;
                charge(node, depth, &mut self.copied).map_err(|flaw| (at, flaw))?;
                return Ok(Some(node.clone()));
            }
            Event::Scalar { value, style: ScalarStyle::Plain { .. }, tag: None, .. } => match &*value {
                "" | "~" | "null" | "Null" | "NULL" => Kind::Null,
                _ => Kind::Bare(value.into_owned()),
            },
            Event::Scalar { value, .. } => Kind::Text(value.into_owned()),
            Event::SequenceStart { .. } => Kind::List(self.children(depth)?),
            _ => Kind::Map(entries(self.children(depth)?)?),
        };
        let node = Node { at, kind };
        if let Some(anchor) = anchor {
            charge(&node, depth, &mut self.copied).map_err(|flaw| (at, flaw))?;
            self.anchors.insert(anchor, node.clone());
        }
        Ok(Some(node))
    }

    fn children(&mut self, depth: usize) -> Parsed<Vec<Node>> {
        std::iter::from_fn(|| self.node(depth + 1).transpose()).collect()
    }

    fn event(&mut self) -> Parsed<Option<(Event<'a>, Span)>> {
        while let Some(next) = self.events.next() {
            match next.map_err(|error| self.explain(&error))? {
                (Event::SequenceEnd { .. } | Event::MappingEnd { .. }, _) => break,
                (event, span) if event.is_node() => return Ok(Some((event, span))),
                _ => {}
            }
        }
        Ok(None)
    }

    fn place(&self, start: Marker, end: Marker) -> Place {
        let offset = |marker: Marker| self.text.floor_char_boundary(marker.byte_offset().unwrap_or_default());
        Place { start: offset(start), end: offset(end).max(offset(start)), ..self.origin }
    }

    fn explain(&self, error: &ScanError) -> (Place, Flaw) {
        let at = self.place(*error.marker(), *error.marker());
        if error.info().contains("recursion") {
            return (at, too_deep());
        }
        let line = self.text.lines().nth(error.marker().line().saturating_sub(1)).unwrap_or_default();
        let fix = if line.trim_start_matches(' ').starts_with('\t') {
            "Indent with spaces, not tabs."
        } else if line.contains("${") {
            "Inside { } or [ ], put \"${NAME}\" in quotes."
        } else if line.contains('*') {
            "Put a glob that starts with * in quotes."
        } else {
            "Check the indentation, and put text that holds \": \" or starts with a symbol in quotes."
        };
        (at, flaw(format!("This is not YAML, at column {}: {}.", error.marker().col() + 1, error.info()), fix))
    }
}

/// Pairs keys with values. What `<<` brings in gives way to the map's own keys, and to what came in before.
fn entries(children: Vec<Node>) -> Parsed<Vec<Entry>> {
    let is_merge = |key: &Node| matches!(&key.kind, Kind::Bare(text) if text == "<<");
    let keys = || children.iter().step_by(2);
    let mut taken = HashSet::new();
    if keys().any(is_merge) {
        taken.extend(keys().filter_map(Node::text).map(str::to_owned));
    }
    let mut entries = Vec::with_capacity(children.len() / 2);
    let mut children = children.into_iter();
    while let (Some(key), Some(value)) = (children.next(), children.next()) {
        if is_merge(&key) {
            for source in if let Kind::List(sources) = value.kind { sources } else { vec![value] } {
                let Kind::Map(merged) = source.kind else {
                    return Err((
                        key.at,
                        flaw("<< merges only maps.", "Give it an alias of a map, such as *defaults."),
                    ));
                };
                entries.extend(merged.into_iter().filter(|(name, _)| taken.insert(name.value.clone())));
            }
        } else if let Kind::Text(name) | Kind::Bare(name) = key.kind {
            entries.push((Spanned { at: key.at, value: name }, value));
        } else {
            return Err((
                key.at,
                flaw("This key is not text.", "Put it in quotes, or the value if it starts with {{."),
            ));
        }
    }
    Ok(entries)
}

/// Counts a copy before it is made.
fn charge(node: &Node, depth: usize, copied: &mut usize) -> Result<(), Flaw> {
    *copied += 1 + node.text().map_or(0, |text| text.len() / 64);
    match &node.kind {
        _ if *copied > MAX_COPIED => Err(flaw("The aliases expand to over a million values.", "Nest fewer of them.")),
        _ if depth > MAX_NESTING => Err(too_deep()),
        Kind::List(items) => items.iter().try_for_each(|item| charge(item, depth + 1, copied)),
        Kind::Map(entries) => entries.iter().try_for_each(|(key, value)| {
            *copied += 1 + key.len() / 64;
            charge(value, depth + 1, copied)
        }),
        _ => Ok(()),
    }
}
