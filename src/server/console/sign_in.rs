//! Signing in and out.

use std::{
    collections::HashMap,
    net::SocketAddr,
    sync::{Arc, LazyLock},
};

use axum::{
    body::Body,
    extract::{ConnectInfo, Query, State},
    http::{
        HeaderMap,
        header::{ORIGIN, SET_COOKIE},
    },
    response::{IntoResponse, Redirect, Response},
};
use maud::{Markup, html};
use regex::Regex;

use super::{
    layout::Frame,
    parts::{Tone, notice},
    session,
    visit::Visit,
};
use crate::server::{Problem, body, operators::Desk};

/// Anyone can write a link to the sign-in, so it leads only to the console's own pages.
static OWN_PAGE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(approvals|calls(/[0-9a-f]+)?|tools|catalog)(\?[!-~]*)?$").expect("a fixed pattern")
});

pub async fn page(State(desk): State<Arc<Desk>>, frame: Frame, Query(query): Query<HashMap<String, String>>) -> Markup {
    form(&desk, &frame, next(&query), None)
}

pub async fn submit(
    State(desk): State<Arc<Desk>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    frame: Frame,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, Response> {
    let fields = body::form(body).await.map_err(|problem| frame.trouble(problem))?;
    let (key, next) = (fields.get("key").map_or("", |key| key.trim()), next(&fields));
    let again = |problem: Problem| (problem.status, form(&desk, &frame, next, Some(&problem.message))).into_response();

    let operator = desk.admit(key, peer.ip()).map_err(again)?;
    let reached_at = headers.get(ORIGIN).and_then(|origin| origin.to_str().ok()).unwrap_or(desk.calls.own_url());
    let cookie = session::begin(&desk.calls, key, reached_at.starts_with("https:")).await.map_err(again)?;
    tracing::info!(operator = operator.name, from = %peer.ip(), "signed in");
    Ok(([(SET_COOKIE, cookie)], Redirect::to(&frame.url(next))).into_response())
}

pub async fn leave(visit: Visit, body: Body) -> Response {
    match body::form(body).await.and_then(|fields| visit.session.check_form(fields.get("csrf"))) {
        Ok(()) => ([(SET_COOKIE, session::end())], Redirect::to(&visit.url("sign-in"))).into_response(),
        Err(problem) => visit.frame.trouble(problem),
    }
}

fn next(fields: &HashMap<String, String>) -> &str {
    fields.get("next").filter(|next| OWN_PAGE.is_match(next)).map_or("", String::as_str)
}

fn form(desk: &Desk, frame: &Frame, next: &str, refusal: Option<&str>) -> Markup {
    let has_operators = desk.calls.live().catalog.operators.values().any(|operator| !operator.key_hashes.is_empty());
    let content = html! {
        @if let Some(refusal) = refusal { (notice(Tone::Bad, refusal)) }
        @if has_operators {
            form method="post" action=(frame.url("sign-in")) {
                input type="hidden" name="next" value=(next);
                label for="key" { "Operator key" }
                input #key type="password" name="key" autocomplete="current-password" required autofocus;
                button.primary { "Sign in" }
            }
        } @else {
            p {
                "Nobody can sign in yet. Make a key with " code { "hookgate keygen" } ", and add it under "
                code { "operators" } " in the catalog."
            }
        }
    };
    frame.alone(&format!("Sign in to {}", frame.server), content)
}
