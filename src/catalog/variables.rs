//! `${NAME}`, `${NAME:-default}` and `${file:PATH}`, and the `.env` that names come from.

use std::{
    collections::{HashMap, HashSet},
    path::Path,
    sync::LazyLock,
};

use regex::Regex;

use super::{
    files::Files,
    report::{Flaw, Origin, Place, Report, flaw},
    syntax::{Kind, Node},
};

/// The only sections in which variables are expanded.
pub const SECTIONS: [&str; 4] = ["server", "upstreams", "clients", "operators"];

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// Every variable is needed.
    Live,
    /// Those that are set are used, and the values that need others go unchecked.
    Offline,
    /// None is looked up, so only their defaults count.
    AsWritten,
}

pub struct Variables {
    mode: Mode,
    /// A value that dotenvy would cut short is kept as its flaw, in case it is asked for.
    values: HashMap<String, Result<String, Flaw>>,
}

impl Variables {
    /// The process's own, which win over those of any `.env`.
    pub fn new(mode: Mode) -> Self {
        let as_text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            Some((name.into_string().ok()?, Ok(value.into_string().ok()?)))
        };
        Self { mode, values: std::env::vars_os().filter(|_| mode != Mode::AsWritten).filter_map(as_text).collect() }
    }

    pub fn read_dotenv(&mut self, folder: &Path, files: &mut Files, report: &mut Report) {
        let path = folder.join(".env");
        // A folder of that name is a Python environment.
        if self.mode == Mode::AsWritten || files.is_absent(&path) || path.is_dir() {
            return;
        }
        let at = report.add_origin(Origin { name: path.display().to_string(), ..Origin::default() });
        let Some(text) = report.accept(at, files.text(&path)) else { return };
        let mut found = HashMap::new();
        for item in dotenvy::from_read_iter(text.as_bytes()) {
            match item {
                Ok((name, value)) => drop(found.insert(name, Ok(value))),
                Err(error) => {
                    let fix = "Write NAME=value, with single quotes around a value that has spaces or symbols.";
                    report.error(at, format!("{} cannot be read.", which_line(&text, &error)), fix);
                }
            }
        }
        found.extend(Self::cut_short(&text).into_iter().map(|(name, flaw)| (name, Err(flaw))));
        for (name, value) in found {
            self.values.entry(name).or_insert(value);
        }
    }

    /// The variables of a `.env` in which dotenvy would drop a `$word`, or a `${NAME}` that is not set.
    fn cut_short(dotenv: &str) -> HashMap<String, Flaw> {
        static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"(?m)^\s*(?:export\s+)?(\w+)[ \t]*=[ \t]*(?:'|("(?:[^"\\]|\\.)*"|\S*))"#)
                .expect("a valid pattern")
        });
        static DOLLAR: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\\.|(\$)(?:\{([^}]*)\})?").expect("a valid pattern"));
        let (mut sound, mut flaws) = (HashSet::new(), HashMap::new());
        for assignment in ASSIGNMENT.captures_iter(dotenv) {
            let (name, value) = (assignment[1].to_owned(), assignment.get(2).map_or("", |value| value.as_str()));
            let is_set = |name: &str| sound.contains(name) || std::env::var(name).is_ok();
            let mut dollars = DOLLAR.captures_iter(value).filter(|found| found.get(1).is_some());
            let cause = dollars.find_map(|found| match found.get(2) {
                None => Some("a $, which would be read as a variable"),
                Some(other) => (!is_set(other.as_str())).then_some("a ${NAME} that is not set above it"),
            });
            match cause {
                Some(cause) => {
                    let fix = "Put the value in single quotes, or write ${NAME} for a variable that is set.";
                    flaws.insert(name.clone(), flaw(format!("{name} in .env holds {cause}."), fix));
                }
                None => drop(sound.insert(name)),
            }
        }
        flaws
    }

    pub fn all(&self) -> impl Iterator<Item = (&String, &Result<String, Flaw>)> {
        self.values.iter()
    }

    /// Expands the values below `node`. What a variable holds is never expanded again.
    pub fn expand(&self, node: &mut Node, files: &mut Files, report: &mut Report) {
        match &mut node.kind {
            Kind::List(items) => items.iter_mut().for_each(|item| self.expand(item, files, report)),
            Kind::Map(entries) => {
                for (key, value) in entries {
                    report.within(key, |report| self.expand(value, files, report));
                }
            }
            Kind::Text(text) | Kind::Bare(text) if text.contains("${") => {
                let filled = self.fill(text, node.at, files, report);
                report.expanded.extend(filled.clone().map(|value| (node.at, value)));
                node.kind = filled.map_or(Kind::Unknown, Kind::Expanded);
            }
            _ => {}
        }
    }

    fn fill(&self, text: &str, at: Place, files: &mut Files, report: &mut Report) -> Option<String> {
        static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"\$\$\{|\$\{(?:file:([^{}]+)\}|([A-Za-z_][A-Za-z0-9_]*)(?::-([^{}]*))?\})?")
                .expect("a valid pattern")
        });
        let mut complete = true;
        let filled = REFERENCE.replace_all(text, |found: &regex::Captures| {
            let part = |index| found.get(index).map(|part| part.as_str());
            let value = match (part(1), part(2)) {
                (Some(path), _) => self.file(&report.origins[at.origin].folder.join(path.trim()), files),
                (_, Some(name)) => self.variable(name, part(3)),
                _ if &found[0] == "$${" => Ok(Some("${".into())),
                _ => Err(flaw(
                    "This ${ starts no variable.",
                    "Write ${NAME}, ${NAME:-default} or ${file:PATH}, or $${ for the characters themselves.",
                )),
            };
            let value = report.accept(at, value).flatten();
            complete &= value.is_some();
            // The line end that `echo` leaves in a file or a Kubernetes secret is never meant.
            value.unwrap_or_default().trim_end_matches(['\r', '\n']).to_owned()
        });
        complete.then(|| filled.into_owned())
    }

    fn variable(&self, name: &str, default: Option<&str>) -> Result<Option<String>, Flaw> {
        let value = self.values.get(name).cloned().transpose()?;
        let state = if value.is_some() { "empty" } else { "not set" };
        let value = value.filter(|value| !value.trim().is_empty()).or(default.map(Into::into));
        let fix = "Set it in the environment, or in a .env beside the catalog.";
        self.needed(value.ok_or_else(|| flaw(format!("The variable {name} is {state}."), fix)))
    }

    fn file(&self, path: &Path, files: &mut Files) -> Result<Option<String>, Flaw> {
        if self.mode == Mode::AsWritten {
            return Ok(None);
        }
        let content = files.text(path).and_then(|text| match text.trim() {
            "" => Err(flaw("It is empty.", "Put the value in it.")),
            _ => Ok(text),
        });
        self.needed(content.map_err(|cause| flaw(format!("{}: {}", path.display(), cause.message), cause.fix)))
    }

    fn needed(&self, value: Result<String, Flaw>) -> Result<Option<String>, Flaw> {
        if self.mode == Mode::Live { value.map(Some) } else { Ok(value.ok()) }
    }
}

/// dotenvy's own message quotes the line, secret and all.
fn which_line(text: &str, error: &dotenvy::Error) -> String {
    let dotenvy::Error::LineParse(part, _) = error else { return "A line".into() };
    text.find(part.trim()).map_or("A line".into(), |index| format!("Line {}", text[..index].matches('\n').count() + 1))
}
