//! Between jaq's values and JSON.

use std::fmt::Write;

use jaq_core::Exn;
use jaq_json::{Num, Val};
use serde::Deserialize;
use serde_json::{Number, Value};

use super::limits::Overrun;
use crate::domain::json::MAX_DEPTH;

pub fn from_json(value: &Value) -> Val {
    Val::deserialize(value).unwrap_or_default()
}

/// Values share their parts, so a small one may stand for a huge one: `room` is counted down as it is written out.
pub fn to_json(value: &Val, depth: usize, room: &mut usize) -> Result<Value, String> {
    if depth > MAX_DEPTH {
        return Err(format!("The jq program's output nests deeper than {MAX_DEPTH} levels."));
    }
    let text_size = if let Val::TStr(bytes) | Val::BStr(bytes) = value { bytes.len() } else { 0 };
    *room = room.checked_sub(size_of::<Value>() + text_size).ok_or_else(|| Overrun::Size.to_string())?;
    Ok(match value {
        Val::Null => Value::Null,
        Val::Bool(flag) => (*flag).into(),
        Val::Num(Num::Int(whole)) => (*whole).into(),
        // jq prints 4 / 2 as 2.
        Val::Num(Num::Float(float)) if float.fract() == 0.0 && float.abs() < 9e15 => (*float as i64).into(),
        Val::Num(number) => number.to_string().parse::<Number>().map_or(Value::Null, Value::Number),
        Val::TStr(bytes) | Val::BStr(bytes) => String::from_utf8_lossy(bytes).into(),
        Val::Arr(items) => items.iter().map(|item| to_json(item, depth + 1, room)).collect::<Result<_, _>>()?,
        Val::Obj(object) => {
            let entry = |(key, value)| match to_json(key, depth, room)? {
                Value::String(key) => Ok((key, to_json(value, depth + 1, room)?)),
                _ => Err("The jq program made an object with a key that is not a string.".to_owned()),
            };
            Value::Object(object.iter().map(entry).collect::<Result<_, _>>()?)
        }
    })
}

/// jaq's own errors quote the data, which the program may be there to hold back, so they end before the first value.
pub fn describe(exception: Exn<Val>) -> String {
    let mut text = Start(String::new());
    if let Ok(error) = exception.get_err() {
        // The error only says that the text was cut short.
        let _ = write!(text, "{error}");
    }
    let text = text.0;
    match text.strip_prefix('"') {
        Some(raised) => format!("The jq program failed: {}", raised.trim_end_matches('"')),
        None => {
            let words = text.split(|c: char| !c.is_ascii_alphabetic() && c != ' ').next().unwrap_or_default();
            format!("The jq program met a value that it does not expect ({words}…).")
        }
    }
}

/// Takes the start of a text, then fails, which ends the formatting.
struct Start(String);

impl Write for Start {
    fn write_str(&mut self, part: &str) -> std::fmt::Result {
        let room = 300_usize.checked_sub(self.0.len()).filter(|room| *room > 4).ok_or(std::fmt::Error)?;
        self.0.push_str(&part[..part.floor_char_boundary(room)]);
        Ok(())
    }
}
