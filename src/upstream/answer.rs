//! Reads n8n's answer. Its status alone says little: several 200s are no result, and several errors ran nothing.
//!
//! "Nothing ran" frees a key, so it is concluded only from n8n's own exact words.

use bytes::Bytes;
use http::{
    Response, StatusCode,
    header::{CONTENT_SECURITY_POLICY, LOCATION, WWW_AUTHENTICATE},
};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::{Attempt, Body, Sending, stream};
use crate::domain::{Code, Outcome, Payload, Target};

/// n8n's own notices are short, stack trace included.
const LONGEST_NOTICE: usize = 16 << 10;

pub const NODE_FAILED: &str = "A node of the workflow failed. n8n's list of executions has the details.";

const STARTED: &str = "Workflow was started";

const RESPOND_FAULTS: [&str; 2] = ["Unused Respond to Webhook node", "No Respond to Webhook node"];

/// How the Hookgate Trigger marks a request that it turned away.
const REFUSED: &str = "x-hookgate-refused";

/// What a Webhook node says, as plain text, to a request that fails its checks.
const AUTH_REFUSALS: [&str; 11] = [
    "Authorization is required!",
    "Authorization data is wrong!",
    "Authentication data is wrong!",
    "No token provided",
    "invalid signature",
    "invalid token",
    "invalid algorithm",
    "jwt expired",
    "jwt malformed",
    "IP is not allowed to access the webhook!",
    "No authentication data defined on node!",
];

pub fn read(sending: &Sending, path: &str, response: &Response<Bytes>) -> Attempt {
    let body = Body::of(response, sending.redactor);
    let answer = Answer { sending, path: path.split('?').next().unwrap_or(path), status: response.status(), body };
    let notice = Notice::of(response);
    // A workflow may pass on what another server told it, in the very words that n8n uses.
    // An attached tool is refused from within an execution, but sets no header of its own.
    let is_triggers = sending.target.attached_tool().is_some() && response.headers().contains_key(REFUSED);
    if is_workflows(response) && !is_triggers {
        let notice = Some(notice).filter(|notice| notice.message == STARTED).unwrap_or_default();
        return Attempt::Over(answer.ran(&notice));
    }
    if let Some(why) = answer.not_ready(&notice) {
        return Attempt::NotYet(Outcome::NotSent(Code::Unreachable.because(why)));
    }
    if let Some(why) = answer.not_registered(&notice) {
        return Attempt::NotYet(Outcome::NotSent(Code::Misconfigured.because(why)));
    }
    Attempt::Over(match answer.refused(&notice) {
        Some(why) => Outcome::NotSent(Code::Misconfigured.because(why)),
        None => answer.ran(&notice),
    })
}

/// n8n puts a sandbox policy on what a workflow answers, and not on its own notices.
fn is_workflows(response: &Response<Bytes>) -> bool {
    response.headers().get_all(CONTENT_SECURITY_POLICY).iter().any(|policy| policy.as_bytes().starts_with(b"sandbox"))
}

struct Answer<'a> {
    sending: &'a Sending<'a>,
    path: &'a str,
    status: StatusCode,
    body: Body<'a>,
}

/// A body that may be n8n speaking rather than the workflow.
#[derive(Default)]
pub struct Notice<'a> {
    text: &'a str,
    /// The `message` of a JSON body: on success only if it has nothing else.
    message: String,
}

impl<'a> Notice<'a> {
    pub fn of(response: &'a Response<Bytes>) -> Self {
        let short = Some(response.body()).filter(|body| body.len() <= LONGEST_NOTICE);
        let text = short.and_then(|body| str::from_utf8(body).ok()).unwrap_or_default().trim();
        let is_error = !response.status().is_success();
        let json = (is_error || text.starts_with(r#"{"message""#)).then(|| serde_json::from_str::<Value>(text).ok());
        let json = json.flatten().filter(|json| is_error || json.as_object().is_some_and(|object| object.len() == 1));
        Self { text, message: json.as_ref().and_then(|json| json["message"].as_str()).unwrap_or_default().to_owned() }
    }

    /// What n8n says at any address while it can serve none.
    pub fn not_ready(&self, status: StatusCode) -> Option<&'static str> {
        match status.as_u16() {
            200 | 503 if self.text == "n8n is starting up. Please wait" => Some("n8n is starting up."),
            503 if [self.text, &self.message].contains(&"Database is not ready!") => {
                Some("n8n's database is not ready.")
            }
            _ => None,
        }
    }
}

impl Answer<'_> {
    fn not_ready(&self, notice: &Notice) -> Option<&'static str> {
        match self.status.as_u16() {
            404 if notice.text.contains("<pre>Cannot ") && notice.text.contains(self.path) => {
                Some("n8n serves no webhooks at this address. It is starting up, or the upstream's `url` is wrong.")
            }
            _ => notice.not_ready(self.status),
        }
    }

    /// Must name this very webhook: a workflow may pass on the 404 of another one that it called.
    fn not_registered(&self, notice: &Notice) -> Option<String> {
        let named = notice.message.strip_prefix("The requested webhook \"")?.strip_suffix("\" is not registered.")?;
        let path = percent_decode_str(self.path).decode_utf8_lossy();
        let is_ours = [named, named.split_once(' ').map_or(named, |(_method, path)| path)]
            .iter()
            .any(|named| *named == self.path || *named == path.trim_end_matches('/'));
        let fix = match self.sending.test {
            true => "Click \"Execute workflow\" in n8n's editor first; its test URL then takes one call.",
            false => "Its workflow is not published, or the catalog has the wrong path.",
        };
        (self.status == StatusCode::NOT_FOUND && is_ours).then(|| format!("n8n has no {}. {fix}", self.sending.target))
    }

    fn refused(&self, notice: &Notice) -> Option<String> {
        let (status, message) = (self.status.as_u16(), &notice.message);
        let header = |name| self.body.headers.get(name).and_then(|value| value.to_str().ok());
        let said = || self.body.message();
        if self.status.is_redirection() {
            // A Respond node can redirect too, after it ran. A proxy sends us to the same path elsewhere.
            let is_proxy = header(LOCATION.as_str())?.split('?').next()?.ends_with(&format!("/{}", self.path))
                && self.status != StatusCode::SEE_OTHER;
            return is_proxy.then(|| "The upstream redirects to another address. Put that one in its `url`.".into());
        }
        if let Target::Api(_) = self.sending.target {
            // Another 403 can come after the change, as when a workflow is saved but may not be published.
            let is_for_the_key = status == 401 || (status == 403 && message == "Forbidden");
            return is_for_the_key.then(|| format!("n8n's API refused the `api_key`: {}", said()));
        }
        let is_auth = header(WWW_AUTHENTICATE.as_str()) == Some("Basic realm=\"Webhook\"")
            || AUTH_REFUSALS.contains(&notice.text);
        match status {
            400..500 if header(REFUSED).is_some() => Some(format!("The Hookgate Trigger refused the call: {}", said())),
            401 | 403 | 500 if is_auth => Some(format!(
                "The Webhook node refused the call ({}). Its credential must match the upstream's `signing_secret` or \
                 `headers`.",
                said()
            )),
            404 if message.starts_with("This webhook is not registered for") => {
                Some(format!("The catalog has the wrong method. n8n says: {}", self.body.redactor.text(message)))
            }
            // It comes under whatever status the Webhook node is set to.
            200..300 if message == "Webhook call received" => {
                Some("n8n took the call but started no workflow, as the Webhook node's condition did not hold.".into())
            }
            _ => None,
        }
    }

    fn ran(&self, notice: &Notice) -> Outcome {
        if self.status.is_success() { self.success(notice) } else { self.failure(notice) }
    }

    fn success(&self, notice: &Notice) -> Outcome {
        let no_result = |why: &str| Outcome::Unconfirmed(Code::BadResult.because(why));
        match self.sending.target {
            Target::Api(_) if self.body.bytes.is_empty() => Outcome::Succeeded(Payload::Json(json!({}))),
            Target::Api(_) => Outcome::Succeeded(self.body.payload()),
            _ if notice.message == STARTED => no_result(
                "n8n answered \"Workflow was started\" and gave no result, as its Webhook node responds immediately.",
            ),
            _ if notice.message.starts_with("Workflow executed successfully but ") => {
                no_result("n8n found no data of the execution to answer with.")
            }
            _ if self.body.bytes.trim_ascii().is_empty() => {
                no_result("n8n's answer was empty: the workflow reached no Respond node, or one that sends no data.")
            }
            _ => stream::read(self.body.bytes, self.body.redactor)
                .unwrap_or_else(|| self.body.outcome(self.sending.arguments)),
        }
    }

    fn failure(&self, notice: &Notice) -> Outcome {
        let status = self.status.as_u16();
        let unknown = |code: Code, why: String| Outcome::Unknown(code.because(why));
        match (status, notice.message.as_str()) {
            (500, "No item to return was found") => Outcome::Succeeded(Payload::Json(json!([]))),
            (500, "There was a problem executing the workflow") => unknown(
                Code::Unreachable,
                "n8n reported a problem and did not say whether the workflow ran. The request may be too large.".into(),
            ),
            // n8n starts an execution all the same, which gets past a Webhook node that continues on errors.
            (500, message) if RESPOND_FAULTS.iter().any(|fault| message.starts_with(fault)) => Outcome::Failed {
                fault: Code::Misconfigured.because(format!(
                    "The Webhook node's Respond setting does not fit its workflow. n8n says: {}",
                    self.body.message()
                )),
                status: Some(status),
            },
            (500, "Error in workflow") => Outcome::workflow_failed(NODE_FAILED, Some(status)),
            (524, _) => unknown(Code::Timeout, "A proxy before n8n stopped waiting for the workflow (524).".into()),
            (502..=504 | 520..=530, _) => {
                unknown(Code::Unreachable, format!("n8n, or a proxy before it, answered {status} instead of a result."))
            }
            (300..400, _) => Outcome::Failed {
                fault: Code::Misconfigured
                    .because(format!("The answer was a redirect ({status}), which is not followed.")),
                status: Some(status),
            },
            _ => {
                let who = if let Target::Api(_) = self.sending.target { "n8n's API" } else { "The workflow" };
                Outcome::workflow_failed(format!("{who} answered {status}: {}", self.body.message()), Some(status))
            }
        }
    }
}
