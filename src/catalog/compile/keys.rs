//! The keys of clients and operators. Each belongs to one of them.

use std::collections::HashMap;

use crate::{
    catalog::{
        report::Report,
        written::{Field, KeyHash, List},
    },
    domain::{Secret, digest::sha256},
};

pub struct Keys<'a> {
    owners: HashMap<[u8; 32], String>,
    pub secrets: &'a mut Vec<Secret>,
}

impl<'a> Keys<'a> {
    pub fn new(secrets: &'a mut Vec<Secret>) -> Self {
        Self { owners: HashMap::new(), secrets }
    }

    /// The hashes of the keys of `owner`, which is a phrase such as "the client claude".
    pub fn claim(
        &mut self,
        owner: String,
        plain: &Field<List<Secret>>,
        hashed: &Field<List<KeyHash>>,
        report: &mut Report,
    ) -> Vec<[u8; 32]> {
        for key in plain.items().iter().filter(|key| !key.expose().bytes().all(|byte| matches!(byte, b' '..=b'~'))) {
            report.error(
                key.at,
                "The key has characters that a header cannot carry.",
                "Make one with `hookgate keygen`.",
            );
        }
        self.secrets.extend(plain.values());
        let plain = plain.items().iter().map(|key| (key.at, sha256(key.expose().as_bytes())));
        let all: Vec<_> = plain.chain(hashed.items().iter().map(|hash| (hash.at, hash.0))).collect();
        for (at, hash) in &all {
            let first = self.owners.entry(*hash).or_insert_with(|| owner.clone());
            if *first != owner {
                report.error(*at, format!("This is also the key of {first}."), "Make another with `hookgate keygen`.");
            }
        }
        all.into_iter().map(|(_, hash)| hash).collect()
    }
}
