//! Showing text from outside, which may be of any length and hide what is in it.

use std::{borrow::Cow, sync::LazyLock};

use regex::{Captures, Regex};

const MAX_MESSAGE_CHARS: usize = 4000;

/// Characters that draw nothing, pose as a space, move the cursor or change the direction of the text.
pub static HIDDEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"[[\p{Cc}\p{Cf}\p{Co}\p{Z}\p{Default_Ignorable_Code_Point}\u{2800}]--[ ]]").expect("a fixed pattern")
});

/// One line, with each hidden character spelled out.
pub fn visible(text: &str) -> Cow<'_, str> {
    HIDDEN.replace_all(text, |found: &Captures| found[0].escape_unicode().to_string())
}

/// At most `limit` characters, with a mark where some were left out.
pub fn shorten(text: &str, limit: usize) -> String {
    start_of(text, limit).map_or_else(|| text.to_owned(), |start| format!("{start}…"))
}

/// A message as it is stored and passed on. It says how much was left out.
pub fn excerpt(message: &str) -> String {
    match start_of(message, MAX_MESSAGE_CHARS) {
        Some(start) => format!("{start}… ({} more bytes)", message.len() - start.len()),
        None => message.to_owned(),
    }
}

/// None if that would be all of it.
fn start_of(text: &str, characters: usize) -> Option<&str> {
    text.char_indices().nth(characters).map(|(end, _)| &text[..end])
}
