//! `/decisions/<token>`: a workflow passes on what an approver decided.

use std::sync::Arc;

use axum::{
    Json,
    body::Body,
    extract::{Path, State},
    http::{StatusCode, header::ALLOW},
    response::IntoResponse,
};
use serde::Deserialize;
use serde_json::Value;

use super::{Problem, body, callbacks::receipt};
use crate::call::{Calls, Decision};

const FORM: &str = r#"{"approved": true, "by": "an approver", "reason": "optional"}"#;

#[derive(Deserialize)]
struct Posted {
    approved: bool,
    by: String,
    reason: Option<String>,
}

pub async fn decide(
    State(calls): State<Arc<Calls>>,
    Path(token): Path<String>,
    body: Body,
) -> Result<Json<Value>, Problem> {
    let Posted { approved, by, reason } = body::json(body, FORM).await?;
    Ok(receipt(&*calls.decide_by_link(&token, &by, Decision { approved, reason: reason.as_deref() }).await?))
}

/// Chat apps open links by themselves, so a GET decides nothing.
pub async fn explain() -> impl IntoResponse {
    let message = format!("Nothing was decided. To decide, POST {FORM}.");
    ([(ALLOW, "POST")], Problem::new(StatusCode::METHOD_NOT_ALLOWED, message))
}
