//! `$ref`s: only into the same schema, never in a circle, and of bounded size when written out.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::keywords::{children_mut, descendants};
use crate::catalog::report::{Flaw, flaw};

const MAX_COPIED_BYTES: usize = 2 << 20;
const MAX_NESTING: usize = 64;

/// The schema with each `$ref` turned into an `allOf` of what it points to.
pub fn inline(root: &Value) -> Result<Cow<'_, Value>, Flaw> {
    let mut has_refs = false;
    for schema in descendants(root) {
        let has = |keyword: &str| schema.get(keyword).is_some();
        if has("$dynamicRef") || has("$recursiveRef") {
            return Err(flaw("Dynamic references are not supported.", "Use a $ref such as \"#/$defs/address\"."));
        }
        has_refs |= has("$ref");
    }
    if !has_refs {
        return Ok(Cow::Borrowed(root));
    }
    let mut inlined = root.clone();
    if let Some(keywords) = inlined.as_object_mut() {
        keywords.retain(|keyword, _| keyword != "$id");
    }
    Inliner { root, open: vec![String::new()], copied: 0 }.expand(&mut inlined, 0)?;
    Ok(Cow::Owned(inlined))
}

struct Inliner<'a> {
    root: &'a Value,
    /// The pointers that are being written out.
    open: Vec<String>,
    copied: usize,
}

impl Inliner<'_> {
    fn expand(&mut self, schema: &mut Value, depth: usize) -> Result<(), Flaw> {
        if depth > MAX_NESTING || self.copied > MAX_COPIED_BYTES {
            return Err(flaw("The schema is too large with its $refs written out.", "Nest fewer of them."));
        }
        let Some(keywords) = schema.as_object_mut() else { return Ok(()) };
        if keywords.contains_key("$id") {
            return Err(flaw("An inner $id changes what a $ref means.", "Remove it."));
        }
        keywords.retain(|keyword, _| keyword != "$defs" && keyword != "definitions");
        let reference = keywords.shift_remove("$ref");
        children_mut(schema).try_for_each(|child| self.expand(child, depth + 1))?;
        let Some(reference) = reference else { return Ok(()) };

        let pointer = reference.as_str().and_then(|text| text.strip_prefix('#'));
        let pointer = pointer.map(|pointer| percent_decode_str(pointer).decode_utf8_lossy().into_owned());
        let Some((target, pointer)) = pointer.and_then(|pointer| Some((self.root.pointer(&pointer)?, pointer))) else {
            let fix = "Nothing is fetched: copy the target under $defs, and write \"#/$defs/name\" in quotes.";
            return Err(flaw(format!("The $ref {reference} points to nothing in this schema."), fix));
        };
        if self.open.contains(&pointer) {
            return Err(flaw(format!("The $ref {reference} refers to itself."), "Write out the levels you need."));
        }
        self.copied += target.to_string().len();
        let mut target = target.clone();
        self.open.push(pointer);
        self.expand(&mut target, depth + 1)?;
        self.open.pop();
        match &mut schema["allOf"] {
            Value::Array(all) => all.push(target),
            other => *other = json!([target]),
        }
        Ok(())
    }
}
