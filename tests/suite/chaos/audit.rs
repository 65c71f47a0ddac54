//! Holds what the clients were told against what the webhook saw and what the store kept.

use std::collections::{BTreeMap, HashMap};

use hookgate::domain::Record;

use super::{clients::Attempt, workflow::Run};
use crate::support::*;

pub fn check(attempts: &[Attempt], runs: &[Run], records: &[Record]) {
    let by_key: HashMap<_, _> = runs.iter().map(|run| (run.key, run)).collect();
    assert_eq!(runs.len() - by_key.len(), 0, "runs of a key that had run already");

    let by_id: HashMap<_, _> = records.iter().map(|record| (record.id.as_str(), record)).collect();
    for run in runs {
        assert!(by_id.contains_key(run.call_id.as_str()), "a run without a record: {run:?}");
    }
    for record in records {
        let run = by_key.get(&record.arguments["key"].as_u64().unwrap()).filter(|run| run.call_id == record.id);
        assert!(!record.state.is_in_progress() && fits(record.state.as_str(), run), "{record:#?} against {run:?}");
    }

    for attempt in attempts {
        let Some(reply) = &attempt.reply else { continue };
        check_reply(attempt, reply, by_key.get(&attempt.key));
        if ["succeeded", "failed"].contains(&reply.state()) {
            assert_eq!(by_id[reply.id()].state.as_str(), reply.state(), "a lost outcome: {attempt:#?}");
        }
    }

    let replies = tally(attempts.iter().map(|attempt| match &attempt.reply {
        Some(reply) if reply.state().is_empty() || reply.code() == "duplicate" => reply.code(),
        Some(reply) => reply.state(),
        None => "(broken)",
    }));
    let states = tally(records.iter().map(|record| record.state.as_str()));
    println!("{} requests: {replies:?}\n{} runs; records: {states:?}", attempts.len(), runs.len());
    assert!(states["succeeded"] * 2 > records.len() && replies["(broken)"] > 0, "the test did not do its work");
}

fn check_reply(attempt: &Attempt, reply: &Reply, run: Option<&&Run>) {
    let is_true = match reply.state() {
        _ if reply.code() == "duplicate" => run.is_some(),
        // A commit broke off, and the reply claims nothing.
        "" if reply.text().contains("may yet run") => reply.code() == "store_unavailable",
        "" => {
            ["store_unavailable", "busy"].contains(&reply.code())
                && run.is_none_or(|run| !run.traceparent.contains(&attempt.trace))
        }
        "queued" | "running" => reply.is_error(),
        state => fits(state, run.filter(|run| run.call_id == reply.id())),
    };
    assert!(is_true, "{attempt:#?} against {run:?}");
    if !reply.is_error() {
        assert_eq!(*reply.ok(), json!({ "key": attempt.key, "call_id": reply.id() }));
    }
}

/// `run` is the call's own.
fn fits(state: &str, run: Option<&&Run>) -> bool {
    match state {
        "unknown" => true,
        "not_sent" | "expired" | "cancelled" => run.is_none(),
        answered => run.is_some_and(|run| run.state == answered),
    }
}

fn tally<'a>(names: impl Iterator<Item = &'a str>) -> BTreeMap<&'a str, usize> {
    let mut counts = BTreeMap::new();
    names.for_each(|name| *counts.entry(name).or_default() += 1);
    counts
}
