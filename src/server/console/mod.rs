//! `/console`: pages for operators. Every link is relative, so they work under any base path.

mod actions;
mod approvals;
mod call;
mod calls;
mod catalog;
mod layout;
mod parts;
mod plot;
mod session;
mod sign_in;
mod tools;
mod value;
mod visit;

use std::sync::Arc;

use axum::{
    Router,
    extract::{Request, State},
    http::{
        HeaderMap, HeaderName, HeaderValue, StatusCode,
        header::{
            CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, ETAG, IF_NONE_MATCH, REFERRER_POLICY,
            X_CONTENT_TYPE_OPTIONS, X_FRAME_OPTIONS,
        },
    },
    middleware::{Next, from_fn_with_state},
    response::{IntoResponse, Redirect, Response},
    routing::{MethodRouter, any, get, post},
};

use self::layout::Frame;
use super::{Problem, operators::Desk};
use crate::domain::digest::Digest;

const POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; \
                      form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

/// Under `no-referrer`, a browser would post forms with `Origin: null`.
const HEADERS: [(HeaderName, &str); 5] = [
    (CONTENT_SECURITY_POLICY, POLICY),
    (X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (X_FRAME_OPTIONS, "DENY"),
    (REFERRER_POLICY, "same-origin"),
    (CACHE_CONTROL, "no-store"),
];

pub fn routes(desk: Arc<Desk>) -> Router {
    let no_page = async |frame: Frame| frame.trouble(Problem::new(StatusCode::NOT_FOUND, "There is no such page."));
    Router::new()
        .route("/console", get(home))
        .route("/console/", get(home))
        .route("/console/sign-in", get(sign_in::page).post(sign_in::submit))
        .route("/console/sign-out", post(sign_in::leave))
        .route("/console/approvals", get(approvals::page))
        .route("/console/calls", get(calls::page))
        .route("/console/calls/{id}", get(call::page).post(call::submit))
        .route("/console/calls/{id}/json", get(call::download))
        .route("/console/tools", get(tools::page))
        .route("/console/catalog", get(catalog::page))
        .route("/console/console.css", asset("text/css; charset=utf-8", include_str!("assets/console.css")))
        .route("/console/console.js", asset("text/javascript; charset=utf-8", include_str!("assets/console.js")))
        .route("/console/icon.svg", asset("image/svg+xml", include_str!("assets/icon.svg")))
        .route("/console/{*rest}", any(no_page))
        .route_layer(from_fn_with_state(desk.clone(), protect))
        .with_state(desk)
}

async fn protect(State(desk): State<Arc<Desk>>, frame: Frame, request: Request, next: Next) -> Response {
    let mut response = match desk.guard.check(request.headers()).and_then(|()| check_site(&request)) {
        Ok(()) => next.run(request).await,
        Err(problem) => frame.trouble(problem),
    };
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

/// `allowed_origins` lets other sites speak MCP, which must not let them post forms.
fn check_site(request: &Request) -> Result<(), Problem> {
    let is_foreign = request.headers().get("sec-fetch-site").is_some_and(|site| site != "same-origin");
    match is_foreign && !request.method().is_safe() {
        true => Err(Problem::new(StatusCode::FORBIDDEN, "This form came from another site. Nothing was done.")),
        false => Ok(()),
    }
}

async fn home(State(desk): State<Arc<Desk>>, frame: Frame) -> Redirect {
    let has_rules = !desk.calls.live().catalog.approvals.is_empty();
    let recorded = if has_rules { "approvals" } else { "calls" };
    Redirect::to(&frame.url(if desk.calls.uses_store() { recorded } else { "tools" }))
}

fn asset(content_type: &'static str, text: &'static str) -> MethodRouter<Arc<Desk>> {
    let tag = format!("\"{}\"", Digest::new("asset").text(text).finish());
    get(async move |asked: HeaderMap| {
        let headers = [(CONTENT_TYPE, content_type), (CACHE_CONTROL, "no-cache"), (ETAG, tag.as_str())];
        match asked.get(IF_NONE_MATCH).is_some_and(|known| *known == tag) {
            true => (StatusCode::NOT_MODIFIED, headers).into_response(),
            false => (headers, text).into_response(),
        }
    })
}
