//! The list of calls.

use axum::response::Response;
use maud::{Markup, html};
use strum::VariantArray;

use super::{
    layout::Section,
    parts::{ago, badge, capped, clock, empty, in_words, no_records, took, who, with_query},
    value::text,
    visit::Visit,
};
use crate::{
    domain::{Record, State, json::as_text, text::visible},
    server::{Problem, operators},
    store::{Filter, Page, Store, Summary},
};

const PER_PAGE: usize = 50;

/// Of each state that needs a person, this many go above the rest.
const PINNED: usize = 5;

const PREVIEW_CHARACTERS: usize = 100;

pub async fn page(visit: Visit) -> Response {
    visit.page(Section::Calls, "Calls", content(&visit).await)
}

async fn content(visit: &Visit) -> Result<Markup, Problem> {
    let head = html! {
        header.head { h1 { "Calls" } p { "Every write, and each read that has a record. Plain reads leave none." } }
    };
    if !visit.calls().uses_store() {
        return Ok(html! { (head) (no_records()) });
    }
    let (store, filter) = (&visit.calls().store, operators::filter(&visit.query)?);
    let pinned = async |state, count: usize| match count > 0 && filter.state.is_none() && filter.before.is_none() {
        true => store.page(&Filter { state: Some(state), ..filter.clone() }, PINNED).await,
        false => Ok(Page::default()),
    };
    let (unknown, waiting, page) = tokio::try_join!(
        pinned(State::Unknown, visit.unknown),
        pinned(State::AwaitingApproval, visit.waiting),
        store.page(&filter, PER_PAGE)
    )?;
    let needy: Vec<_> = unknown.calls.iter().chain(&waiting.calls).collect();
    let rest: Vec<_> = page.calls.iter().filter(|call| needy.iter().all(|needy| needy.id != call.id)).collect();
    let link = |state: Option<State>, before: Option<&str>| {
        let (tool, caller, state) = (filter.tool.as_deref(), filter.caller.as_deref(), state.map(State::as_str));
        visit.url(&with_query("calls", [("tool", tool), ("caller", caller), ("state", state), ("before", before)]))
    };
    let is_narrowed = filter.tool.is_some() || filter.caller.is_some();
    let stopped_at = page.next.as_deref().filter(|_| page.calls.len() < PER_PAGE).and_then(Store::time_of);

    Ok(html! {
        (head)
        (filters(visit, &filter))
        #results data-live {
            @if !needy.is_empty() {
                h2.label { "Need a person" }
                (table(visit, &needy))
                p.more {
                    @for (page, state, count, words) in [
                        (&unknown, State::Unknown, visit.unknown, "unknown"),
                        (&waiting, State::AwaitingApproval, visit.waiting, "awaiting approval"),
                    ] {
                        @if page.next.is_some() {
                            a href=(link(Some(state), None)) { "All " @if !is_narrowed { (capped(count)) " " } (words) }
                        }
                    }
                }
                @if !rest.is_empty() { h2.label { "Other calls" } }
            }
            @if !rest.is_empty() {
                (table(visit, &rest))
            } @else if needy.is_empty() && page.next.is_none() {
                @if is_narrowed || filter.state.is_some() || filter.before.is_some() {
                    (empty("No call matches", "A tool or a caller must be given in full."))
                } @else {
                    (empty("No calls yet", "They show up here as clients make them."))
                }
            }
            .pager {
                @if let Some(at) = stopped_at { span.muted { "Searched back to " (clock(at)) "." } }
                @if filter.before.is_some() { a.button href=(link(filter.state, None)) { "Newest" } }
                @if page.next.is_some() { a.button href=(link(filter.state, page.next.as_deref())) { "Older" } }
            }
        }
    })
}

fn filters(visit: &Visit, filter: &Filter) -> Markup {
    let catalog = &visit.live.catalog;
    let recorded = catalog.tools.values().filter(|tool| tool.has_records());
    html! {
        form.filters action=(visit.url("calls")) {
            label { "Tool" input name="tool" list="tools" value=[&filter.tool] placeholder="Any" autocomplete="off"; }
            label {
                "Caller" input name="caller" list="callers" value=[&filter.caller] placeholder="Any" autocomplete="off";
            }
            label {
                "State"
                select name="state" {
                    option value="" { "Any" }
                    @for state in State::VARIANTS {
                        option value=(state) selected[filter.state == Some(*state)] { (in_words(state.as_str())) }
                    }
                }
            }
            button { "Filter" }
            datalist #tools { @for tool in recorded { option value=(tool.name) {} } }
            datalist #callers { @for client in catalog.clients.keys() { option value=(client) {} } }
        }
    }
}

fn table(visit: &Visit, calls: &[&Summary]) -> Markup {
    html! {
        .card.flush {
            table.calls {
                thead { tr { th { "Call" } th { "State" } th { "Caller" } th.number { "Took" } th.number { "Made" } } }
                tbody { @for call in calls { (row(visit, call)) } }
            }
        }
    }
}

fn row(visit: &Visit, call: &Summary) -> Markup {
    let record = call.record.as_deref();
    html! {
        tr {
            td {
                a href=(visit.call_url(&call.id)) { (call.tool) }
                @if record.is_some_and(|record| record.test) { small { " test" } }
                @if call.replays > 0 { small { " replayed " (call.replays) "×" } }
                .preview { (record.map_or_else(|| "No preview".into(), preview)) }
            }
            td { (badge(call.state)) }
            td { @if let Some(record) = record { (who(&record.caller)) } @else { (text(&call.caller)) } }
            td.number { @if let Some(span) = record.and_then(Record::time_running) { (took(span)) } }
            td.number { @if let Some(at) = Store::time_of(&call.id) { (ago(at, visit.now)) } }
        }
    }
}

fn preview(record: &Record) -> String {
    let entries = record.arguments.iter().take(8).map(|(name, value)| format!("{name}: {}", as_text(value)));
    let line: String = entries.collect::<Vec<_>>().join(" · ").chars().take(PREVIEW_CHARACTERS).collect();
    visible(&line).into_owned()
}
