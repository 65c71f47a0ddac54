//! The forms by which an operator acts on a call, and what they must know first.

use axum::http::StatusCode;
use maud::{Markup, html};

use super::{
    parts::{Tone, clock, notice, tag},
    visit::Visit,
};
use crate::{
    call::{Act, Declined},
    catalog::Tool,
    domain::{Record, State},
    server::Problem,
};

/// Where a form is shown, which is also where it leads back to.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Queue,
    CallPage,
}

/// What the button with this value asks for.
pub fn act_of(button: &str) -> Result<Act, Problem> {
    let unknown = |_| Problem::new(StatusCode::BAD_REQUEST, "The form does not say what to do.");
    Ok(match button {
        "approve" => Act::Approve,
        "deny" => Act::Deny,
        "cancel" => Act::Cancel,
        "free_key" => Act::Settle { verdict: None, free_key: true },
        verdict => Act::Settle { verdict: Some(verdict.parse().map_err(unknown)?), free_key: false },
    })
}

impl Visit {
    /// The tool as it was called, if the catalog still has that one.
    pub fn tool_of(&self, record: &Record) -> Option<&Tool> {
        self.live.catalog.tool(&record.tool).map(|tool| &**tool).filter(|tool| tool.definition == record.definition)
    }

    pub fn title_of<'a>(&'a self, tool: &'a str) -> Option<&'a str> {
        self.live.catalog.tool(tool)?.title.as_deref()
    }

    /// Each rule, and whether approving is still of any use.
    pub async fn standing(&self, record: &Record) -> Markup {
        let is_waiting = record.state == State::AwaitingApproval;
        let obstacle = if is_waiting { self.calls().obstacle(record).await } else { None };
        let approvers = |rule: &String| match self.live.catalog.approvals.get(rule) {
            Some(rule) if !rule.approvers.is_empty() => rule.approvers.join(" or "),
            _ => "any operator".into(),
        };
        html! {
            ul.rules {
                @for approval in &record.approvals {
                    li {
                        span.muted { "Rule" } code { (approval.rule) }
                        @match &approval.approved_by {
                            Some(by) => (tag(Tone::Good, format!("approved by {by}"))),
                            None if is_waiting => span.muted { "needs " (approvers(&approval.rule)) },
                            None => span.muted { "was not approved" },
                        }
                        @if is_waiting && approval.notify_at.is_some() && approval.notify_attempts > 1 {
                            (tag(Tone::Wary, "notice not delivered"))
                        }
                    }
                }
            }
            @if let Some(obstacle) = obstacle {
                (notice(Tone::Wary, format!("This call can no longer run, so approving cancels it. {obstacle}")))
            }
        }
    }

    pub fn decision_form(&self, record: &Record, place: Place, typed: &str) -> Markup {
        let check = |approves| self.calls().check_decider(record, &self.session.operator, approves);
        let (approving, may_deny) = (check(true), check(false).is_ok());
        let buttons = html! {
            @if place == Place::CallPage { (button("cancel", "quiet", "Cancel the call")) }
            @if may_deny { (button("deny", "danger", "Deny")) }
            @if approving.is_ok() { (button("approve", "primary", "Approve")) }
        };
        html! {
            @if let Err(Declined::Forbidden(why)) = &approving { p.muted { (why) } }
            @if may_deny || place == Place::CallPage { (self.form(record, place, typed, buttons)) }
        }
    }

    /// All that can be done to the call as it stands, if anything.
    pub fn actions(&self, record: &Record, typed: &str) -> Option<Markup> {
        let form = |buttons| self.form(record, Place::CallPage, typed, buttons);
        let window = record.window_ends_at().filter(|end| *end > self.now);
        Some(match record.state {
            State::AwaitingApproval => self.decision_form(record, Place::CallPage, typed),
            State::Queued => html! {
                p { "A call can be cancelled until it is sent." }
                (form(button("cancel", "danger", "Cancel the call")))
            },
            _ if record.can_be_settled() => html! {
                h2 { "Settle this call" }
                p {
                    @if record.state == State::Unknown { "Hookgate cannot tell whether it ran. " }
                    @else { "The workflow has the call, and has not reported yet. Settle it only if it never will. " }
                    "Look in n8n for an execution whose " code { "Idempotency-Key" } " header is " code { (record.id) }
                    ", and say what you found. "
                    "Only “It did not run” lets the same call be made again at once."
                }
                (form(html! {
                    (button("not_sent", "", "It did not run"))
                    (button("failed", "", "It failed"))
                    (button("succeeded", "", "It succeeded"))
                }))
            },
            _ => html! {
                h2 { "Repeats are held back" }
                p { "The same call is not run again until " (clock(window?)) ", unless you allow it." }
                (form(button("free_key", "", "Allow a repeat")))
            },
        })
    }

    /// The reason is a `textarea`, in which Enter cannot press a button.
    fn form(&self, record: &Record, place: Place, typed: &str, buttons: Markup) -> Markup {
        html! {
            form.act method="post" action=(self.call_url(&record.id)) {
                (self.csrf_field())
                @if place == Place::Queue { input type="hidden" name="from" value="approvals"; }
                textarea id={ "reason-" (record.id) } name="reason" rows="1" maxlength="4000" aria-label="Reason"
                    placeholder="Reason (optional)" { (typed) }
                .buttons { (buttons) }
            }
        }
    }
}

fn button(value: &str, class: &str, label: &str) -> Markup {
    html! { button name="do" value=(value) class=(class) { (label) } }
}
