//! Just enough reading of JavaScript and Python to follow `a.b["c"]` and to split a list. It drafts and advises only.

use serde_json::Value;

/// A longer list is not read, so that brackets which never close cost little.
const LONGEST_LIST: usize = 8 << 10;

/// What follows a value: `.a?.b["c"]`, up to a method's call or an index.
#[derive(Default)]
pub struct Access<'a> {
    pub path: Vec<&'a str>,
    /// How many steps came before the first `?.`.
    pub optional_after: Option<usize>,
    /// The method that is called on the value, or `[]` for an index.
    pub method: Option<&'a str>,
    pub rest: &'a str,
}

pub fn access(text: &str) -> Access<'_> {
    let mut access = Access { rest: text, ..Access::default() };
    loop {
        let text = access.rest.trim_start();
        let after_mark = text.strip_prefix("?.");
        if after_mark.is_some() {
            access.optional_after.get_or_insert(access.path.len());
        }
        let text = after_mark.or(text.strip_prefix('.')).map_or((text, false), |text| (text, true));
        let (name, rest) = match text {
            (text, _) if text.starts_with('[') => match quoted(&text[1..]) {
                Some((name, rest)) if rest.starts_with(']') => (name, &rest[1..]),
                _ => return Access { method: Some("[]"), ..access },
            },
            (text, true) if !identifier(text).is_empty() => text.split_at(identifier(text).len()),
            _ => return access,
        };
        // Python's way to read what may be absent.
        if let Some((key, _)) = rest.strip_prefix('(').and_then(quoted).filter(|_| name == "get") {
            access.path.push(key);
            access.optional_after.get_or_insert(access.path.len());
            access.rest = split_list(rest).map_or("", |(_, rest)| rest);
        } else if rest.starts_with('(') || name == "length" {
            return Access { method: Some(name), ..access };
        } else {
            access.path.push(name);
            access.rest = rest;
        }
    }
}

pub fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_' || character == '$'
}

pub fn identifier(text: &str) -> &str {
    &text[..text.find(|character| !is_word(character)).unwrap_or(text.len())]
}

/// The inside of the string that `text` begins with, and what follows it.
pub fn quoted(text: &str) -> Option<(&str, &str)> {
    let quote = text.chars().next().filter(|quote| "'\"`".contains(*quote))?;
    let mut is_escaped = false;
    let (end, _) = text.char_indices().skip(1).take(LONGEST_LIST).find(|(_, character)| {
        let ends = *character == quote && !is_escaped;
        is_escaped = *character == '\\' && !is_escaped;
        ends
    })?;
    Some((&text[1..end], &text[end + 1..]))
}

/// The items of the bracketed list that `text` begins with, and what follows it.
pub fn split_list(text: &str) -> Option<(Vec<&str>, &str)> {
    let (mut items, mut depth, mut start, mut at) = (Vec::new(), 0, 1, 0);
    text.starts_with(['(', '[', '{']).then_some(())?;
    while at < LONGEST_LIST {
        let rest = &text[at..];
        let character = rest.chars().next()?;
        match character {
            '(' | '[' | '{' => depth += 1,
            ',' | ')' | ']' | '}' if depth == 1 => {
                items.extend(Some(text[start..at].trim()).filter(|item| !item.is_empty()));
                start = at + 1;
                if character != ',' {
                    return Some((items, &text[start..]));
                }
            }
            ')' | ']' | '}' => depth -= 1,
            _ => {}
        }
        at = quoted(rest).map_or(at + character.len_utf8(), |(_, after)| text.len() - after.len());
    }
    None
}

/// The JSON type of the literal that `text` begins with.
pub fn literal_type(text: &str) -> Option<&'static str> {
    match text.trim_start().chars().next()? {
        '\'' | '"' | '`' => Some("string"),
        '[' => Some("array"),
        '{' => Some("object"),
        '0'..='9' => Some("number"),
        _ => matches!(identifier(text.trim_start()), "true" | "false" | "True" | "False").then_some("boolean"),
    }
}

pub fn type_of(value: &Value) -> Option<&'static str> {
    literal_type(value.to_string().trim_start_matches('-'))
}
