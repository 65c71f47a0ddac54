//! MCP's tasks. A task is a view of a call's record, and has the same id.

use std::time::Duration;

use rmcp::{
    ErrorData,
    model::{CreateTaskResult, DetailedTask, GetTaskResult, ResultType, Task, TaskPayload, TaskStatus},
};
use serde_json::Value;
use tokio::time::Instant;

use crate::{
    call::{Calls, Declined, Reply},
    domain::{Caller, Record, State},
};

const POLL_MS: u64 = 1000;

/// A person takes a while.
const POLL_FOR_APPROVAL_MS: u64 = 3000;

pub fn created(record: &Record, reply: &Reply) -> CreateTaskResult {
    let mut created = CreateTaskResult::new(task(record));
    created.meta.clone_from(&reply.result.meta);
    created
}

/// A tool's error is a completed task. So is `unknown`, whose text says how to learn more.
pub async fn get(calls: &Calls, caller: &Caller, id: &str) -> Result<GetTaskResult, ErrorData> {
    let mut reply = calls.reply_for(caller, id, Instant::now()).await.map_err(error)?;
    let record = reply.record.take().ok_or_else(|| error(Declined::NoSuchCall))?;
    reply.result.result_type = Some(ResultType::COMPLETE);
    let payload = match (record.state, serde_json::to_value(reply.result)) {
        (state, _) if state.is_in_progress() => TaskPayload::Working,
        (State::Cancelled, _) => TaskPayload::Cancelled,
        (_, Ok(Value::Object(result))) => TaskPayload::Completed { result },
        _ => return Err(ErrorData::internal_error("The result could not be written.", None)),
    };
    let mut task = task(&record);
    // No limit means for ever, which holds only for a call without an end.
    let kept = record.ended_at.map(|end| (end + calls.settings.retention).since(record.created_at));
    task.ttl_ms = kept.as_ref().map(Duration::as_millis).and_then(|millis| millis.try_into().ok());
    Ok(GetTaskResult::new(DetailedTask::new(task, payload)))
}

pub fn error(declined: Declined) -> ErrorData {
    match declined {
        Declined::Store(_) => ErrorData::internal_error("Hookgate's store is unavailable. Ask again later.", None),
        _ => ErrorData::invalid_params("You have no task with this id.", None),
    }
}

fn task(record: &Record) -> Task {
    let progress = record.progress.as_ref().and_then(|progress| progress.message.as_deref());
    let message = match (&record.outcome, progress) {
        (Some(outcome), _) => outcome.reason(),
        (None, progress) => progress,
    };
    let poll = if record.state == State::AwaitingApproval { POLL_FOR_APPROVAL_MS } else { POLL_MS };
    Task::new(&record.id, TaskStatus::Working, record.created_at.to_string(), record.updated_at().to_string())
        .with_status_message(message.unwrap_or(record.state.as_str()))
        .with_poll_interval_ms(poll)
}
