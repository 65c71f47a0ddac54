//! `/callbacks/<token>`: a workflow reports its result, its failure or its progress.

use std::sync::Arc;

use axum::{
    Json,
    body::Body,
    extract::{Path, State},
    http::{HeaderMap, StatusCode},
};
use serde_json::{Value, json};

use super::{Problem, body};
use crate::{
    call::Calls,
    domain::{Code, Outcome, Payload, Progress, Record, text::excerpt},
    upstream::{self, MAX_RESULT_SIZE},
};

type Receipt = Result<Json<Value>, Problem>;

pub async fn result(
    State(calls): State<Arc<Calls>>,
    Path(token): Path<String>,
    headers: HeaderMap,
    body: Body,
) -> Receipt {
    let callback = calls.callback(&token).await?;
    let bytes = match body::read(body, MAX_RESULT_SIZE).await {
        // Sending it again cannot help, and the caller must not wait for the deadline.
        Err(problem) if problem.status == StatusCode::PAYLOAD_TOO_LARGE => {
            let message = format!("The workflow's result went past the limit of {} MiB.", MAX_RESULT_SIZE >> 20);
            callback.end(Outcome::Unconfirmed(Code::BadResult.because(message))).await?;
            return Err(problem);
        }
        read => read?,
    };
    let body = upstream::Body { headers: &headers, bytes: &bytes, redactor: &calls.live().redactor };
    let outcome = match bytes.is_empty() {
        true => Outcome::Succeeded(Payload::Json(json!({}))),
        false => body.outcome(&callback.record.arguments),
    };
    Ok(receipt(&*callback.end(outcome).await?))
}

pub async fn error(
    State(calls): State<Arc<Calls>>,
    Path(token): Path<String>,
    headers: HeaderMap,
    body: Body,
) -> Receipt {
    let callback = calls.callback(&token).await?;
    let bytes = body::read(body, MAX_RESULT_SIZE).await?;
    let message =
        match (upstream::Body { headers: &headers, bytes: &bytes, redactor: &calls.live().redactor }).message() {
            said if said.is_empty() => "The workflow reported a failure.".into(),
            said => format!("The workflow reported a failure: {said}"),
        };
    Ok(receipt(&*callback.end(Outcome::workflow_failed(message, None)).await?))
}

pub async fn progress(State(calls): State<Arc<Calls>>, Path(token): Path<String>, body: Body) -> Receipt {
    let callback = calls.callback(&token).await?;
    let mut progress: Progress = body::json(body, r#"{"message": "Reading", "progress": 3, "total": 10}"#).await?;
    progress.message = progress.message.map(|message| excerpt(&calls.live().redactor.text(&message)));
    Ok(receipt(&*callback.progress(progress).await?))
}

pub fn receipt(record: &Record) -> Json<Value> {
    Json(json!({ "id": record.id, "state": record.state }))
}
