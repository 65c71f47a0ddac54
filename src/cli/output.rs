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
