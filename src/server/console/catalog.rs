//! The catalog that this process serves, and why it refused a newer one.

use axum::response::Response;
use maud::{Markup, html};

use super::{
    layout::Section,
    parts::{Tone, ago, notice, roughly, tag},
    value::text,
    visit::Visit,
};
use crate::{
    catalog::{ApprovalRule, Catalog, Client, Credential, Diagnostic, Operator, Severity},
    domain::StoreLocation,
};

const MOST_SHOWN: usize = 200;

pub async fn page(visit: Visit) -> Response {
    let (catalog, settings) = (&visit.live.catalog, &visit.calls().settings);
    let reloads = visit.calls().reloads().borrow().clone();
    let store = match &settings.store {
        Some(StoreLocation::Postgres(_)) if visit.calls().uses_store() => "PostgreSQL",
        Some(StoreLocation::Sqlite(_)) if visit.calls().uses_store() => "SQLite",
        _ => "Not needed",
    };
    let content = html! {
        header.head { h1 { "Catalog" } p { "What this process serves. To change it, edit the catalog's files." } }
        #results data-live {
            @if let Some((at, problems)) = &reloads.refused {
                section.card.refused {
                    h2 { "A reload was refused " (ago(*at, visit.now)) }
                    p { "Revision " code { (catalog.revision) } " is served until these are fixed." }
                    @for problem in problems.items.iter().take(MOST_SHOWN) { (diagnostic(problem)) }
                    (more(problems.items.len()))
                }
            }
            @if catalog.server != *settings {
                (notice(Tone::Wary, html! { "The " code { "server" } " section has changed, which takes a restart." }))
            }
            dl.card.summary {
                div { dt { "Revision" } dd { code { (catalog.revision) } } }
                div { dt { "Loaded" } dd { (ago(reloads.loaded_at, visit.now)) } }
                div { dt { "Tools" } dd { (catalog.tools.len()) } }
                div { dt { "Store" } dd { (store) } }
                div { dt { "Hookgate" } dd { (env!("CARGO_PKG_VERSION")) } }
            }
            (table(&["Approval rule", "Unless", "Approvers", "Expires"], catalog.approvals.values().map(|it| rule(it))))
            (table(&["Client", "Credential", "Endpoints", "Tools"], catalog.clients.values().map(|it| client(it))))
            (table(&["Operator", "Signs in", "Also known as"], catalog.operators.values().map(|it| operator(it))))
            (endpoints(catalog))
        }
    };
    visit.page(Section::Catalog, "Catalog", Ok(content))
}

fn diagnostic(problem: &Diagnostic) -> Markup {
    let tone = if problem.severity == Severity::Error { Tone::Bad } else { Tone::Wary };
    html! {
        .diagnostic {
            p.names {
                (tag(tone, problem.severity.to_string()))
                code { (text(&problem.file)) @if let Some(line) = problem.line { ":" (line) } }
                span.muted { (text(&problem.path)) }
            }
            p { strong { (text(&problem.message)) } " " (text(&problem.fix)) }
            @if let Some(source) = &problem.source { pre.data { (text(source)) } }
        }
    }
}

fn rule(rule: &ApprovalRule) -> Vec<Markup> {
    let unless = rule.unless.iter().flat_map(|unless| unless.written());
    vec![
        html! { (rule.name) @if rule.notify.is_some() { " " (tag(Tone::Plain, "notifies")) } },
        html! {
            @for (name, test) in unless { div { code { (name) ": " (test) } } }
            @if rule.unless.is_none() { "–" }
        },
        listed(&rule.approvers, "Any operator"),
        html! { span title=(humantime::format_duration(rule.expires)) { (roughly(rule.expires)) } },
    ]
}

fn client(client: &Client) -> Vec<Markup> {
    vec![
        html! { (client.name) },
        html! { @if let Credential::Jwt(_) = client.credential { "JWT" } @else { "Key" } },
        listed(client.endpoints.as_deref().unwrap_or_default(), "All"),
        html! { (client.tools.len()) },
    ]
}

fn operator(operator: &Operator) -> Vec<Markup> {
    let signs_in = if operator.key_hashes.is_empty() { "No" } else { "With a key" };
    vec![html! { (operator.name) }, html! { (signs_in) }, listed(&operator.identities, "–")]
}

fn endpoints(catalog: &Catalog) -> Markup {
    let rows = catalog.endpoints.values().map(|endpoint| {
        let open_to = if endpoint.anonymous {
            tag(Tone::Wary, "Anyone")
        } else {
            html! { "Clients" }
        };
        vec![html! { "/mcp/" (endpoint.name) }, open_to, html! { (endpoint.tools.len()) }]
    });
    table(&["Endpoint", "Open to", "Tools"], rows)
}

fn listed(names: &[String], otherwise: &str) -> Markup {
    html! { @if names.is_empty() { (otherwise) } @else { (names.join(", ")) } }
}

fn table(heads: &[&str], rows: impl ExactSizeIterator<Item = Vec<Markup>>) -> Markup {
    let count = rows.len();
    html! {
        @if count > 0 {
            .card.flush {
                table.listing {
                    thead { tr { @for head in heads { th { (head) } } } }
                    tbody {
                        @for row in rows.take(MOST_SHOWN) {
                            tr { @for (cell, head) in row.iter().zip(heads) { td data-head=(head) { div { (cell) } } } }
                        }
                    }
                }
            }
            (more(count))
        }
    }
}

fn more(count: usize) -> Markup {
    html! { @if count > MOST_SHOWN { p.more.muted { "And " (count - MOST_SHOWN) " more." } } }
}
