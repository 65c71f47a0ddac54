//! What tools say of each other, and what follows from having records.

use std::time::Duration;

use indexmap::IndexMap;

use super::{selection::Selector, tools::Draft};
use crate::catalog::{Requirement, Settings, report::Report, written::ServerSection};

const DEFAULT_WITHIN: Duration = Duration::from_secs(3600);

pub fn requirements(drafts: &mut IndexMap<String, Draft>, selector: &Selector, report: &mut Report) {
    let mut needs = vec![Vec::new(); drafts.len()];
    for (index, needs) in needs.iter_mut().enumerate() {
        for written in drafts[index].entry.requires.items() {
            report.within(&format!("tools.{}.requires", drafts[index].tool.name), |report| {
                let Some(first) = written.tool.given().and_then(|(at, name)| selector.named(at, name, report)) else {
                    return;
                };
                for argument in written.same.items() {
                    for draft in [&drafts[index], &drafts[first]] {
                        draft.sent.need(argument.at, argument, &draft.tool.name, report);
                    }
                }
                // One subject may act for several tenants, and a quote in one says nothing of the other.
                let mut same = written.same.values();
                let is_shared =
                    |name: &&String| drafts[first].tool.from_claims.contains_key(*name) && !same.contains(name);
                let shared: Vec<_> = drafts[index].tool.from_claims.keys().filter(is_shared).cloned().collect();
                same.extend(shared);
                let proof = &mut drafts[first].tool;
                proof.always_recorded = true;
                if !proof.proves.contains(&same) {
                    proof.proves.push(same.clone());
                }
                let within = written.within.get().map_or(DEFAULT_WITHIN, |span| span.0);
                let requirement = Requirement { tool: proof.name.clone(), same, within };
                drafts[index].tool.requires.push(requirement);
                needs.push(first);
            });
        }
    }
    for draft in never_callable(&needs).map(|index| &drafts[index]) {
        let message = format!("{} can never be called: its `requires` leads round in a circle.", draft.tool.name);
        report.error(draft.entry.requires.at.unwrap_or(draft.name.at), message, "Remove one of the requirements.");
    }
}

/// The tools that are left when those whose requirements can be met are taken away, one after another.
fn never_callable(needs: &[Vec<usize>]) -> impl Iterator<Item = usize> {
    let mut unmet: Vec<_> = needs.iter().map(Vec::len).collect();
    let mut needed_by = vec![Vec::new(); needs.len()];
    for (tool, needs) in needs.iter().enumerate() {
        needs.iter().for_each(|first| needed_by[*first].push(tool));
    }
    let mut callable: Vec<_> = (0..needs.len()).filter(|tool| unmet[*tool] == 0).collect();
    while let Some(first) = callable.pop() {
        for tool in &needed_by[first] {
            unmet[*tool] -= 1;
            callable.extend((unmet[*tool] == 0).then_some(*tool));
        }
    }
    (0..needs.len()).filter(move |tool| unmet[*tool] > 0)
}

pub fn check_records(
    drafts: &IndexMap<String, Draft>,
    section: &ServerSection,
    server: &Settings,
    report: &mut Report,
) {
    let mut recorded = drafts.values().filter(|draft| draft.tool.has_records()).peekable();
    if let Some(first) = recorded.peek().filter(|_| server.store.is_none() && !section.store.is_stated()) {
        let cause = match server.listen.ip().is_loopback() {
            true => "there is no state folder for the default store",
            false => "beyond loopback there is no default store, as each replica would get its own",
        };
        let message = format!("Calls of {} are recorded, and {cause}.", first.tool.name);
        let fix = "Set `server.store` or HOOKGATE_STORE to a SQLite file or a postgres:// URL.";
        report.error(section.listen.at.unwrap_or(first.name.at), message, fix);
    }
    for (at, Draft { tool, .. }) in recorded.filter_map(|draft| Some((draft.entry.cache.given_at()?, draft))) {
        let cause = match tool {
            _ if tool.is_write() => "is a write",
            _ if !tool.approvals.is_empty() => "may need approval",
            _ if !tool.proves.is_empty() => "is named by a `requires`",
            _ if !tool.locks.is_empty() => "takes a lock",
            _ => "may take longer than `reply_within`",
        };
        report.error(at, format!("Only a plain read can be cached, and {} {cause}.", tool.name), "Remove `cache`.");
    }
}
