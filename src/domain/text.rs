//! Showing text from outside to a person, who must see all that is in it.

use std::{borrow::Cow, sync::LazyLock};

use regex::{Captures, Regex};

/// Characters that draw nothing, pose as a space, move the cursor or change the direction of the text.
pub static HIDDEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"[[\p{Cc}\p{Cf}\p{Co}\p{Z}\p{Default_Ignorable_Code_Point}\u{2800}]--[ ]]").expect("a fixed pattern")
});

/// One line, with each hidden character spelled out.
pub fn visible(text: &str) -> Cow<'_, str> {
    HIDDEN.replace_all(text, |found: &Captures| found[0].escape_unicode().to_string())
}
