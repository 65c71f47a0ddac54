//! `max_result_size`: cutting a result between two items, and saying so.

use serde_json::Value;

use crate::domain::Payload;

pub fn size(payload: &Payload) -> usize {
    match payload {
        Payload::Text(text) | Payload::Json(Value::String(text)) => text.len(),
        Payload::Json(json) | Payload::ToolResult(json) => json_size(json),
        Payload::File { base64, .. } => base64.len() / 4 * 3,
    }
}

/// What fits, and a note on the rest. None if not even one item does.
pub fn to_fit(payload: Payload, limit: usize) -> Option<(Payload, String)> {
    const ADVICE: &str = "to fit the tool's size limit. Ask for less to see the rest.";
    let excess = size(&payload).saturating_sub(limit);
    match payload {
        Payload::Text(text) | Payload::Json(Value::String(text)) => {
            let fitting = &text[..text.floor_char_boundary(limit)];
            let kept = fitting.rfind('\n').map_or(fitting, |end| &fitting[..=end]);
            let note = format!("{} of {} bytes were left out {ADVICE}", text.len() - kept.len(), text.len());
            Some((Payload::Text(kept.to_owned()), note))
        }
        Payload::Json(mut json) => {
            let (path, items) = largest_list(&mut json)?;
            let (count, mut freed) = (items.len(), 0);
            while freed < excess {
                freed += json_size(&items.pop()?) + 1;
            }
            let of = if path.is_empty() { String::new() } else { format!(" of `{}`", path.join(".")) };
            let note = format!("The last {} of {count} items{of} were left out {ADVICE}", count - items.len());
            (!items.is_empty()).then_some((Payload::Json(json), note))
        }
        Payload::File { .. } | Payload::ToolResult(_) => None,
    }
}

/// Follows the largest part down. A list of one item, as n8n wraps an object in, is passed through.
fn largest_list(mut value: &mut Value) -> Option<(Vec<String>, &mut Vec<Value>)> {
    let mut path = Vec::new();
    loop {
        value = match value {
            Value::Array(items) => match items.len() {
                1 => &mut items[0],
                _ => return Some((path, items)),
            },
            Value::Object(object) => {
                let (name, part) = object.iter_mut().max_by_key(|(_, part)| json_size(part))?;
                path.push(name.clone());
                part
            }
            _ => return None,
        };
    }
}

fn json_size(value: &Value) -> usize {
    serde_json::to_vec(value).map_or(0, |bytes| bytes.len())
}
