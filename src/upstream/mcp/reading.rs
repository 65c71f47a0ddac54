//! Reads the answer to `tools/call`.
//!
//! "Nothing ran" frees a key. A tool's own code can raise any JSON-RPC error, so it is concluded only from a refusal
//! by the transport, or from the SDKs' exact words for a tool that they do not have.

use bytes::Bytes;
use http::Response;
use rmcp::model::ErrorCode;
use serde_json::Value;

use super::wire::{Failure, Reply};
use crate::{
    domain::{
        Code, Fault, Outcome, Payload, Target,
        json::{MAX_DEPTH, nests_deeper_than},
        text::excerpt,
    },
    upstream::{Attempt, Body, Sending, answer::Notice, payload::outcome_of},
};

/// Errors that a server raises before it looks for the tool, if they come with an HTTP status of 4xx.
const BEFORE_DISPATCH: [ErrorCode; 5] = [
    ErrorCode::PARSE_ERROR,
    ErrorCode::INVALID_REQUEST,
    ErrorCode::METHOD_NOT_FOUND,
    ErrorCode::HEADER_MISMATCH,
    ErrorCode::UNSUPPORTED_PROTOCOL_VERSION,
];

/// What the SDKs raise when a request of their own timed out, or lost its connection.
const GAVE_UP: [ErrorCode; 2] = [ErrorCode(-32000), ErrorCode(-32001)];

/// n8n's words when it stops waiting for a worker in queue mode, or for a test run, while that goes on.
const STOPPED_WAITING: [&str; 2] = ["Worker tool execution timeout", "Failed to stop timed-out execution"];

/// Tools of n8n's instance-level server that fail without `isError`. They give an `error`, and this field is null or false.
const QUIET_FAILURES: [(&str, &str); 5] = [
    ("execute_workflow", "executionId"),
    ("test_workflow", "executionId"),
    ("get_workflow_execution", "execution"),
    ("publish_workflow", "success"),
    ("unpublish_workflow", "success"),
];

pub enum Reading {
    Of(Attempt),
    /// Nothing ran, and a new handshake may help.
    TurnedAway(Fault),
}

pub fn read(sending: &Sending, reply: Result<Reply, Failure>) -> Reading {
    let over = |outcome| Reading::Of(Attempt::Over(outcome));
    match reply {
        Ok(reply) => over(result(sending, reply)),
        Err(Failure::Broken(broken)) => Reading::Of(broken.into_attempt(&sending.upstream.name)),
        Err(Failure::Other(response)) => without_reply(sending, &response),
        Err(Failure::Error { status, code, message }) => {
            let said = excerpt(&sending.redactor.text(&message));
            let is_lost_session = code != ErrorCode::INVALID_PARAMS && names_the_session(&said);
            let is_refusal = matches!(status.as_u16(), 401 | 403)
                || (status.is_client_error() && (BEFORE_DISPATCH.contains(&code) || is_lost_session));
            match code {
                _ if is_refusal => Reading::TurnedAway(refused(status.as_u16(), &said)),
                _ if says_no_such_tool(sending.target, &said) => over(Outcome::NotSent(Code::Misconfigured.because(
                    format!("The upstream \"{}\" no longer has this tool. It says: {said}", sending.upstream.name),
                ))),
                _ if GAVE_UP.contains(&code) => over(Outcome::Unknown(
                    Code::Unreachable.because(format!("The server gave up on the tool, which may still run: {said}")),
                )),
                _ => over(Outcome::workflow_failed(format!("The tool failed with error {}: {said}", code.0), None)),
            }
        }
    }
}

fn result(sending: &Sending, Reply { mut result, source, .. }: Reply) -> Outcome {
    let no_result = |why: &str| Outcome::Unconfirmed(Code::BadResult.because(why));
    if result.get("resultType").is_some_and(|kind| kind != "complete") {
        return no_result("The tool asked for more input, or began a task, instead of giving a result.");
    }
    if nests_deeper_than(&result, MAX_DEPTH) {
        return no_result(&format!("The tool's result nests deeper than {MAX_DEPTH} levels."));
    }
    let Some(fields) = result.as_object_mut() else { return no_result("The server's reply is no tool result.") };
    // The rest speaks of the exchange between Hookgate and that server.
    fields.retain(|key, _| ["content", "structuredContent", "isError"].contains(&key.as_str()));
    if fields.is_empty() {
        return no_result("The server's reply is no tool result.");
    }
    fields.entry("content").or_insert(Value::Array(Vec::new()));
    sending.redactor.json(&mut result, &source);
    let outcome = match quiet_failure(sending.target, &result["structuredContent"]) {
        Some(error) => Outcome::workflow_failed(format!("The tool failed: {}", excerpt(error)), None),
        None => outcome_of(Payload::ToolResult(result), sending.arguments),
    };
    match outcome {
        Outcome::Failed { fault, .. } if STOPPED_WAITING.iter().any(|words| fault.message.contains(words)) => {
            Outcome::Unknown(Code::Timeout.because("n8n stopped waiting for the tool, which may still run."))
        }
        outcome => outcome,
    }
}

fn quiet_failure<'a>(target: &Target, output: &'a Value) -> Option<&'a str> {
    let Target::Mcp(tool) = target else { return None };
    let (_, field) = QUIET_FAILURES.iter().find(|(name, _)| name == tool)?;
    output["error"].as_str().filter(|_| matches!(output.get(field), Some(Value::Null | Value::Bool(false))))
}

fn without_reply(sending: &Sending, response: &Response<Bytes>) -> Reading {
    let not_sent = |code: Code, why: &str| Outcome::NotSent(code.because(why));
    if let Some(why) = Notice::of(response).not_ready(response.status()) {
        return Reading::Of(Attempt::NotYet(not_sent(Code::Unreachable, why)));
    }
    let (status, said) = (response.status().as_u16(), Body::of(response, sending.redactor).message());
    let is_transports = || serde_json::from_slice::<Value>(response.body()).is_ok_and(|it| it["error"].is_object());
    Reading::Of(Attempt::Over(match status {
        400 if names_the_session(&said) || is_transports() => return Reading::TurnedAway(refused(status, &said)),
        401 | 403..=406 | 415 => return Reading::TurnedAway(refused(status, &said)),
        301 | 308 | 307 => {
            not_sent(Code::Misconfigured, "The upstream redirects to another address. Put that one in its `url`.")
        }
        413 | 431 => not_sent(Code::InvalidArguments, "The server takes no request of this size. Send less."),
        429 => not_sent(Code::RateLimited, "The upstream's own rate limit turned the call away."),
        400 => Outcome::workflow_failed(format!("The server answered 400: {said}"), None),
        _ => Outcome::Unknown(
            if status == 524 { Code::Timeout } else { Code::Unreachable }
                .because(format!("The server, or a proxy before it, answered {status} instead of a result.")),
        ),
    }))
}

/// A lost session should be a 404, but many servers answer 400.
fn names_the_session(said: &str) -> bool {
    let said = said.to_lowercase();
    ["session id", "sessionid", "session not found", "server not initialized"].iter().any(|words| said.contains(words))
}

fn says_no_such_tool(target: &Target, said: &str) -> bool {
    let Target::Mcp(tool) = target else { return false };
    let said = said.strip_prefix("MCP error -32602: ").unwrap_or(said);
    said.eq_ignore_ascii_case("tool not found")
        || [format!("Tool {tool} not found"), format!("Unknown tool: {tool}")].iter().any(|words| words == said)
}

fn refused(status: u16, said: &str) -> Fault {
    Code::Misconfigured.because(format!("The server turned the call away ({status}): {said}"))
}
