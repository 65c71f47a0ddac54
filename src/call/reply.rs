//! What a model is told: what happened, whether anything ran, the call's id, and what to do.

use std::sync::Arc;

use rmcp::model::{CallToolResult, ContentBlock};
use serde_json::Value;

use super::present::present;
use crate::{
    catalog::Tool,
    domain::{Code, Fault, GET_CALL_RESULT, Identity, KeyKind, Object, Outcome, Record, State, Verdict},
};

/// Where in a result's `_meta` Hookgate speaks of the call.
pub const CALL_META: &str = "hookgate/call";

#[derive(Clone)]
pub struct Reply {
    pub result: CallToolResult,
    /// The record's state, or the one that a record would have had.
    pub state: State,
    pub code: Option<Code>,
    /// The caller's own record, if the reply is its view.
    pub record: Option<Arc<Record>>,
    pub is_replay: bool,
    pub is_cached: bool,
}

impl Reply {
    pub fn is_error(&self) -> bool {
        self.result.is_error == Some(true)
    }

    /// The record, if the reply only says that the call is not over yet.
    pub fn pending(&self) -> Option<&Arc<Record>> {
        self.record.as_ref().filter(|record| record.state.is_in_progress())
    }

    pub(super) fn refused(fault: &Fault) -> Self {
        let advice = if fault.code.is_passing() { " Try again later, with the same arguments." } else { "" };
        let text = format!("{fault} This request ran nothing.{advice}");
        Self::error(State::NotSent, Some(fault.code), fault.code.is_passing(), text)
    }

    pub(super) fn store_down() -> Self {
        let message = "Hookgate's store is unavailable, so it cannot tell whether this call was made before.";
        Self::refused(&Code::StoreUnavailable.because(message))
    }

    pub(super) fn claim_in_doubt() -> Self {
        let text = "Hookgate's store failed while it recorded this call, so the call may yet run. To find out, make \
                    the same call again later, with the same arguments.";
        Self::error(State::Unknown, Some(Code::StoreUnavailable), true, text.into())
    }

    pub(super) fn result_out_of_reach() -> Self {
        let text = "Hookgate's store is unavailable, so the call cannot be looked up. Ask again later.";
        Self::error(State::NotSent, Some(Code::StoreUnavailable), true, text.into())
    }

    pub(super) fn conflict(tool: &Tool, holder: &Record) -> Self {
        let (same, advice) = match tool.dedupe.as_ref().filter(|dedupe| !dedupe.by.is_empty()) {
            Some(dedupe) => (format!("`{}`", dedupe.by.join("`, `")), "Only an operator can allow a second one."),
            None => ("idempotency key".into(), "A different call needs a new key."),
        };
        // Anonymous callers count as one, so to them an id would open a stranger's result.
        let is_anonymous = holder.caller.identity == Identity::Anonymous;
        let (call, state) =
            (if is_anonymous { "An earlier call".into() } else { format!("Call {}", holder.id) }, holder.state);
        let text = format!(
            "{call} has the same {same} but other arguments, and its state is {state}. This request ran nothing. \
             {advice}"
        );
        Self::error(State::NotSent, Some(Code::Conflict), false, text)
    }

    pub(super) fn made_by_another(holder: &Record) -> Self {
        let Record { id, state, .. } = holder;
        let text = format!(
            "Another caller has already made this call: call {id}, whose state is {state}. This request ran nothing, \
             and the result is only for that caller. Do not try again."
        );
        Self::error(State::NotSent, Some(Code::Duplicate), false, text).about(holder, false)
    }

    pub(super) fn overtaken(holder: &Record) -> Self {
        let id = &holder.id;
        let text = format!(
            "This was NOT run again. You made the same call before (call {id}, which succeeded) and other changes \
             since, so its effect may no longer hold. If you mean to do it a second time, call again with \
             repeat_of: \"{id}\"."
        );
        Self::error(State::NotSent, Some(Code::Duplicate), false, text).about(holder, false)
    }

    pub(super) fn cached(result: serde_json::Result<CallToolResult>) -> Self {
        let reply = Self::presented(result.map_err(|error| error.to_string()), "");
        Self { is_cached: true, ..reply }
    }

    pub(super) async fn of_read(tool: &Tool, outcome: Outcome) -> Self {
        match outcome {
            Outcome::Succeeded(payload) => Self::presented(present(tool, payload).await, ""),
            Outcome::NotSent(fault) => Self::refused(&fault),
            Outcome::Failed { fault, .. } | Outcome::Unconfirmed(fault) | Outcome::Unknown(fault) => {
                let advice = if fault.code.is_passing() { " This tool only reads, so you may try again." } else { "" };
                Self::error(State::Failed, Some(fault.code), fault.code.is_passing(), format!("{fault}{advice}"))
            }
            _ => Self::success(STARTED.into()),
        }
    }

    pub(super) async fn of_record(tool: &Tool, record: Arc<Record>, is_replay: bool) -> Self {
        let mut reply = match record.outcome.as_deref() {
            None => Self::unfinished(&record),
            Some(outcome) => Self::finished(tool, &record, outcome).await,
        };
        if is_replay && record.outcome.is_some() {
            let again = if reply.is_error() { String::new() } else { how_to_repeat(tool, &record) };
            reply.result.content.push(ContentBlock::text(format!(
                "This is a replay of call {}, made at {}. It was not run again.{again}",
                record.id, record.created_at
            )));
        }
        Self { record: Some(record.clone()), is_replay, ..reply.about(&record, is_replay) }
    }

    fn unfinished(record: &Record) -> Self {
        let standing = match (record.state, record.deadline) {
            (State::AwaitingApproval, Some(deadline)) => {
                format!(
                    "awaits a person's approval and has not run. If it is approved by {deadline}, it runs by itself."
                )
            }
            (State::Running, _) => "is still running.".into(),
            _ => "is waiting for its turn, and will run by itself.".into(),
        };
        let progress = record.progress.as_ref().and_then(|progress| progress.message.as_ref());
        let progress = progress.map(|message| format!(" Its last report: {message}\n")).unwrap_or(" ".into());
        let id = &record.id;
        let text = format!(
            "Call {id} {standing}{progress}Do not make it again. For the outcome, call {GET_CALL_RESULT} with id \"{id}\"."
        );
        Self::plain(CallToolResult::error(vec![ContentBlock::text(text)]), record.state)
    }

    async fn finished(tool: &Tool, record: &Record, outcome: &Outcome) -> Self {
        let (id, again) = (&record.id, || how_to_repeat(tool, record));
        let said =
            |note: &Option<String>| note.as_ref().map(|note| format!(" They said: \"{note}\"")).unwrap_or_default();
        let error = |code, is_retryable, text| Self::error(record.state, code, is_retryable, text);
        match outcome {
            Outcome::Succeeded(payload) => {
                let ran =
                    if record.write { format!(" Call {id} did run; do not make it again.") } else { String::new() };
                Self::presented(present(tool, payload.clone()).await, &ran)
            }
            Outcome::Started => Self::succeeded_without_data(tool, format!("{STARTED} This is call {id}.")),
            Outcome::Settled { verdict: Verdict::Succeeded, note } => Self::succeeded_without_data(
                tool,
                format!("An operator confirmed that call {id} succeeded. Its result was lost.{}", said(note)),
            ),
            Outcome::Settled { verdict: Verdict::Failed, note } => {
                let text = format!("An operator found that call {id} failed.{}{}", said(note), again());
                error(Some(Code::WorkflowFailed), false, text)
            }
            Outcome::Settled { verdict: Verdict::NotSent, note } => error(
                None,
                true,
                format!("An operator found that call {id} never ran.{} You may make it again.", said(note)),
            ),
            Outcome::Failed { fault, .. } | Outcome::Unconfirmed(fault) if !record.write => error(
                Some(fault.code),
                fault.code.is_passing(),
                format!("{fault}\nCall {id} only reads, and gave no result."),
            ),
            Outcome::Failed { fault, .. } if outcome.is_refusal() => {
                let text =
                    format!("{fault}\nThe workflow turned call {id} down. You may try other arguments.{}", again());
                error(Some(fault.code), false, text)
            }
            Outcome::Failed { fault, .. } => {
                let text =
                    format!("{fault}\nCall {id} ran and may have done part of its work. Check what it did.{}", again());
                error(Some(fault.code), false, text)
            }
            Outcome::Unconfirmed(fault) => {
                let text = format!(
                    "{fault}\nCall {id} was started, and may have done its work. Check what it did.{}",
                    again()
                );
                error(Some(fault.code), false, text)
            }
            Outcome::Unknown(fault) => {
                let text = format!(
                    "{fault}\nCall {id} may or may not have run. Do not make it again, also not with other arguments. \
                     Tell the user that an operator must check it. {GET_CALL_RESULT} shows the outcome once it is known."
                );
                error(Some(fault.code), false, text)
            }
            Outcome::NotSent(fault) => {
                let advice = if fault.code.is_passing() { "Try again later." } else { "Tell the user." };
                error(Some(fault.code), fault.code.is_passing(), format!("{fault}\nCall {id} did not run. {advice}"))
            }
            Outcome::Denied { reason } => {
                let text = format!("An operator denied call {id}, and nothing ran.{} Tell the user.", said(reason));
                error(None, false, text)
            }
            Outcome::Expired(why) => {
                error(None, true, format!("Call {id} expired, and nothing ran. {why} You may make it again."))
            }
            Outcome::Cancelled(why) => error(None, false, format!("Call {id} was cancelled, and nothing ran. {why}")),
        }
    }

    fn presented(result: Result<CallToolResult, String>, ran: &str) -> Self {
        match result {
            Ok(result) => Self::plain(result, State::Succeeded),
            Err(why) => {
                let text = format!("The workflow ran and succeeded, but its result cannot be shown. {why}{ran}");
                Self::error(State::Succeeded, Some(Code::BadResult), false, text)
            }
        }
    }

    /// Clients throw on a success that does not fit the output schema, and would lose the text.
    fn succeeded_without_data(tool: &Tool, text: String) -> Self {
        match tool.output {
            Some(_) => Self::error(State::Succeeded, Some(Code::BadResult), false, text),
            None => Self::success(text),
        }
    }

    fn success(text: String) -> Self {
        Self::plain(CallToolResult::success(vec![ContentBlock::text(text)]), State::Succeeded)
    }

    fn error(state: State, code: Option<Code>, is_retryable: bool, text: String) -> Self {
        let mut reply = Self { code, ..Self::plain(CallToolResult::error(vec![ContentBlock::text(text)]), state) };
        if let Some(code) = code {
            reply.tell("code", <&str>::from(code));
        }
        reply.tell("retryable", is_retryable);
        reply
    }

    fn plain(result: CallToolResult, state: State) -> Self {
        Self { result, state, code: None, record: None, is_replay: false, is_cached: false }
    }

    fn about(mut self, record: &Record, is_replay: bool) -> Self {
        self.tell("id", record.id.as_str());
        self.tell("state", record.state.as_str());
        self.tell("replayed", is_replay);
        self
    }

    fn tell(&mut self, name: &str, value: impl Into<Value>) {
        let meta = &mut self.result.meta.get_or_insert_default().0;
        meta.entry(CALL_META).or_insert_with(|| Object::new().into())[name] = value.into();
    }
}

const STARTED: &str = "The workflow was started. This tool reports no result, so it is not known how it ended.";

fn how_to_repeat(tool: &Tool, record: &Record) -> String {
    match record.held_key().map(|key| key.kind) {
        Some(KeyKind::Named) => " Only an operator can allow the same call again.".into(),
        Some(_) if tool.takes_repeat_of() => format!(" To do it again on purpose, add repeat_of: \"{}\".", record.id),
        _ => String::new(),
    }
}
