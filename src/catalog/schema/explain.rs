//! Says why a value does not fit a schema, briefly, and without repeating the value.

use jsonschema::{ValidationError, Validator, error::ValidationErrorKind};
use serde_json::Value;

use super::Types;
use crate::{catalog::diagnostics::some_of, domain::text::shorten};

const MAX_PROBLEMS: usize = 8;

/// The validator builds every error before it yields one, so a larger value gets only its first.
const MAX_VALUES_FOR_ALL_PROBLEMS: usize = 200;

/// One sentence for each problem. `whole` is what to call the value itself.
pub fn explain(validator: &Validator, value: &Value, whole: &str) -> Vec<String> {
    let errors: Vec<_> = match count_down(value, MAX_VALUES_FOR_ALL_PROBLEMS) {
        Some(_) => validator.iter_errors(value).collect(),
        None => validator.validate(value).err().into_iter().collect(),
    };
    let mut sentences: Vec<_> = errors.iter().take(MAX_PROBLEMS).map(|error| sentence(error, whole)).collect();
    if errors.len() > MAX_PROBLEMS {
        sentences.push(format!("There are {} more problems.", errors.len() - MAX_PROBLEMS));
    }
    sentences
}

fn count_down(value: &Value, left: usize) -> Option<usize> {
    let left = left.checked_sub(1)?;
    match value {
        Value::Array(items) => items.iter().try_fold(left, |left, item| count_down(item, left)),
        Value::Object(object) => object.values().try_fold(left, |left, item| count_down(item, left)),
        _ => Some(left),
    }
}

fn sentence(error: &ValidationError, whole: &str) -> String {
    let path: Vec<_> = error.instance_path().segments().map(|segment| shorten(&segment.to_string(), 64)).collect();
    let quoted = |path: &[String]| format!("`{}`", shorten(&path.join("."), 160));
    let subject = if path.is_empty() { whole.to_owned() } else { quoted(&path) };
    let text = match error.kind() {
        ValidationErrorKind::Required { property } => {
            let name = property.as_str().unwrap_or_default().to_owned();
            format!("{} is required", quoted(&[path, vec![name]].concat()))
        }
        ValidationErrorKind::Enum { options } => {
            let options: Vec<_> = options.as_array().into_iter().flatten().take(40).map(Value::to_string).collect();
            format!("{subject} must be one of {}", some_of(options.iter().map(String::as_str)))
        }
        ValidationErrorKind::Constant { expected_value } => format!("{subject} must be {expected_value}"),
        ValidationErrorKind::AdditionalProperties { unexpected }
        | ValidationErrorKind::UnevaluatedProperties { unexpected } => {
            format!("{subject} may not have {}", some_of(unexpected.iter().map(String::as_str)))
        }
        ValidationErrorKind::BacktrackLimitExceeded { .. } => format!("{subject} takes too long to match its pattern"),
        ValidationErrorKind::Type { .. } => {
            format!("{}: got {}", error.masked_with(&subject), Types::of(error.instance()))
        }
        _ => {
            let text = error.masked_with(&subject).to_string();
            if text.contains(&subject) { text } else { format!("{subject}: {text}") }
        }
    };
    format!("{}.", shorten(&text, 400))
}
