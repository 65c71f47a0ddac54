//! Standard output.

use std::{
    fmt::Display,
    io::{self, ErrorKind, Write},
};

/// Unlike `println!`, it does not panic when the reader has gone, as `head` does.
pub fn print(text: impl Display) -> io::Result<()> {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Text from elsewhere must not end a line or a comment, or steer a terminal.
pub fn one_line(text: &str) -> String {
    text.replace(|character: char| character.is_control() || matches!(character, '\u{2028}' | '\u{2029}'), " ")
}
