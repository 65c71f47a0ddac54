//! The tools: what each says of itself, who may call it, and how its calls went.

use axum::response::Response;
use maud::{Markup, html};

use super::{
    layout::Section,
    parts::{Tone, empty, roughly, tag, took, with_query},
    plot,
    visit::Visit,
};
use crate::{call::Figures, catalog::Tool};

const PER_PAGE: usize = 40;
const CALLERS_SHOWN: usize = 40;

pub async fn page(visit: Visit) -> Response {
    let (sought, calls) = (visit.asked("name"), visit.calls());
    let part = sought.unwrap_or_default().to_lowercase();
    let found = visit.live.catalog.tools.values().filter(|tool| tool.name.to_lowercase().contains(&part));
    let skipped: usize = visit.asked("from").and_then(|from| from.parse().ok()).unwrap_or(0);
    let tools: Vec<_> = found.skip(skipped).take(PER_PAGE + 1).collect();
    let from = |from: usize| visit.url(&with_query("tools", [("name", sought), ("from", Some(&*from.to_string()))]));

    let content = html! {
        header.head {
            h1 { "Tools" }
            p #covered data-live {
                "The figures cover the replies of this process alone, over the last 24 hours. It has run for "
                time { (roughly(calls.uptime())) } ". A reply that says a call still waits is no error. "
                "Times are within 10%."
            }
        }
        form.filters action=(visit.url("tools")) {
            label { "Name" input type="search" name="name" value=[sought] placeholder="Part of a name"; }
            button { "Filter" }
        }
        #results data-live {
            @for tool in tools.iter().take(PER_PAGE) { (card(&visit, tool)) }
            @if tools.is_empty() { (empty("No tool matches", "Try a shorter part of its name.")) }
            .pager {
                @if skipped > 0 { a.button href=(from(skipped.saturating_sub(PER_PAGE))) { "Previous" } }
                @if tools.len() > PER_PAGE { a.button href=(from(skipped + PER_PAGE)) { "Next" } }
            }
        }
    };
    visit.page(Section::Tools, "Tools", Ok(content))
}

fn card(visit: &Visit, tool: &Tool) -> Markup {
    let catalog = &visit.live.catalog;
    let clients = catalog.clients.values().filter(|client| catalog.may_serve(client, tool));
    let open = catalog.anonymous_endpoints_with(tool).map(|name| tag(Tone::Wary, format!("anyone at /mcp/{name}")));
    let callers: Vec<_> = open.chain(clients.map(|client| html! { code { (client.name) } })).collect();
    let its_calls = visit.url(&with_query("calls", [("tool", Some(&*tool.name))]));
    let hints = [
        (tool.hints.read_only, Tone::Good, "read-only"),
        (tool.is_write(), Tone::Busy, "write"),
        (tool.hints.destructive, Tone::Bad, "destructive"),
        (tool.hints.idempotent, Tone::Plain, "idempotent"),
        (tool.hints.open_world, Tone::Plain, "open-world"),
    ];
    html! {
        article.card.tool id={ "tool-" (tool.name) } {
            div {
                header { h2 { (tool.name) } @for (holds, tone, name) in hints { @if holds { (tag(tone, name)) } } }
                p.description { (tool.description) }
                dl.facts {
                    dt { "Callers" }
                    dd.names {
                        @for caller in callers.iter().take(CALLERS_SHOWN) { (caller) }
                        @if callers.len() > CALLERS_SHOWN { "and " (callers.len() - CALLERS_SHOWN) " more" }
                        @if callers.is_empty() { span.muted { "No client" } }
                    }
                    @if !tool.scopes.is_empty() {
                        dt { "Scopes" } dd.names { @for scope in &tool.scopes { code { (scope) } } }
                    }
                    @if !tool.approvals.is_empty() {
                        dt { "Approval" } dd.names { @for rule in &tool.approvals { code { (rule.name) } } }
                    }
                    dt { "Target" } dd { (tool.target) span.muted { " on " (tool.upstream.name) } }
                    @if tool.has_records() {
                        dt { "Records" }
                        dd { a href=(its_calls) { "See its calls" } }
                    }
                }
            }
            @match visit.calls().figures(&tool.name) {
                Some(figures) => (figures_of(&figures)),
                None => p.figures.none { "No calls in this time" },
            }
        }
    }
}

fn figures_of(figures: &Figures) -> Markup {
    let errors: u64 = figures.errors.iter().sum();
    html! {
        .figures {
            dl {
                div { dt { "Calls" } dd { (short(figures.call_count())) } }
                div { dt { "Errors" } dd.failing[errors > 0] { (short(errors)) } }
                @for percent in [50, 95, 99] { div { dt { "p" (percent) } dd { (took(figures.percentile(percent))) } } }
            }
            .plots { (plot::calls_by_hour(figures)) (plot::reply_times(figures)) }
        }
    }
}

fn short(count: u64) -> String {
    match count {
        ..100_000 => count.to_string(),
        100_000..10_000_000 => format!("{}k", count / 1000),
        _ => format!("{}M", count / 1_000_000),
    }
}
