//! Puts arguments into a path and a query, where they stay data.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use crate::domain::{
    Code, Fault, Object, Piece, Route, Target,
    json::{as_text, nests_deeper_than},
};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// n8n takes 16 KB of headers, and the signed token repeats the path.
const MAX_PATH_AND_QUERY: usize = 6000;

/// Past these, n8n's parser turns a list into an object, garbles names, and drops the last values, without a word.
const MAX_LIST_ITEMS: usize = 20;
const MAX_QUERY_DEPTH: usize = 5;
const MAX_QUERY_VALUES: usize = 1000;

/// Refuses, before anything is recorded or approved, the arguments that a target's URL cannot carry.
pub fn check_arguments(target: &Target, arguments: &Object) -> Result<(), Fault> {
    match target {
        Target::Webhook { route, .. } | Target::Api(route) if route.path.len() > 1 || !route.has_body() => {
            path_and_query(route, arguments).map(drop)
        }
        _ => Ok(()),
    }
}

pub fn is_in_path(route: &Route, name: &str) -> bool {
    route.path.iter().any(|piece| matches!(piece, Piece::Argument(argument) if argument == name))
}

/// Text as one segment of a path.
pub fn in_path(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

pub fn path_and_query(route: &Route, arguments: &Object) -> Result<String, Fault> {
    let mut url = String::new();
    for piece in &route.path {
        match piece {
            Piece::Literal(text) => url.push_str(text),
            Piece::Argument(name) => {
                let text = arguments.get(name).map(as_text).unwrap_or_default();
                // n8n decodes a path before it splits it, so an escaped slash would still leave the segment.
                if text.contains(['/', '\\']) || matches!(text.trim(), "" | "." | "..") {
                    return Err(Code::InvalidArguments.because(format!(
                        "`{name}` goes into a URL's path, so it cannot be empty, \".\" or \"..\", or hold a slash."
                    )));
                }
                url.push_str(&in_path(&text));
            }
        }
    }
    if !route.has_body() {
        let mut query = Query { url: &mut url, values: 0 };
        for (name, value) in arguments.iter().filter(|(name, _)| !is_in_path(route, name)) {
            if nests_deeper_than(value, MAX_QUERY_DEPTH) {
                return Err(unfit(&format!("they may nest {MAX_QUERY_DEPTH} levels deep")));
            }
            query.add(plain_name(name)?, value)?;
        }
    }
    if url.len() > MAX_PATH_AND_QUERY {
        return Err(too_long());
    }
    Ok(url)
}

struct Query<'a> {
    url: &'a mut String,
    values: usize,
}

impl Query<'_> {
    /// Writes a value as n8n reads it back: `a=1&a=2` and `a[]=1` are arrays, `o[k]=v` is an object.
    fn add(&mut self, name: &str, value: &Value) -> Result<(), Fault> {
        if self.url.len() > MAX_PATH_AND_QUERY {
            return Err(too_long());
        }
        match value {
            Value::Null => Ok(()),
            Value::Object(object) if object.keys().any(|key| key.parse::<usize>().is_ok()) => {
                Err(unfit("no key of an object may be a number, which would be read as a place in a list"))
            }
            Value::Object(object) => {
                // A blank adds nothing to the URL, so its limit would not end the copying of a long name.
                let mut entries = object.iter().filter(|(_, item)| !is_blank(item));
                entries.try_for_each(|(key, item)| self.add(&format!("{name}[{}]", plain_name(key)?), item))
            }
            Value::Array(items) if items.len() > MAX_LIST_ITEMS => {
                Err(unfit(&format!("a list may have {MAX_LIST_ITEMS} items")))
            }
            Value::Array(items) if items.iter().any(is_blank) => {
                Err(unfit("a list may not hold null, or an empty list or object"))
            }
            Value::Array(items) if items.iter().any(|item| item.is_object() || item.is_array()) => {
                items.iter().enumerate().try_for_each(|(index, item)| self.add(&format!("{name}[{index}]"), item))
            }
            Value::Array(items) if items.len() == 1 => self.add(&format!("{name}[]"), &items[0]),
            Value::Array(items) => items.iter().try_for_each(|item| self.add(name, item)),
            _ if self.values == MAX_QUERY_VALUES => Err(unfit(&format!("they may hold {MAX_QUERY_VALUES} values"))),
            scalar => {
                self.url.push(if self.values == 0 { '?' } else { '&' });
                self.values += 1;
                self.url.extend(utf8_percent_encode(name, RESERVED));
                self.url.push('=');
                self.url.extend(utf8_percent_encode(&as_text(scalar), RESERVED));
                Ok(())
            }
        }
    }
}

/// n8n reads brackets in a name as structure even when they are escaped, so `tenant[]` would add to `tenant`.
fn plain_name(name: &str) -> Result<&str, Fault> {
    if name.is_empty() || name.contains(['[', ']']) {
        return Err(unfit("no name may be empty, or hold [ or ]"));
    }
    Ok(name)
}

/// It leaves no trace in a query.
fn is_blank(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.is_empty(),
        Value::Object(object) => object.values().all(is_blank),
        other => other.is_null(),
    }
}

fn unfit(rule: &str) -> Fault {
    Code::InvalidArguments.because(format!("This tool's arguments go into a URL, so {rule}."))
}

fn too_long() -> Fault {
    Code::InvalidArguments
        .because(format!("This tool's arguments go into a URL, which may take {MAX_PATH_AND_QUERY} bytes. Send less."))
}
