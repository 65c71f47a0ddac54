//! The calls that await approval. The oldest is first, so that a new one moves nothing.

use axum::response::Response;
use futures::future::join_all;
use maud::{Markup, html};

use super::{
    actions::Place,
    layout::Section,
    parts::{Tone, ago, badge, empty, tag, time_left, who, with_query},
    value::{Shown, text},
    visit::Visit,
};
use crate::{
    domain::Event,
    server::Problem,
    store::{Page, Summary},
};

const PER_PAGE: usize = 25;

/// A call whose arguments take more is decided on its own page.
const ROOM: usize = 4000;

pub async fn page(visit: Visit) -> Response {
    visit.page(Section::Approvals, "Approvals", content(&visit).await)
}

async fn content(visit: &Visit) -> Result<Markup, Problem> {
    let (calls, after) = (visit.calls(), visit.asked("after"));
    let page = match calls.uses_store() {
        true => calls.store.waiting(after.unwrap_or_default(), PER_PAGE).await?,
        false => Page::default(),
    };
    let cards = join_all(page.calls.iter().map(|call| card(visit, call))).await;
    let is_own = |event: &Event| event.by.as_ref() == Some(&visit.session.operator.name);
    let decided = match visit.asked("decided") {
        Some(id) => visit.desk.record(id).await.ok().filter(|record| record.events.iter().any(is_own)),
        None => None,
    };
    Ok(html! {
        header.head { h1 { "Approvals" } p { "Calls that wait for a person. What you see here is what runs." } }
        @if let Some(record) = decided {
            p.receipt role="status" {
                span { "Your decision on " a href=(visit.call_url(&record.id)) { (record.tool) } " is saved." }
                span #decided data-live { (badge(record.state)) }
            }
        }
        #queue { @for card in cards { (card) } }
        #queue-end data-live {
            @if page.calls.is_empty() && after.is_none() {
                @if visit.live.catalog.approvals.is_empty() {
                    (empty("No call needs approval", "The catalog has no approval rules."))
                } @else {
                    (empty("Nothing is waiting", "A call that needs approval shows up here by itself."))
                }
            }
            .pager {
                @if after.is_some() { a.button href=(visit.url("approvals")) { "Oldest" } }
                @if page.next.is_some() {
                    a.button href=(visit.url(&with_query("approvals", [("after", page.next.as_deref())]))) { "Newer" }
                }
            }
        }
    })
}

async fn card(visit: &Visit, call: &Summary) -> Markup {
    let (id, url, mut shown) = (&call.id, visit.call_url(&call.id), Shown::within(ROOM));
    let record = call.record.as_deref();
    let arguments = record.map(|record| shown.arguments(&record.arguments, visit.tool_of(record)));
    let standing = match record {
        Some(record) => visit.standing(record).await,
        None => html! {},
    };
    html! {
        article.card.request id={ "call-" (id) } aria-labelledby={ "title-" (id) } {
            header {
                div {
                    h2 id={ "title-" (id) } { a href=(url) { (visit.title_of(&call.tool).unwrap_or(&call.tool)) } }
                    p.muted {
                        (record.map_or_else(|| text(&call.caller), |record| who(&record.caller)))
                        " asks to run " code { (call.tool) }
                        @if record.is_some_and(|record| record.test) { " " (tag(Tone::Plain, "test URL")) }
                        @if record.is_some_and(|it| it.repeat_of.is_some()) { " " (tag(Tone::Wary, "a repeat")) }
                    }
                }
                .when id={ "when-" (id) } data-live {
                    @if let Some(record) = record {
                        @if let Some(deadline) = record.deadline { (tag(Tone::Wary, time_left(deadline, visit.now))) }
                        small { (ago(record.created_at, visit.now)) }
                    }
                }
                .ended { (tag(Tone::Plain, "No longer waiting")) }
            }
            @if let Some(arguments) = arguments { .data { (arguments) } }
            div id={ "standing-" (id) } data-live { (standing) }
            footer id={ "actions-" (id) } data-live {
                @if let Some(record) = record.filter(|_| !shown.is_cut) {
                    (visit.decision_form(record, Place::Queue, ""))
                } @else {
                    a.button href=(url) { "Read all of it, and decide" }
                }
            }
        }
    }
}
