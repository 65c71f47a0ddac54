//! Collects the problems of one load, and finds the line of each.

use std::{collections::BTreeMap, ops::Range, path::PathBuf};

use super::{
    Diagnostic, Diagnostics, Severity,
    diagnostics::{closest, printable, some_of},
    masking,
};
use crate::domain::text::shorten;

const INVISIBLE: [char; 4] = ['\u{a0}', '\u{202f}', '\u{200b}', '\u{feff}'];

/// Bytes of one origin.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub origin: usize,
    pub start: usize,
    pub end: usize,
}

/// A file, a variable or a flag.
#[derive(Default)]
pub struct Origin {
    pub name: String,
    /// What a relative path in it starts from.
    pub folder: PathBuf,
    /// Empty unless it is a file.
    pub text: String,
    /// The bytes that may be secret, in order. None if the file did not parse, so that nobody knows.
    pub hidden: Option<Vec<Range<usize>>>,
}

#[derive(Default)]
pub struct Report {
    pub origins: Vec<Origin>,
    /// What variables put at each place. It may be secret, even where no secret belongs.
    pub expanded: BTreeMap<Place, String>,
    problems: Vec<(Place, Diagnostic)>,
    errors: usize,
    path: String,
}

impl Report {
    pub fn add_origin(&mut self, origin: Origin) -> Place {
        self.origins.push(origin);
        Place { origin: self.origins.len() - 1, start: 0, end: 0 }
    }

    /// Runs `step` with `key` added to the path that its problems carry.
    pub fn within<T>(&mut self, key: &str, step: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.path.len();
        if outer > 0 {
            self.path.push('.');
        }
        self.path.push_str(key);
        let result = step(self);
        self.path.truncate(outer);
        result
    }

    pub fn error(&mut self, at: Place, message: impl Into<String>, fix: impl Into<String>) {
        self.errors += 1;
        self.add(Severity::Error, at, message.into(), fix.into());
    }

    pub fn warn(&mut self, at: Place, message: impl Into<String>, fix: impl Into<String>) {
        self.add(Severity::Warning, at, message.into(), fix.into());
    }

    /// The value, or else nothing and an error.
    pub fn accept<T>(&mut self, at: Place, result: Result<T, Flaw>) -> Option<T> {
        result.map_err(|flaw| self.error(at, flaw.message, flaw.fix)).ok()
    }

    /// Reports that `name` is none of `known`, which are each a `kind`.
    pub fn unknown<'a>(&mut self, at: Place, kind: &str, name: &str, known: impl Iterator<Item = &'a str> + Clone) {
        // Each suggestion looks at every name, so a flood of errors would take quadratic time.
        let fix = if self.errors < 100 { suggest(name, known) } else { "Check its spelling.".into() };
        self.error(at, format!("There is no {kind} {name:?}."), fix);
    }

    pub fn errors(&self) -> usize {
        self.errors
    }

    fn add(&mut self, severity: Severity, at: Place, mut message: String, fix: String) {
        for value in self.expanded.get(&at).into_iter().flat_map(|value| [value, value.trim()]) {
            message = message.replace(&format!("{value:?}"), masking::MASK);
        }
        let (file, path) = (self.origins[at.origin].name.clone(), self.path.clone());
        self.problems.push((at, Diagnostic { severity, file, line: None, path, message, fix, source: None }));
    }

    pub fn errors_only(mut self) -> Diagnostics {
        self.problems.retain(|(_, problem)| problem.severity == Severity::Error);
        self.finish()
    }

    pub fn finish(mut self) -> Diagnostics {
        self.problems.sort_by_key(|(at, _)| *at);
        let mut items = Vec::new();
        for problems in self.problems.chunk_by(|(a, _), (b, _)| a.origin == b.origin) {
            let origin = &self.origins[problems[0].0.origin];
            let breaks: Vec<_> = origin.text.match_indices('\n').map(|(index, _)| index).collect();
            items.extend(problems.iter().map(|(at, problem)| locate(problem.clone(), *at, origin, &breaks)));
        }
        Diagnostics { items }
    }
}

fn locate(mut problem: Diagnostic, at: Place, origin: &Origin, breaks: &[usize]) -> Diagnostic {
    if !origin.text.is_empty() {
        let before = breaks.partition_point(|end| *end < at.start.min(origin.text.len() - 1));
        let start = before.checked_sub(1).map_or(0, |previous| breaks[previous] + 1);
        let line = start..breaks.get(before).copied().unwrap_or(origin.text.len());
        if line.len() < 1000 && origin.text[line.clone()].contains(INVISIBLE) {
            problem.fix.push_str(" The line has a no-break or zero-width space, as pasted text often does.");
        }
        let (source, secrets) = masking::show(origin, line, at.start);
        for secret in secrets {
            problem.message = problem.message.replace(&format!("{secret:?}"), masking::MASK);
            if let Some(outer) = problem.path.strip_suffix(secret).filter(|outer| outer.ends_with('.')) {
                problem.path = format!("{outer}{}", masking::MASK);
            }
        }
        problem.line = Some(before + 1);
        problem.source = Some(source);
    }
    for text in [&mut problem.path, &mut problem.message, &mut problem.fix].into_iter().chain(&mut problem.source) {
        *text = printable(&shorten(text, 400));
    }
    problem
}

/// A problem that does not know its place yet.
#[derive(Clone, Debug)]
pub struct Flaw {
    pub message: String,
    pub fix: String,
}

pub fn flaw(message: impl Into<String>, fix: impl Into<String>) -> Flaw {
    Flaw { message: message.into(), fix: fix.into() }
}

pub fn suggest<'a>(name: &str, known: impl Iterator<Item = &'a str> + Clone) -> String {
    let written_out =
        || known.clone().filter(|known| name.len() > 2 && known.starts_with(name)).min_by_key(|known| known.len());
    match closest(name, known.clone()).or_else(written_out) {
        Some(meant) => format!("Did you mean {meant:?}?"),
        None if known.clone().next().is_none() => "Declare it first.".into(),
        None => format!("Choose from: {}.", some_of(known)),
    }
}
