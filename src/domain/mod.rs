//! The words that every layer shares, and the table of transitions. No I/O.

mod caller;
pub mod digest;
pub mod json;
mod location;
mod mutex;
mod outcome;
mod record;
mod secret;
mod state;
mod target;
pub mod text;
mod time;
pub mod view;

pub use caller::{Caller, Identity};
pub use location::{StoreLocation, state_folder};
pub use mutex::Mutex;
pub use outcome::{Code, Fault, Outcome, Payload, Verdict};
pub use record::{Approval, Event, Key, KeyKind, Progress, Record};
pub use secret::Secret;
pub use state::State;
pub use target::{Piece, ResultMode, Route, Target, Upstream, UpstreamKind, takes_body};
pub use time::Moment;

/// A JSON object, in the order it was written.
pub type Object = serde_json::Map<String, serde_json::Value>;

/// The built-in tool that waits for a recorded call.
pub const GET_CALL_RESULT: &str = "get_call_result";

/// The argument by which a model repeats a finished write on purpose.
pub const REPEAT_OF: &str = "repeat_of";

/// Begins the token in every callback and decision URL, so that any replica knows one when a workflow echoes it.
pub const LINK_PREFIX: &str = "hookgate-link-";
