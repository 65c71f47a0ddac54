//! What is wrong with a catalog, as people and scripts read it.

use std::fmt;

use serde::Serialize;

use crate::domain::text::shorten;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(transparent)]
pub struct Diagnostics {
    /// In the order of the files and their lines.
    pub items: Vec<Diagnostic>,
}

/// One problem. No part of it holds a secret.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Diagnostic {
    pub severity: Severity,
    /// A file, or the variable or flag that gave the value.
    pub file: String,
    pub line: Option<usize>,
    /// The keys that lead to the problem, such as `tools.get_stock.timeout`.
    pub path: String,
    pub message: String,
    pub fix: String,
    pub source: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Severity {
    Error,
    Warning,
}

impl Diagnostics {
    pub fn count(&self, severity: Severity) -> usize {
        self.items.iter().filter(|item| item.severity == severity).count()
    }
}

impl std::error::Error for Diagnostics {}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.items.iter().map(Diagnostic::to_string).collect::<Vec<_>>().join("\n"))
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file)?;
        if let Some(line) = self.line {
            write!(f, ":{line}")?;
        }
        if self.severity == Severity::Warning {
            f.write_str(": warning")?;
        }
        if !self.path.is_empty() {
            write!(f, ": {}", self.path)?;
        }
        write!(f, ": {} {}", self.message, self.fix)?;
        match (self.line, &self.source) {
            (Some(line), Some(source)) => write!(f, "\n{line:>6} | {source}"),
            _ => Ok(()),
        }
    }
}

/// Without the characters that would start a line or steer a terminal.
pub fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\t', "\u{fffd}")
}

/// The name that `written` is most likely a slip for.
pub fn closest<'a>(written: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let written = shorten(written, 128).to_lowercase();
    let distance = |name: &str| strsim::osa_distance(&written, &name.to_lowercase());
    let scored = names.into_iter().map(|name| (distance(name), name));
    scored.filter(|(distance, _)| *distance <= (written.len() / 3).clamp(1, 3)).min().map(|(_, name)| name)
}

/// The first few of `names`, for a sentence.
pub fn some_of<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    const SHOWN: usize = 30;
    let mut names = names.into_iter();
    let mut shown: Vec<_> = names.by_ref().take(SHOWN).map(|name| shorten(name, 64)).collect();
    shown.extend(names.next().map(|_| "…".to_owned()));
    shown.join(", ")
}
