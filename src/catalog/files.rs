//! Reads the disk for one load, and remembers what it saw, so that a later change can be told.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, Read},
    path::{Component, Path, PathBuf},
};

use super::report::{Flaw, flaw};
use crate::domain::digest::sha256;

const MAX_FILE_SIZE: u64 = 32 << 20;
pub const DEFAULT_NAMES: [&str; 3] = ["hookgate.yaml", "hookgate.yml", "hookgate.toml"];

/// Everything that a load looked at, whether it was there or not.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Files {
    contents: BTreeMap<PathBuf, Result<[u8; 32], io::ErrorKind>>,
    listings: BTreeMap<PathBuf, Result<Vec<PathBuf>, io::ErrorKind>>,
}

impl Files {
    /// The one file of the default names in the working folder.
    pub fn default_catalog(&mut self) -> Result<PathBuf, Flaw> {
        let found: Vec<_> = DEFAULT_NAMES.into_iter().filter(|name| !self.is_absent(Path::new(name))).collect();
        match found[..] {
            [name] => Ok(name.into()),
            [] => Err(flaw("There is no catalog here.", "Name one with -c, or make one with `hookgate init`.")),
            _ => Err(flaw(format!("There is both {}.", found.join(" and ")), "Keep one, or choose with -c.")),
        }
    }

    /// The path itself, or the catalog files in it if it is a folder.
    pub fn expand(&mut self, path: &Path) -> Result<Vec<PathBuf>, Flaw> {
        if !path.is_dir() {
            return Ok(vec![path.to_owned()]);
        }
        let listing = list(path);
        self.listings.insert(path.to_owned(), listing.as_ref().cloned().map_err(io::Error::kind));
        let entries = listing.map_err(unreadable)?;
        if let Some(inner) = entries.iter().find(|entry| entry.is_dir()) {
            let message = format!("The folder {} holds YAML or TOML, but subfolders are not read.", inner.display());
            return Err(flaw(message, "Move those files, or name each file of the catalog with -c."));
        }
        if entries.is_empty() {
            return Err(flaw("The folder has no .yaml, .yml or .toml file.", "Add one, or name another with -c."));
        }
        Ok(entries)
    }

    pub fn is_absent(&mut self, path: &Path) -> bool {
        let absent = !path.exists();
        if absent {
            self.contents.insert(path.to_owned(), Err(io::ErrorKind::NotFound));
        }
        absent
    }

    /// The text, with line feeds for line ends. A byte order mark selects UTF-16.
    pub fn text(&mut self, path: &Path) -> Result<String, Flaw> {
        let bytes = read(path);
        self.contents.entry(path.to_owned()).or_insert_with(|| fingerprint(&bytes));
        let bytes = bytes.map_err(unreadable)?;
        let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
        if let Some(index) = text.find(|c| c == '\0' || (malformed && c == char::REPLACEMENT_CHARACTER)) {
            let line = text[..index].matches('\n').count() + 1;
            return Err(flaw(format!("Line {line} of the file is not UTF-8 text."), "Save it as UTF-8."));
        }
        Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
    }

    /// Whether a load would see the same now.
    pub fn are_current(&self) -> bool {
        self.listings.iter().all(|(path, seen)| list(path).map_err(|error| error.kind()) == *seen)
            && self.contents.iter().all(|(path, seen)| is_stream(path) || fingerprint(&read(path)) == *seen)
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.contents.keys().chain(self.listings.keys())
    }
}

/// A pipe gives its content once, and waits for a writer after that.
fn is_stream(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|found| !found.is_file() && !found.is_dir())
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if File::open(path)?.take(MAX_FILE_SIZE + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_SIZE {
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, "it is larger than 32 MiB"));
    }
    Ok(bytes)
}

fn fingerprint(bytes: &io::Result<Vec<u8>>) -> Result<[u8; 32], io::ErrorKind> {
    bytes.as_deref().map(sha256).map_err(io::Error::kind)
}

/// The catalog files of a folder, and the subfolders that have some, in name order.
fn list(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let holds_catalog = |path: &Path| visible(path).is_ok_and(|inner| inner.iter().any(|path| is_catalog(path)));
    let mut entries = visible(folder)?;
    entries.retain(|path| if path.is_dir() { holds_catalog(path) } else { is_catalog(path) });
    entries.sort();
    Ok(entries)
}

fn visible(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()?;
    let shown = entries.iter().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    Ok(shown.map(fs::DirEntry::path).collect())
}

fn is_catalog(path: &Path) -> bool {
    ["yaml", "yml", "toml"].iter().any(|extension| has_extension(path, extension))
}

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

fn unreadable(error: io::Error) -> Flaw {
    flaw(format!("It cannot be read: {error}."), "Check the path and its permissions.")
}

/// One spelling for a path. Symbolic links stay, since deployments flip them.
pub fn absolute(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for part in std::path::absolute(Path::new(".").join(path)).as_deref().unwrap_or(path).components() {
        match part {
            Component::ParentDir => drop(tidy.pop()),
            other => tidy.push(other),
        }
    }
    tidy
}
