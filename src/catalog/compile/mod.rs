//! From the catalog as written to the catalog that runs.
//!
//! Each step reports what is wrong and goes on with a stand-in. The result is used only if nothing was reported.

mod approvals;
mod arguments;
mod clients;
mod endpoints;
mod keys;
mod links;
mod operators;
mod portability;
mod public_key;
mod route;
mod selection;
mod server;
mod target;
mod tools;
mod upstreams;

use std::{path::PathBuf, sync::Arc};

use indexmap::IndexMap;

use super::{
    Catalog,
    report::{Place, Report},
    syntax::Spanned,
    written::{Document, Field, Json, Named, OptionalNames, ServerSection},
};
use crate::domain::Object;

pub fn catalog(document: &Document, revision: String, default_store: Option<PathBuf>, report: &mut Report) -> Catalog {
    let mut secrets = Vec::new();
    let no_server = ServerSection::default();
    let server_section = document.server.get().unwrap_or(&no_server);
    let server =
        report.within("server", |report| server::settings(server_section, default_store, &mut secrets, report));
    let upstreams = each("upstreams", &document.upstreams, report, |name, entry, report| {
        Arc::new(upstreams::upstream(name, entry, &mut secrets, report))
    });
    let upstreams = target::Upstreams { written: &document.upstreams, compiled: upstreams };

    let mut builder = tools::Builder::new(&server, &upstreams);
    let mut drafts = each("tools", &document.tools, report, |name, entry, report| builder.draft(name, entry, report));
    let mut selector = selection::Selector::new(&drafts, report);
    links::requirements(&mut drafts, &selector, report);

    let mut keys = keys::Keys::new(&mut secrets);
    let operators = operators::all(&document.operators, &mut keys, report);
    let approvals = each("approvals", &document.approvals, report, |name, entry, report| {
        let around = approvals::Around { operators: &document.operators, upstreams: &upstreams };
        approvals::rule(name, entry, around, &mut selector, &mut drafts, report)
    });
    links::check_records(&drafts, server_section, &server, report);
    let endpoints = each("endpoints", &document.endpoints, report, |name, entry, report| {
        Arc::new(endpoints::endpoint(name, entry, &mut selector, report))
    });
    let clients = each("clients", &document.clients, report, |name, entry, report| {
        Arc::new(clients::client(name, entry, &endpoints, &mut selector, &mut keys, report))
    });

    let tools: IndexMap<_, _> = drafts.into_iter().map(|(name, draft)| (name, Arc::new(draft.tool))).collect();
    let aliases = tools.values().flat_map(|tool| tool.aliases.iter().map(|alias| (alias.clone(), tool.clone())));
    let aliases = aliases.collect();
    let secrets = secrets.into_iter().collect::<indexmap::IndexSet<_>>().into_iter().collect();
    let upstreams = upstreams.compiled;
    Catalog { revision, server, upstreams, clients, operators, endpoints, approvals, tools, aliases, secrets }
}

/// Compiles the entries of a section, in the order written.
fn each<'a, E, T>(
    section: &str,
    entries: &'a Field<Named<E>>,
    report: &mut Report,
    mut compile: impl FnMut(&'a Spanned<String>, &'a E, &mut Report) -> T,
) -> IndexMap<String, T> {
    report.within(section, |report| {
        let compile = |(name, entry): &'a (Spanned<String>, E)| {
            // Operators are people, whose names go into no URL or header.
            if section != "operators" {
                check_name(name, report);
            }
            (name.value.clone(), report.within(name, |report| compile(name, entry, report)))
        };
        entries.entries().iter().map(compile).collect()
    })
}

/// Names go into URLs, headers and metrics as they are.
fn check_name(name: &Spanned<String>, report: &mut Report) {
    if !is_name(name) {
        let fix = "Use up to 128 of A-Z, a-z, 0-9, _, - and the dot.";
        report.error(name.at, format!("{:?} cannot be a name.", name.value), fix);
    }
}

pub fn is_name(text: &str) -> bool {
    is_plain(text) && text.len() <= 128 && !text.trim_matches('.').is_empty()
}

fn is_plain(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte))
}

/// Reports each of `keys` that is given, though it means nothing for `context`.
fn refuse_unfit(keys: &[(&str, Option<Place>)], context: &str, report: &mut Report) {
    for (key, at) in keys {
        if let Some(at) = at {
            report.error(*at, format!("`{key}` does not apply to {context}."), "Remove it.");
        }
    }
}

fn object(entries: &Field<Named<Json>>) -> Object {
    entries.entries().iter().map(|(name, value)| (name.value.clone(), value.0.clone())).collect()
}

/// Scopes go into a header, separated by spaces.
fn scopes(written: &Field<OptionalNames>, report: &mut Report) -> Vec<String> {
    let is_fit = |scope: &str| scope.bytes().all(|byte| byte.is_ascii_graphic() && !b"\"\\".contains(&byte));
    for scope in written.items().iter().filter(|scope| !is_fit(scope)) {
        let fix = "Make each scope an item of the list, in ASCII without spaces or quotes.";
        report.error(scope.at, format!("{:?} cannot be a scope.", scope.value), fix);
    }
    written.values()
}
