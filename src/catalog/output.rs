//! `output_schema`.

use std::sync::Arc;

use jsonschema::Validator;
use serde_json::{Value, json};

use super::{
    report::{Flaw, flaw},
    schema::{Shape, Types, Validators, explain, inline},
};
use crate::domain::Object;

/// The schema of a tool's `structuredContent`, which is always an object.
pub struct OutputSchema {
    listed: Arc<Object>,
    validator: Arc<Validator>,
}

impl OutputSchema {
    pub(super) fn new(written: &Value, validators: &mut Validators) -> Result<Self, Flaw> {
        let inlined = inline(written)?;
        let validator = validators.compile(&inlined)?;
        let types = Shape::of(&inlined).types;
        let (schema, validator) = if types == Types::named("array") {
            // The $refs are written out, since they would point elsewhere from inside the wrapper.
            let mut items = inlined.into_owned();
            let dialect = items.as_object_mut().and_then(|keywords| keywords.shift_remove("$schema"));
            let mut wrapper = json!({ "type": "object", "properties": { "items": items }, "required": ["items"] });
            if let Some(dialect) = dialect {
                wrapper["$schema"] = dialect;
            }
            let validator = validators.compile(&wrapper)?;
            (wrapper, validator)
        } else if types == Types::named("object") || types == Types::ANY {
            (written.clone(), validator)
        } else {
            let message = format!("An output schema describes an object or an array, not a value of type {types}.");
            return Err(flaw(message, "Wrap the value with `jq`, as in {value: .}."));
        };
        let mut listed = schema.as_object().cloned().unwrap_or_default();
        listed.insert("type".into(), "object".into());
        Ok(Self { listed: Arc::new(listed), validator })
    }

    pub fn schema(&self) -> &Arc<Object> {
        &self.listed
    }

    /// Checks `structuredContent`, in which an array is already wrapped as `{"items": […]}`.
    pub fn check(&self, structured: &Value) -> Result<(), String> {
        match structured {
            Value::Object(_) if self.validator.is_valid(structured) => Ok(()),
            Value::Object(_) => Err(explain(&self.validator, structured, "The result").join(" ")),
            other => Err(format!("The result is of type {}, not an object.", Types::of(other))),
        }
    }
}
