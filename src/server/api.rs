//! `/api`: calls for scripts, with an operator's key as the bearer token. A cookie counts for nothing here.

use std::{collections::HashMap, net::SocketAddr, sync::Arc};

use axum::{
    Extension, Json, Router,
    body::Body,
    extract::{ConnectInfo, Path, Query, Request, State},
    http::{
        HeaderValue, StatusCode,
        header::{CACHE_CONTROL, RETRY_AFTER, WWW_AUTHENTICATE},
    },
    middleware::{Next, from_fn_with_state},
    response::{IntoResponse, Response},
    routing::{any, get, post},
};
use serde::Deserialize;
use serde_json::json;

use super::{
    Problem,
    auth::bearer,
    body,
    operators::{self, Desk, FAILURES_COUNT_FOR},
};
use crate::{
    call::Act,
    catalog::Operator,
    domain::{Verdict, view::View},
    store::Page,
};

const PARAMETERS: [&str; 5] = ["state", "tool", "caller", "before", "limit"];
const DEFAULT_LIMIT: usize = 50;
const MAX_LIMIT: usize = 500;

/// Or one request could hold 500 of the largest results in memory.
const MAX_PAGE_BYTES: usize = 16 << 20;

/// Unknown fields are refused, so that `{"approved": false}` cannot approve.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Reasoned {
    reason: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settlement {
    verdict: Option<Verdict>,
    #[serde(default)]
    free_key: bool,
    reason: Option<String>,
}

pub fn routes(desk: Arc<Desk>) -> Router {
    Router::new()
        .route("/api/calls", get(list))
        .route("/api/calls/{id}", get(show))
        .route("/api/calls/{id}/{action}", post(act))
        .route("/api", any(async || no_such_route()))
        .route("/api/{*rest}", any(async || no_such_route()))
        .route_layer(from_fn_with_state(desk.clone(), admit))
        .with_state(desk)
}

async fn admit(
    State(desk): State<Arc<Desk>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    mut request: Request,
    next: Next,
) -> Response {
    let operator = desk.guard.check(request.headers()).and_then(|()| {
        let missing = || Problem::new(StatusCode::UNAUTHORIZED, "Send an operator's key as the bearer token.");
        desk.admit(bearer(request.headers()).ok_or_else(missing)?, peer.ip())
    });
    let mut response = match operator {
        Ok(operator) => {
            request.extensions_mut().insert(operator);
            next.run(request).await
        }
        Err(problem) => problem.into_response(),
    };
    let advice = match response.status() {
        StatusCode::UNAUTHORIZED => Some((WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))),
        StatusCode::TOO_MANY_REQUESTS => Some((RETRY_AFTER, FAILURES_COUNT_FOR.as_secs().into())),
        _ => None,
    };
    response.headers_mut().extend(advice.into_iter().chain([(CACHE_CONTROL, HeaderValue::from_static("no-store"))]));
    response
}

async fn list(
    State(desk): State<Arc<Desk>>,
    Query(query): Query<HashMap<String, String>>,
) -> Result<Response, Problem> {
    if let Some(name) = query.keys().find(|name| !PARAMETERS.contains(&name.as_str())) {
        return Err(bad_request(format!("{name:?} is no parameter. There are {}.", PARAMETERS.join(", "))));
    }
    let limit = query.get("limit").map_or(Some(DEFAULT_LIMIT), |limit| limit.parse().ok());
    let limit = limit.filter(|limit| (1..=MAX_LIMIT).contains(limit));
    let limit = limit.ok_or_else(|| bad_request(format!("`limit` must be a number from 1 to {MAX_LIMIT}.")))?;
    let filter = operators::filter(&query)?;

    let store = &desk.calls.store;
    let found = if desk.calls.uses_store() { store.list(&filter, limit).await? } else { Page::default() };
    let Page { calls, next } = found.cut_at(MAX_PAGE_BYTES);
    let records = store.records_of(&filter, calls).await?;
    let calls: Vec<_> = records.iter().map(|record| View::of(record)).collect();
    Ok(Json(json!({ "calls": calls, "next": next })).into_response())
}

async fn show(State(desk): State<Arc<Desk>>, Path(id): Path<String>) -> Result<Response, Problem> {
    Ok(Json(View::of(&*desk.record(&id).await?)).into_response())
}

async fn act(
    State(desk): State<Arc<Desk>>,
    Extension(by): Extension<Arc<Operator>>,
    Path((id, action)): Path<(String, String)>,
    body: Body,
) -> Result<Response, Problem> {
    let (act, reason) = match action.as_str() {
        "approve" => (Act::Approve, reason(body).await?),
        "deny" => (Act::Deny, reason(body).await?),
        "cancel" => (Act::Cancel, reason(body).await?),
        "settle" => settlement(body).await?,
        _ => return Err(no_such_route()),
    };
    desk.check_store()?;
    Ok(Json(View::of(&*desk.calls.act(&id, &by, act, reason.as_deref()).await?)).into_response())
}

async fn reason(body: Body) -> Result<Option<String>, Problem> {
    Ok(body::json::<Reasoned>(body, r#"{"reason": "optional"}"#).await?.reason)
}

async fn settlement(body: Body) -> Result<(Act, Option<String>), Problem> {
    let form = r#"{"verdict": "succeeded", "reason": "optional"}"#;
    let Settlement { verdict, free_key, reason } = body::json(body, form).await?;
    if verdict.is_none() && !free_key {
        return Err(bad_request("Give a `verdict` (succeeded, failed or not_sent), or `free_key: true`.".into()));
    }
    Ok((Act::Settle { verdict, free_key }, reason))
}

fn bad_request(message: String) -> Problem {
    Problem::new(StatusCode::BAD_REQUEST, message)
}

fn no_such_route() -> Problem {
    let routes = "There are GET /api/calls and /api/calls/ID, and POST /api/calls/ID/approve, deny, cancel and settle.";
    Problem::new(StatusCode::NOT_FOUND, routes)
}
