//! One call: all that is known of it, and what can be done to it.

use axum::{
    Json,
    body::Body,
    extract::Path,
    http::header::CONTENT_DISPOSITION,
    response::{IntoResponse, Redirect, Response},
};
use bytesize::ByteSize;
use maud::{Markup, html};

use super::{
    actions::act_of,
    layout::Section,
    parts::{Tone, badge, clock, in_words, notice, tag, time_left, tone_of, took, who, with_query},
    value::{Shown, text},
    visit::Visit,
};
use crate::{
    domain::{Event, Outcome, Payload, Record, State, view::View},
    server::{Problem, body},
};

/// Past this, a browser slows down and nobody reads on. The download has the rest.
const ROOM: usize = 256 << 10;

pub async fn page(visit: Visit, Path(id): Path<String>) -> Response {
    visit.page(Section::Calls, "Call", content(&visit, &id, None, "").await)
}

pub async fn download(visit: Visit, Path(id): Path<String>) -> Response {
    match visit.desk.record(&id).await {
        Ok(record) => {
            let disposition = format!("attachment; filename=\"call-{}.json\"", record.id);
            ([(CONTENT_DISPOSITION, disposition)], Json(View::of(&record))).into_response()
        }
        Err(declined) => visit.page(Section::Calls, "Call", Err(declined.into())),
    }
}

pub async fn submit(visit: Visit, Path(id): Path<String>, body: Body) -> Result<Redirect, Response> {
    let fields = body::form(body).await.map_err(|problem| visit.frame.trouble(problem))?;
    let field = |name| fields.get(name).map_or("", String::as_str);
    // A forged form gets no page with its words in it and a button to press.
    visit.session.check_form(fields.get("csrf")).map_err(|problem| visit.frame.trouble(problem))?;
    let act = async {
        visit.desk.check_store()?;
        Ok(visit.calls().act(&id, &visit.session.operator, act_of(field("do"))?, Some(field("reason"))).await?)
    };
    match act.await {
        // A call that was approved in vain has the reason on its own page.
        Ok(record) if field("from") == "approvals" && record.state != State::Cancelled => {
            Ok(Redirect::to(&visit.url(&with_query("approvals", [("decided", Some(record.id.as_str()))]))))
        }
        Ok(record) => Ok(Redirect::to(&visit.call_url(&record.id))),
        Err(Problem { status, message }) => {
            let content = content(&visit, &id, Some(&message), field("reason")).await;
            Err((status, visit.page(Section::Calls, "Call", content)).into_response())
        }
    }
}

async fn content(visit: &Visit, id: &str, refusal: Option<&str>, typed: &str) -> Result<Markup, Problem> {
    let record = visit.desk.record(id).await?;
    let mut shown = Shown::within(ROOM);
    let arguments = shown.arguments(&record.arguments, visit.tool_of(&record));
    let download = html! { a href={ (visit.call_url(&record.id)) "/json" } download { "Download the call as JSON" } };
    let standing = visit.standing(&record).await;
    Ok(html! {
        header.head {
            a.back href=(visit.url("calls")) { "Calls" }
            .titled {
                h1 { (visit.title_of(&record.tool).unwrap_or(&record.tool)) }
                #state data-live role="status" {
                    (badge(record.state))
                    @if let Some(deadline) = record.deadline { small { (time_left(deadline, visit.now)) } }
                }
            }
            p { (who(&record.caller)) " called " code { (record.tool) } }
        }
        @if let Some(refusal) = refusal { (notice(Tone::Bad, refusal)) }
        .columns {
            div {
                section.card {
                    h2 { "Arguments" }
                    .data { (arguments) }
                    @if shown.is_cut {
                        (notice(Tone::Wary, html! { "They are too long to show whole. " (download) "." }))
                    }
                    @if !record.approvals.is_empty() { #standing data-live { (standing) } }
                }
                #result data-live { @if let Some(result) = result(&record) { section.card { (result) } } }
                #actions data-live {
                    @if let Some(actions) = visit.actions(&record, typed) { section.card { (actions) } }
                }
            }
            div {
                section.card #timeline data-live {
                    h2 { "Timeline" }
                    ol.timeline { @for event in &record.events { (step(event)) } }
                }
                section.card #facts data-live { h2 { "Details" } (facts(visit, &record)) p { (download) } }
            }
        }
    })
}

fn result(record: &Record) -> Option<Markup> {
    let Some(outcome) = record.outcome.as_deref() else {
        let report = record.progress.as_ref()?;
        return Some(html! {
            h2 { "Progress" }
            @if let (Some(done), Some(total)) = (report.progress, report.total) { progress value=(done) max=(total) {} }
            @if let Some(message) = &report.message { p { (text(message)) } }
        });
    };
    let mut shown = Shown::within(ROOM);
    let said = |summary: &str| {
        let reason = outcome.reason().map(text).unwrap_or_default();
        notice(tone_of(record.state), html! { strong { (summary) } " " (reason) })
    };
    let result = match outcome {
        Outcome::Succeeded(Payload::Json(json) | Payload::ToolResult(json)) => html! { .data { (shown.json(json)) } },
        Outcome::Succeeded(Payload::Text(text)) => html! { .data { (shown.text(text)) } },
        Outcome::Succeeded(Payload::File { mime, name, base64 }) => html! {
            p {
                "A file of type " code { (text(mime)) } ", about " (ByteSize(base64.len() as u64 / 4 * 3))
                @if let Some(name) = name { ", named " (text(name)) } ". The download has it."
            }
        },
        Outcome::Started => said("The workflow was started. This tool gives no result."),
        Outcome::Failed { .. } => said("It failed, and may have done part of its work."),
        Outcome::Unconfirmed(_) => said("n8n took the call, and gave no result."),
        Outcome::Unknown(_) => said("It may or may not have run."),
        Outcome::Denied { .. } => said("It was denied, and nothing ran."),
        Outcome::NotSent(_) | Outcome::Expired(_) | Outcome::Cancelled(_) => said("Nothing ran."),
        Outcome::Settled { .. } => said("An operator settled it."),
    };
    Some(html! { h2 { "Result" } (result) })
}

fn step(event: &Event) -> Markup {
    let approved = if event.what == "approved" { Tone::Good } else { Tone::Plain };
    html! {
        li class=(event.what.parse().map_or(approved, tone_of)) {
            strong { (in_words(&event.what)) }
            @if let Some(by) = &event.by { " by " (text(by)) }
            small { (clock(event.at)) }
            @if let Some(note) = &event.note { p { (text(note)) } }
        }
    }
}

fn facts(visit: &Visit, record: &Record) -> Markup {
    let calls_with = |name, value: &str| {
        html! { a href=(visit.url(&with_query("calls", [(name, Some(value))]))) { (text(value)) } }
    };
    html! {
        dl.facts {
            dt { "Id" } dd { code { (record.id) } }
            dt { "Tool" }
            dd { (calls_with("tool", &record.tool)) @if record.test { " " (tag(Tone::Plain, "test URL")) } }
            dt { "Caller" } dd { (calls_with("caller", &record.caller.id())) }
            @if let Some(tool) = visit.tool_of(record) { dt { "Target" } dd { (tool.target) } }
            @if let Some(span) = record.time_running() { dt { "Took" } dd { (took(span)) } }
            @if let Some(earlier) = &record.repeat_of {
                dt { "Repeats" } dd { a href=(visit.call_url(earlier)) { code { (earlier) } } }
            }
            dt { "Replays" }
            dd { (record.replays) @if let Some(at) = record.last_replay_at { ", last at " (clock(at)) } }
            @if let Some(trace) = record.traceparent.split('-').nth(1) { dt { "Trace" } dd { code { (trace) } } }
        }
    }
}
