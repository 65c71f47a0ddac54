//! One tree for YAML and TOML, in which every key and value knows its place.

mod json;
mod toml;
mod yaml;

use std::{collections::HashMap, ops::Deref, path::Path};

use super::{
    files::has_extension,
    masking,
    report::{Flaw, Place, Report, flaw},
};

const MAX_NESTING: usize = 64;

type Parsed<T> = Result<T, (Place, Flaw)>;

#[derive(Clone, Debug)]
pub struct Node {
    pub at: Place,
    pub kind: Kind,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Null,
    Text(String),
    /// Without quotes. What it means depends on where it stands, so `007` can stay as it was written.
    Bare(String),
    /// Text that a variable went into.
    Expanded(String),
    /// It needs a variable that is not set. That is reported already, or does not matter.
    Unknown,
    List(Vec<Node>),
    Map(Vec<Entry>),
}

pub type Entry = (Spanned<String>, Node);

#[derive(Clone, Debug)]
pub struct Spanned<T> {
    pub at: Place,
    pub value: T,
}

impl<T> Deref for Spanned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl Node {
    pub fn text(&self) -> Option<&str> {
        match &self.kind {
            Kind::Text(text) | Kind::Bare(text) | Kind::Expanded(text) => Some(text),
            _ => None,
        }
    }
}

/// The sections of the file at `origin`, or nothing if it does not parse.
pub fn parse(path: &Path, origin: Place, report: &mut Report) -> Option<Vec<Entry>> {
    let text = &report.origins[origin.origin].text;
    if text.trim_start().starts_with("```") {
        report.error(origin, "The file starts with a Markdown fence.", "Remove the lines with ```.");
        return None;
    }
    let parsed = if has_extension(path, "toml") { toml::parse(text, origin) } else { yaml::parse(text, origin) };
    let mut documents = parsed.map_err(|(at, flaw)| report.error(at, flaw.message, flaw.fix)).ok()?;
    documents.retain(|document| !matches!(document.kind, Kind::Null));

    let mut hidden = Vec::new();
    documents.iter().for_each(|document| masking::find(document, &mut hidden));
    hidden.sort_by_key(|range| range.start);
    hidden.dedup();
    report.origins[origin.origin].hidden = Some(hidden);

    let mut sections = Vec::new();
    for document in documents {
        let Kind::Map(entries) = document.kind else {
            report.error(document.at, "This is not a catalog.", "Start with a section such as `tools:`.");
            return None;
        };
        // Sections of one name are merged, so a second one in the same document must be caught here.
        distinct(&entries, report);
        sections.extend(entries);
    }
    if sections.is_empty() {
        // An empty file may be the first moment of a save that was to hold the approvals.
        report.error(origin, "The file is empty.", "Fill it in or delete it.");
        return None;
    }
    Some(sections)
}

/// Joins the sections of the same name that several files have.
pub fn merge(sections: Vec<Entry>) -> Vec<Entry> {
    let mut merged: Vec<Entry> = Vec::new();
    let mut positions = HashMap::new();
    for (name, section) in sections {
        let position = *positions.entry(name.value.clone()).or_insert(merged.len());
        let earlier = merged.get_mut(position);
        match (earlier.map(|(_, node)| &mut node.kind), section.kind) {
            (Some(Kind::Map(entries)), Kind::Map(more)) => entries.extend(more),
            (_, kind) => merged.push((name, Node { at: section.at, kind })),
        }
    }
    merged
}

/// The entries, less those whose key came before, which are reported.
pub fn distinct<'a>(entries: &'a [Entry], report: &mut Report) -> Vec<&'a Entry> {
    let mut seen = HashMap::with_capacity(entries.len());
    let is_first = |(key, _): &&'a Entry| {
        let Some(first) = seen.insert(key.as_str(), key.at) else { return true };
        let file = &report.origins[first.origin].name;
        let elsewhere = if first.origin == key.at.origin { String::new() } else { format!(", here and in {file}") };
        report.error(key.at, format!("{:?} is defined twice{elsewhere}.", key.value), "Rename or remove one.");
        false
    };
    entries.iter().filter(is_first).collect()
}

fn too_deep() -> Flaw {
    flaw(format!("The file nests deeper than {MAX_NESTING} levels."), "Flatten it.")
}
