use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::{Display, EnumString, IntoStaticStr};

use super::State;

/// The kinds of error that a reply names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Code {
    InvalidArguments,
    Conflict,
    Duplicate,
    OutOfOrder,
    RateLimited,
    Busy,
    Unreachable,
    Misconfigured,
    WorkflowFailed,
    BadResult,
    Timeout,
    StoreUnavailable,
}

impl Code {
    /// The cause may go away by itself.
    pub fn is_passing(self) -> bool {
        matches!(self, Self::RateLimited | Self::Busy | Self::Unreachable | Self::Timeout | Self::StoreUnavailable)
    }

    pub fn because(self, message: impl Into<String>) -> Fault {
        Fault { code: self, message: message.into() }
    }
}

/// What went wrong, in whole sentences that are safe to show to a model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    pub code: Code,
    pub message: String,
}

/// What a workflow gave back, with secrets already taken out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Payload {
    Json(Value),
    Text(String),
    File {
        mime: String,
        name: Option<String>,
        base64: String,
    },
    /// A whole MCP tool result, to be passed on.
    ToolResult(Value),
}

/// How a call ended, as far as is known.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Succeeded(Payload),
    /// The receipt that is all a `result: none` tool promises.
    Started,
    Failed {
        fault: Fault,
        status: Option<u16>,
    },
    Unconfirmed(Fault),
    Unknown(Fault),
    NotSent(Fault),
    Denied {
        reason: Option<String>,
    },
    Expired(String),
    Cancelled(String),
    /// An operator found out what became of an unknown call.
    Settled {
        verdict: Verdict,
        note: Option<String>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Verdict {
    Succeeded,
    Failed,
    NotSent,
}

impl Outcome {
    pub fn workflow_failed(message: impl Into<String>, status: Option<u16>) -> Self {
        Self::Failed { fault: Code::WorkflowFailed.because(message), status }
    }

    pub fn state(&self) -> State {
        match self {
            Self::Succeeded(_) | Self::Started | Self::Settled { verdict: Verdict::Succeeded, .. } => State::Succeeded,
            Self::Failed { .. } | Self::Settled { verdict: Verdict::Failed, .. } => State::Failed,
            Self::NotSent(_) | Self::Settled { verdict: Verdict::NotSent, .. } => State::NotSent,
            Self::Unconfirmed(_) => State::Unconfirmed,
            Self::Unknown(_) => State::Unknown,
            Self::Denied { .. } => State::Denied,
            Self::Expired(_) => State::Expired,
            Self::Cancelled(_) => State::Cancelled,
        }
    }

    /// A person or the workflow turned these arguments down, so other ones may be tried on the same key.
    pub fn is_refusal(&self) -> bool {
        matches!(self, Self::Denied { .. } | Self::Failed { status: Some(400..500), .. })
    }

    pub fn fault(&self) -> Option<&Fault> {
        match self {
            Self::Failed { fault, .. } | Self::Unconfirmed(fault) | Self::Unknown(fault) | Self::NotSent(fault) => {
                Some(fault)
            }
            _ => None,
        }
    }

    /// Why the call ended so, for a timeline.
    pub fn reason(&self) -> Option<&str> {
        match self {
            Self::Expired(reason) | Self::Cancelled(reason) => Some(reason),
            Self::Denied { reason } | Self::Settled { note: reason, .. } => reason.as_deref(),
            _ => self.fault().map(|fault| fault.message.as_str()),
        }
    }
}
