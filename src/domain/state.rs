use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

/// Where a recorded call stands.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, Display, EnumString, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum State {
    AwaitingApproval,
    Queued,
    Running,
    Succeeded,
    Failed,
    Unconfirmed,
    Unknown,
    Denied,
    NotSent,
    Expired,
    Cancelled,
}

impl State {
    /// The table of transitions. Nothing leads back to `Queued` from `Running`, so no call is sent twice.
    pub fn may_become(self, next: Self) -> bool {
        use State::*;
        match self {
            AwaitingApproval => matches!(next, Queued | Denied | Expired | Cancelled),
            Queued => matches!(next, Running | Expired | Cancelled),
            Running => matches!(next, Succeeded | Failed | Unconfirmed | Unknown | NotSent),
            Unknown => matches!(next, Succeeded | Failed | Unconfirmed | NotSent),
            Succeeded | Failed | Unconfirmed | Denied | NotSent | Expired | Cancelled => false,
        }
    }

    /// Hookgate will move the call on by itself.
    pub fn is_in_progress(self) -> bool {
        matches!(self, Self::AwaitingApproval | Self::Queued | Self::Running)
    }

    pub fn is_final(self) -> bool {
        !self.is_in_progress() && self != Self::Unknown
    }

    /// Nothing ran and nobody objected, so the same call may be made again.
    pub fn frees_key(self) -> bool {
        matches!(self, Self::NotSent | Self::Expired | Self::Cancelled)
    }

    pub fn holds_locks(self) -> bool {
        matches!(self, Self::Running | Self::Unknown)
    }

    pub fn as_str(self) -> &'static str {
        self.into()
    }
}
