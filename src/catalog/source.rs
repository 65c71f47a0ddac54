//! One load, from paths to a catalog.

use std::path::{Path, PathBuf};

use super::{
    Catalog, Diagnostic, Diagnostics, Severity, compile,
    files::{Files, absolute},
    overrides::overrides,
    report::{Origin, Place, Report},
    syntax::{self, Entry, Kind, Node, Spanned},
    variables::{Mode, SECTIONS, Variables},
    written::{Document, Read},
};
use crate::domain::{digest::Digest, state_folder};

/// Where a catalog comes from.
#[derive(Clone, Debug, Default)]
pub struct Source {
    /// Files and folders. None means `hookgate.yaml`, `.yml` or `.toml` in the working folder.
    pub paths: Vec<PathBuf>,
    /// Keys of `server`, each with the value that a flag gives it.
    pub flags: Vec<(String, String)>,
}

impl Source {
    pub fn load(&self) -> Result<Catalog, Diagnostics> {
        self.load_from(Mode::Live, &mut Files::default())
    }

    /// Needs no variable or secret. The result tells who may do what, but is not fit to serve.
    pub fn check(&self) -> (Option<Catalog>, Diagnostics) {
        let mut report = Report::default();
        (self.build(Mode::Offline, &mut Files::default(), &mut report), report.finish())
    }

    pub(super) fn load_from(&self, mode: Mode, files: &mut Files) -> Result<Catalog, Diagnostics> {
        let mut report = Report::default();
        self.build(mode, files, &mut report).ok_or_else(|| report.errors_only())
    }

    fn build(&self, mode: Mode, files: &mut Files, report: &mut Report) -> Option<Catalog> {
        self.build_with(mode, files, report, |_| {})
    }

    /// `prepare` gets the sections before their variables are expanded.
    pub(super) fn build_with(
        &self,
        mode: Mode,
        files: &mut Files,
        report: &mut Report,
        prepare: impl FnOnce(&mut Vec<Entry>),
    ) -> Option<Catalog> {
        let paths = self.resolve(files, report)?;
        let mut sections = syntax::merge(parse_all(&paths, files, report)?);
        let texts = report.origins.iter().map(|origin| origin.text.as_str()).filter(|text| !text.is_empty());
        let revision = texts.fold(Digest::new("revision"), Digest::text).finish()[..12].to_owned();
        let at = sections.first()?.0.at;
        prepare(&mut sections);

        let mut variables = Variables::new(mode);
        let mut folders: Vec<_> = paths.iter().map(|path| folder_of(path)).collect();
        folders.dedup();
        folders.iter().for_each(|folder| variables.read_dotenv(folder, files, report));
        apply(overrides(&self.flags, &variables, folders[0], report), at, &mut sections);
        for (name, section) in sections.iter_mut().filter(|(name, _)| SECTIONS.contains(&name.as_str())) {
            report.within(name, |report| variables.expand(section, files, report));
        }

        let document = Document::read(&Node { at, kind: Kind::Map(sections) }, report)?;
        let catalog = compile::catalog(&document, revision, default_store(&paths), report);
        (report.errors() == 0).then_some(catalog)
    }

    fn resolve(&self, files: &mut Files, report: &mut Report) -> Option<Vec<PathBuf>> {
        if !self.paths.is_empty() {
            return Some(self.paths.clone());
        }
        let at = report.add_origin(Origin { name: "hookgate.yaml".into(), ..Origin::default() });
        report.accept(at, files.default_catalog()).map(|path| vec![path])
    }
}

/// The errors of a catalog that is given as YAML text and has no variables.
pub fn errors_in(yaml: String) -> Vec<Diagnostic> {
    let mut report = Report::default();
    let at = report.add_origin(Origin { text: yaml, ..Origin::default() });
    let sections = syntax::parse(Path::new(""), at, &mut report).map(|sections| Node { at, kind: Kind::Map(sections) });
    if let Some(document) = sections.and_then(|sections| Document::read(&sections, &mut report)) {
        compile::catalog(&document, String::new(), Some(PathBuf::new()), &mut report);
    }
    report.finish().items.into_iter().filter(|item| item.severity == Severity::Error).collect()
}

/// The sections of every file. If one file fails, names cannot be checked, so there are none.
fn parse_all(paths: &[PathBuf], files: &mut Files, report: &mut Report) -> Option<Vec<Entry>> {
    let origin =
        |path: &Path| Origin { name: path.display().to_string(), folder: folder_of(path).into(), ..Origin::default() };
    let mut parsed = Vec::new();
    for path in paths {
        let at = report.add_origin(origin(path));
        let Some(members) = report.accept(at, files.expand(path)) else {
            parsed.push(None);
            continue;
        };
        for file in members {
            let at = report.add_origin(origin(&file));
            parsed.push(report.accept(at, files.text(&file)).and_then(|text| {
                report.origins[at.origin].text = text;
                syntax::parse(&file, at, report)
            }));
        }
    }
    Some(parsed.into_iter().collect::<Option<Vec<_>>>()?.into_iter().flatten().collect())
}

fn folder_of(path: &Path) -> &Path {
    if path.is_dir() { path } else { path.parent().unwrap_or(path) }
}

fn apply(overrides: Vec<Entry>, at: Place, sections: &mut Vec<Entry>) {
    match sections.iter_mut().find(|(name, _)| name.value == "server").map(|(_, server)| &mut server.kind) {
        Some(Kind::Map(entries)) => {
            entries.retain(|(key, _)| overrides.iter().all(|(overridden, _)| overridden.value != key.value));
            entries.extend(overrides);
        }
        Some(_) => {}
        None => sections.push((Spanned { at, value: "server".into() }, Node { at, kind: Kind::Map(overrides) })),
    }
}

/// A file of its own for each set of catalog paths, however they are spelled or ordered.
fn default_store(paths: &[PathBuf]) -> Option<PathBuf> {
    let mut paths: Vec<_> = paths.iter().map(|path| absolute(path)).collect();
    paths.sort();
    let name = paths.iter().fold(Digest::new("store"), |digest, path| digest.text(&path.to_string_lossy())).finish();
    Some(state_folder()?.join(format!("{}.db", &name[..16])))
}
