//! A catalog as its files alone define it, so that two versions compare the same on every machine.

use std::collections::{BTreeMap, BTreeSet};

use crate::catalog::{
    Catalog, Diagnostics, Source,
    files::Files,
    report::{Place, Report},
    syntax::{Entry, Kind, Node, Spanned},
    variables::{Mode, SECTIONS},
};

pub struct Version {
    pub catalog: Catalog,
    /// The text of all of `server`, and of each value that names a variable, by the keys that lead to it.
    /// It may hold secrets.
    pub(super) texts: BTreeMap<Vec<String>, BTreeSet<String>>,
}

impl Version {
    pub fn load(source: &Source) -> Result<Self, Diagnostics> {
        let (mut texts, mut report) = (BTreeMap::new(), Report::default());
        let prepare = |sections: &mut Vec<Entry>| {
            for (name, section) in sections.iter().filter(|(name, _)| SECTIONS.contains(&name.as_str())) {
                collect(section, &mut vec![name.value.clone()], &mut texts);
            }
            assume_a_store(sections);
        };
        match source.build_with(Mode::AsWritten, &mut Files::default(), &mut report, prepare) {
            Some(catalog) => Ok(Self { catalog, texts }),
            None => Err(report.errors_only()),
        }
    }
}

fn collect(node: &Node, path: &mut Vec<String>, texts: &mut BTreeMap<Vec<String>, BTreeSet<String>>) {
    match &node.kind {
        Kind::List(items) => items.iter().for_each(|item| collect(item, path, texts)),
        Kind::Map(entries) => {
            for (key, value) in entries {
                path.push(key.value.clone());
                collect(value, path, texts);
                path.pop();
            }
        }
        _ => {
            if let Some(text) = node.text().filter(|text| path[0] == "server" || text.contains("${")) {
                texts.entry(path.clone()).or_default().insert(text.to_owned());
            }
        }
    }
}

/// HOOKGATE_STORE may name it where the catalog is served.
fn assume_a_store(sections: &mut Vec<Entry>) {
    let entry = |key: &str, kind| {
        let at = Place::default();
        (Spanned { at, value: key.to_owned() }, Node { at, kind })
    };
    if sections.iter().all(|(name, _)| name.value != "server") {
        sections.push(entry("server", Kind::Map(Vec::new())));
    }
    for (name, section) in sections {
        if let ("server", Kind::Map(entries)) = (name.as_str(), &mut section.kind)
            && entries.iter().all(|(key, _)| key.value != "store")
        {
            entries.push(entry("store", Kind::Unknown));
        }
    }
}
