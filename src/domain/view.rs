//! A record as scripts see it. This form is documented, and so can stay when the stored one changes.

use serde::Serialize;
use serde_json::{Value, json};

use super::{Code, Object, Outcome, Payload, Progress, Record, State};

#[derive(Serialize)]
pub struct View<'a> {
    id: &'a str,
    state: State,
    tool: &'a str,
    caller: String,
    endpoint: Option<&'a str>,
    arguments: &'a Object,
    test: bool,
    repeat_of: Option<&'a str>,
    created_at: String,
    ended_at: Option<String>,
    expires_at: Option<String>,
    approvals: Vec<Value>,
    progress: Option<&'a Progress>,
    /// As the workflow gave it, before `jq`.
    result: Option<Value>,
    code: Option<Code>,
    reason: Option<&'a str>,
    replays: i64,
    events: Vec<Value>,
}

impl<'a> View<'a> {
    pub fn of(record: &'a Record) -> Self {
        let outcome = record.outcome.as_deref();
        let approvals = record.approvals.iter().map(|it| json!({ "rule": it.rule, "approved_by": it.approved_by }));
        let events = (record.events.iter())
            .map(|it| json!({ "at": it.at.to_string(), "what": it.what, "by": it.by, "note": it.note }));
        Self {
            id: &record.id,
            state: record.state,
            tool: &record.tool,
            caller: record.caller.id(),
            endpoint: record.caller.endpoint.as_deref(),
            arguments: &record.arguments,
            test: record.test,
            repeat_of: record.repeat_of.as_deref(),
            created_at: record.created_at.to_string(),
            ended_at: record.ended_at.map(|at| at.to_string()),
            expires_at: record.deadline.map(|at| at.to_string()),
            approvals: approvals.collect(),
            progress: record.progress.as_ref(),
            result: outcome.and_then(result),
            code: outcome.and_then(Outcome::fault).map(|fault| fault.code),
            reason: outcome.and_then(Outcome::reason),
            replays: record.replays,
            events: events.collect(),
        }
    }
}

fn result(outcome: &Outcome) -> Option<Value> {
    let Outcome::Succeeded(payload) = outcome else { return None };
    Some(match payload {
        Payload::Json(json) | Payload::ToolResult(json) => json.clone(),
        Payload::Text(text) => text.as_str().into(),
        Payload::File { mime, name, base64 } => json!({ "mime": mime, "name": name, "base64": base64 }),
    })
}
