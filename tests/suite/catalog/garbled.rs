//! No garbled catalog makes a command panic, or fail without saying why.

use std::sync::LazyLock;

use hookgate::catalog::{Diff, Severity, Version};
use proptest::{
    collection::vec,
    prelude::*,
    sample::{Index, select},
};
use regex::Regex;

use super::{Folder, diff::BASE, object, seeded};
use crate::support::{Value, json};

#[rustfmt::skip]
const SCRAPS: &[&str] = &[
    "", " ", "\n", "\t", "~", "{}", "[]", "[[]]", "{", "]", "'", "\"", ": ", "#", "\n---\n", "&a ", "*a", "<<", "ä", "📦",
    "\u{2028}", "'*'", "'[a'", "true", "false", "0", "-1", "1e999", "18446744073709551616", "'${A}'", "'${A:-ä}'",
    "'${file:.}'", "type", "not", "allOf", "anyOf", "items", "properties", "required", "default", "enum", "const", "$ref",
    "$schema", "$id", "additionalProperties", "patternProperties", "object", "array", "'#'", "'#/type'", "{ $ref: '#/a' }",
    "{ not: true }", "{ properties: 1 }", "{ allOf: [false] }", "{ items: [] }", "'GET {id}'", "'a/{ä}'", "refund", "stock",
];

static VALUE: LazyLock<Value> = LazyLock::new(|| serde_saphyr::from_str(BASE).unwrap());

/// Words, single symbols, and whole `{ }` and `[ ]`.
fn garble(text: &str, edits: &[(Index, bool, &str)]) -> String {
    static PARTS: LazyLock<[Regex; 2]> =
        LazyLock::new(|| [r"\w+|\W", r"\{.*\}|\[.*\]|\w+"].map(|pattern| Regex::new(pattern).unwrap()));
    edits.iter().fold(text.to_owned(), |mut text, (index, is_whole, scrap)| {
        let parts: Vec<_> = PARTS[usize::from(*is_whole)].find_iter(&text).map(|part| part.range()).collect();
        text.replace_range(index.get(&parts).clone(), scrap);
        text
    })
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn loading_and_comparing(in_toml in prop::bool::weighted(0.2), edits in vec((any::<Index>(), any::<bool>(), select(SCRAPS)), 1..3)) {
        static CLEAN: LazyLock<Version> = LazyLock::new(|| Version::load(&Folder::of(BASE).source("")).unwrap());
        let (name, text) = if in_toml { ("a.toml", toml::to_string(&*VALUE).unwrap()) } else { ("a.yaml", BASE.into()) };
        let folder = Folder::empty().with(name, garble(&text, &edits));
        match Version::load(&folder.source("")) {
            Err(diagnostics) => prop_assert!(diagnostics.count(Severity::Error) > 0),
            Ok(version) => {
                prop_assert!(Diff::between(&version, &version).changes.is_empty());
                let (forth, back) = (Diff::between(&CLEAN, &version), Diff::between(&version, &CLEAN));
                prop_assert_eq!(forth.changes.is_empty(), back.changes.is_empty(), "{}{}", forth.to_text(), back.to_text());
                for tool in version.catalog.tools.values() {
                    prop_assert!(tool.input.admit(object(json!({ "_call": 1 }))).is_err(), "it takes _call");
                }
            }
        }
    }
}
