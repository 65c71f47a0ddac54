//! What a change to the catalog does: to clients that work today, and to the limits on them.
//!
//! It compares what runs, not what is written, so a reformatted file shows nothing and a new tool under an old glob
//! shows. Where it cannot tell that a change is harmless, it reports it.

mod access;
mod credentials;
mod guards;
mod render;
mod schemas;
mod settings;
mod tools;
mod version;

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;
pub use version::Version;

use super::{Catalog, Tool};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, strum::Display, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Impact {
    /// Someone can do or see more, or a guard is weaker.
    Wider,
    /// A call that works today may fail.
    Breaking,
    Other,
}

#[derive(Debug, Serialize)]
pub struct Change {
    pub impact: Impact,
    /// What kind of thing changed, such as `access` or `approval`.
    pub kind: &'static str,
    /// The entry of the catalog, such as `clients.claude`.
    pub subject: String,
    pub message: String,
    /// The tools that the message speaks of, if the subject is not a tool.
    pub tools: Vec<String>,
}

pub struct Diff {
    /// In the order of `Impact`.
    pub changes: Vec<Change>,
}

impl Diff {
    pub fn between(old: &Version, new: &Version) -> Self {
        let pair = Pair { old: &old.catalog, new: &new.catalog };
        let mut found = Findings::default();
        access::compare(pair, &mut found);
        credentials::compare(pair, &mut found);
        guards::compare(pair, &mut found);
        tools::compare(pair, &mut found);
        settings::compare(old, new, &mut found);
        let change = |((impact, kind, subject, message), tools): (_, IndexSet<_>)| Change {
            impact,
            kind,
            subject,
            message,
            tools: tools.into_iter().collect(),
        };
        let mut changes: Vec<_> = found.0.into_iter().map(change).collect();
        changes.sort_by_key(|change| change.impact);
        Self { changes }
    }

    pub fn count(&self, impact: Impact) -> usize {
        self.changes.iter().filter(|change| change.impact == impact).count()
    }
}

#[derive(Clone, Copy)]
struct Pair<'a> {
    old: &'a Catalog,
    new: &'a Catalog,
}

impl<'a> Pair<'a> {
    /// What an old tool has become.
    fn successor(self, tool: &Tool) -> Option<&'a Tool> {
        namesake(tool, self.new)
    }

    /// What a new tool was. One that takes over the alias of a tool that stays is new.
    fn predecessor(self, tool: &Tool) -> Option<&'a Tool> {
        namesake(tool, self.old).filter(|old| self.successor(old).is_some_and(|new| new.name == tool.name))
    }

    /// Each tool of the old version that the new one has too, in both forms.
    fn kept_tools(self) -> impl Iterator<Item = (&'a Tool, &'a Tool)> {
        self.old.tools.values().filter_map(move |tool| Some((&**tool, self.successor(tool)?)))
    }
}

/// An alias in either version links two names.
fn namesake<'a>(tool: &Tool, catalog: &'a Catalog) -> Option<&'a Tool> {
    let by_alias = || tool.aliases.iter().find_map(|alias| catalog.tools.get(alias));
    catalog.tool(&tool.name).or_else(by_alias).map(AsRef::as_ref)
}

/// Findings that differ only in their tools become one change.
#[derive(Default)]
struct Findings(IndexMap<(Impact, &'static str, String, String), IndexSet<String>>);

impl Findings {
    fn about(&mut self, section: &str, name: &str) -> About<'_> {
        About { found: self, subject: format!("{section}.{name}") }
    }
}

struct About<'a> {
    found: &'a mut Findings,
    subject: String,
}

impl About<'_> {
    fn add(&mut self, impact: Impact, kind: &'static str, message: impl Into<String>) {
        self.add_tools(impact, kind, message, &[]);
    }

    fn add_tools(&mut self, impact: Impact, kind: &'static str, message: impl Into<String>, tools: &[&str]) {
        let known = self.found.0.entry((impact, kind, self.subject.clone(), message.into())).or_default();
        known.extend(tools.iter().map(|name| (*name).to_owned()));
    }

    fn add_if(&mut self, applies: bool, impact: Impact, kind: &'static str, message: impl Into<String>) {
        if applies {
            self.add(impact, kind, message);
        }
    }
}

/// Whether `these` has an item that `those` lacks.
fn has_more<T: PartialEq>(these: &[T], those: &[T]) -> bool {
    these.iter().any(|item| !those.contains(item))
}
