//! Sending a call to the server that runs it, and reading what comes back.

mod answer;
mod echo;
mod http;
mod mcp;
pub mod n8n;
mod payload;
mod redact;
mod request;
mod route;
mod signing;
mod spellings;
mod stream;
mod trouble;

use std::time::Duration;

use tokio::time::{Instant, sleep};

use self::mcp::Sessions;
pub use self::{
    mcp::{RemoteTool, mcp_tools},
    payload::{Body, MAX_RESULT_SIZE},
    redact::Redactor,
    route::{check_arguments, in_path},
    trouble::Trouble,
};
use crate::domain::{Code, Object, Outcome, ResultMode, Target, Upstream};

/// Long enough in all to pass over the second in which a starting n8n has no webhooks yet.
const RETRY_PAUSES: [Duration; 3] =
    [Duration::from_millis(100), Duration::from_millis(300), Duration::from_millis(900)];

/// One call, ready to be sent.
pub struct Sending<'a> {
    pub upstream: &'a Upstream,
    pub target: &'a Target,
    pub arguments: &'a Object,
    pub tool: &'a str,
    pub caller: &'a str,
    pub traceparent: &'a str,
    pub result: ResultMode,
    /// The id and callback URL of a recorded call.
    pub record: Option<(&'a str, &'a str)>,
    /// Goes to n8n's test URL.
    pub test: bool,
    /// Running it twice does no harm.
    pub is_read: bool,
    /// No new attempt begins after this. An attempt under way is the caller's to time out.
    pub retry_until: Instant,
    pub redactor: &'a Redactor,
}

/// What one attempt came to.
enum Attempt {
    Over(Outcome),
    /// Nothing ran, and the cause may pass within a moment.
    NotYet(Outcome),
}

#[derive(Default)]
pub struct Upstreams {
    sessions: Sessions,
}

impl Upstreams {
    /// Sends a write again only when it is known that nothing ran.
    pub async fn send(&self, sending: &Sending<'_>) -> Outcome {
        let mut pauses = RETRY_PAUSES.into_iter();
        loop {
            let outcome = match self.attempt(sending).await {
                Attempt::NotYet(outcome) => outcome,
                Attempt::Over(Outcome::Unknown(doubt)) if sending.is_read && doubt.code == Code::Unreachable => {
                    Outcome::Unknown(doubt)
                }
                Attempt::Over(outcome) => return outcome,
            };
            match pauses.next().filter(|pause| Instant::now() + *pause < sending.retry_until) {
                Some(pause) => sleep(pause).await,
                None => return outcome,
            }
        }
    }

    async fn attempt(&self, sending: &Sending<'_>) -> Attempt {
        let route = match sending.target {
            Target::Api(_) | Target::Mcp(_) if sending.test => {
                let fault = Code::Misconfigured.because("Only a webhook has a test URL. This tool would really run.");
                return Attempt::Over(Outcome::NotSent(fault));
            }
            Target::Webhook { route, .. } | Target::Api(route) => route,
            // Boxed, so that a webhook's call does not carry the room for it.
            Target::Mcp(tool) => return Box::pin(self.call_mcp(sending, tool)).await,
        };
        let (request, path) = match request::build(sending, route) {
            Ok(built) => built,
            Err(fault) => return Attempt::Over(Outcome::NotSent(fault)),
        };
        match http::exchange(request).await {
            Ok(response) => answer::read(sending, &path, &response),
            Err(broken) => broken.into_attempt(&sending.upstream.name),
        }
    }
}
