//! Lists of tool names and globs.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    ops::Bound,
    rc::Rc,
    sync::Arc,
};

use globset::Glob;
use indexmap::IndexMap;

use super::{check_name, tools::Draft};
use crate::{
    catalog::{
        report::{Flaw, Place, Report, flaw},
        syntax::Spanned,
    },
    domain::GET_CALL_RESULT,
};

const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

/// A tool, by its position in the catalog, as a name or an alias leads to it.
#[derive(Clone, Copy)]
struct Found {
    tool: usize,
    by_alias: bool,
}

/// Which write tools a list may take in.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Writes {
    Any,
    OnlyNamed,
    None,
}

/// `tools`, `except`, and the writes that they may take in.
type Lists = (Vec<String>, Vec<String>, Writes);

pub struct Selector {
    /// Sorted, so that a glob is tried only on the names that share its start.
    names: BTreeMap<String, Found>,
    /// Name, and whether it is a write.
    tools: Vec<(String, bool)>,
    globs: HashMap<String, Result<Rc<[Found]>, Flaw>>,
    /// Many clients have the same lists, and share one set.
    granted: HashMap<Lists, Arc<HashSet<String>>>,
}

impl Selector {
    pub fn new(drafts: &IndexMap<String, Draft>, report: &mut Report) -> Self {
        let real = drafts.values().enumerate().map(|(tool, draft)| (draft.name, Found { tool, by_alias: false }));
        let aliases = drafts.values().enumerate().flat_map(|(tool, draft)| {
            draft.entry.aliases.items().iter().map(move |alias| (alias, Found { tool, by_alias: true }))
        });
        let mut names = BTreeMap::<_, Found>::new();
        report.within("tools", |report| {
            for (name, found) in real.chain(aliases) {
                if found.by_alias {
                    check_name(name, report);
                }
                if name.value == GET_CALL_RESULT {
                    report.error(name.at, format!("{GET_CALL_RESULT} is a built-in tool."), "Choose another name.");
                }
                if let Some(first) = names.get(name.as_str()) {
                    let message = format!("{:?} already names the tool {}.", name.value, drafts[first.tool].tool.name);
                    report.error(name.at, message, "Remove the alias.");
                }
                names.entry(name.value.clone()).or_insert(found);
            }
        });
        let tools = drafts.values().map(|draft| (draft.tool.name.clone(), draft.tool.is_write())).collect();
        Self { names, tools, globs: HashMap::new(), granted: HashMap::new() }
    }

    /// The position of the tool with this name or alias.
    pub fn named(&self, at: Place, name: &str, report: &mut Report) -> Option<usize> {
        let found = self.names.get(name);
        if found.is_none() {
            report.unknown(at, "tool", name, self.names.keys().map(String::as_str));
        }
        found.map(|found| found.tool)
    }

    pub fn names_a_write(&self, name: &str) -> bool {
        self.names.get(name).is_some_and(|found| self.tools[found.tool].1)
    }

    /// For `except` and approvals. A glob takes in a tool by its aliases too, so that a rename sheds no rule.
    pub fn restricted(&mut self, list: &[Spanned<String>], report: &mut Report) -> BTreeSet<usize> {
        self.check(list, true, report);
        list.iter().flat_map(|item| self.matches(item).unwrap_or_default().to_vec()).map(|found| found.tool).collect()
    }

    /// For clients and endpoints. Without a `list`, it starts from every tool.
    pub fn granted(
        &mut self,
        list: Option<&[Spanned<String>]>,
        except: &[Spanned<String>],
        writes: Writes,
        report: &mut Report,
    ) -> Arc<HashSet<String>> {
        self.check(list.unwrap_or_default(), false, report);
        self.check(except, true, report);
        let texts = |list: &[Spanned<String>]| list.iter().map(|item| item.value.clone()).collect::<Vec<_>>();
        let key = (list.map_or_else(|| vec!["*".into()], texts), texts(except), writes);
        if let Some(known) = self.granted.get(&key) {
            return known.clone();
        }
        let mut granted = HashSet::new();
        for item in &key.0 {
            let is_glob = item.contains(WILDCARDS);
            let takes_writes = writes == Writes::Any || (writes == Writes::OnlyNamed && !is_glob);
            for found in self.matches(item).unwrap_or_default().iter().filter(|found| !(is_glob && found.by_alias)) {
                let (name, is_write) = &self.tools[found.tool];
                granted.extend((takes_writes || !is_write).then(|| name.clone()));
            }
        }
        for item in &key.1 {
            for found in self.matches(item).unwrap_or_default().iter() {
                granted.remove(&self.tools[found.tool].0);
            }
        }
        self.granted.entry(key).or_insert(Arc::new(granted)).clone()
    }

    fn check(&mut self, list: &[Spanned<String>], must_match: bool, report: &mut Report) {
        for item in list {
            if !item.contains(WILDCARDS) {
                self.named(item.at, item, report);
            } else if item.starts_with(['!', '^', '-', '~']) {
                report.error(item.at, "A glob cannot be negated.", "List what is to be left out under `except`.");
            } else if must_match && item.contains('{') {
                let message = "A misspelled name among alternatives in { } would go unnoticed.";
                report.error(item.at, message, "Make each an item of the list.");
            } else if report.accept(item.at, self.matches(item)).is_some_and(|found| found.is_empty()) {
                let (message, fix) = (format!("{:?} matches no tool.", item.value), "Correct it or remove it.");
                if must_match { report.error(item.at, message, fix) } else { report.warn(item.at, message, fix) }
            }
        }
    }

    fn matches(&mut self, item: &str) -> Result<Rc<[Found]>, Flaw> {
        let Some(wildcard) = item.find(WILDCARDS) else {
            return Ok(self.names.get(item).copied().into_iter().collect());
        };
        let search = || {
            let (start, rest) = item.split_at(wildcard);
            let unsound =
                |error: globset::Error| flaw(format!("{item:?} is not a glob: {}.", error.kind()), "Correct it.");
            let glob = (rest != "*").then(|| Glob::new(item)).transpose().map_err(unsound)?;
            let glob = glob.map(|glob| glob.compile_matcher());
            let near = self.names.range::<str, _>((Bound::Included(start), Bound::Unbounded));
            let near = near.take_while(|(name, _)| name.starts_with(start));
            Ok(near
                .filter(|(name, _)| glob.as_ref().is_none_or(|glob| glob.is_match(name)))
                .map(|(_, found)| *found)
                .collect())
        };
        self.globs.entry(item.to_owned()).or_insert_with(search).clone()
    }
}
