//! `operators`.

use std::{collections::HashMap, sync::Arc};

use indexmap::IndexMap;

use super::{each, keys::Keys};
use crate::catalog::{
    Operator,
    report::Report,
    written::{Field, Named, OperatorEntry},
};

pub fn all(
    written: &Field<Named<OperatorEntry>>,
    keys: &mut Keys,
    report: &mut Report,
) -> IndexMap<String, Arc<Operator>> {
    let mut known_as = HashMap::new();
    each("operators", written, report, |name, entry, report| {
        if name.trim().is_empty() || name.contains(char::is_control) {
            report.error(name.at, format!("{:?} cannot be a name.", name.value), "Use printable text.");
        }
        if !has_key(entry) && !entry.identities.is_stated() {
            report.error(name.at, "The operator has no way to sign in.", "Add `key`, `key_sha256` or `identities`.");
        }
        for identity in [name].into_iter().chain(entry.identities.items()) {
            let first = *known_as.entry(identity.to_ascii_lowercase()).or_insert(name.as_str());
            if first != name.value {
                report.error(identity.at, format!("{:?} is also the operator {first}.", identity.value), "Keep one.");
            }
        }
        Arc::new(Operator {
            name: name.value.clone(),
            key_hashes: keys.claim(format!("the operator {}", name.value), &entry.key, &entry.key_sha256, report),
            identities: entry.identities.values(),
        })
    })
}

pub fn has_key(entry: &OperatorEntry) -> bool {
    entry.key.is_stated() || entry.key_sha256.is_stated()
}
