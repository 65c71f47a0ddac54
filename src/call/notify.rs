//! Telling a rule's webhook of a call that awaits approval, until it has heard.

use std::{sync::Arc, time::Duration};

use futures::future::join_all;
use serde_json::json;
use tokio::time::{Instant, timeout};
use tracing::warn;

use super::{Calls, Live, dispatch, links::Link};
use crate::{
    catalog::Notify,
    domain::{Approval, Moment, Outcome, Record, ResultMode, State, Target},
    store::{Edited, StoreError},
    upstream::Sending,
};

const ANSWER_WITHIN: Duration = Duration::from_secs(20);

/// An attempt is booked for this long, so that no other replica makes it too, and a crash only delays it.
const BOOKED_FOR: Duration = Duration::from_secs(30);

const LONGEST_PAUSE: Duration = Duration::from_secs(300);

impl Calls {
    pub(super) async fn notify(&self, record: Arc<Record>) -> Result<(), StoreError> {
        let attempts = (0..record.approvals.len()).map(|index| self.notify_rule(&record, index));
        join_all(attempts).await.into_iter().collect()
    }

    async fn notify_rule(&self, known: &Arc<Record>, index: usize) -> Result<(), StoreError> {
        let book = |record: &Record, now| {
            let approval = &record.approvals[index];
            let notify_attempts = approval.notify_attempts + 1;
            let booked = Approval { notify_at: Some(now + BOOKED_FOR), notify_attempts, ..approval.clone() };
            approval.notify_at.filter(|due| *due <= now).and_then(|_| with_approval(record, index, booked))
        };
        let Edited::Saved(booked) = self.store.edit(known, book).await? else { return Ok(()) };

        let (live, Approval { rule, notify_attempts, .. }) = (self.live(), &booked.approvals[index]);
        let notify = live.catalog.approvals.get(rule).and_then(|rule| rule.notify.as_ref());
        let has_heard = match notify {
            Some(notify) => match self.send_notice(&live, notify, &booked, index).await? {
                Outcome::Started => true,
                failed => {
                    warn!(id = booked.id, rule, error = failed.reason(), "approvers were not notified; trying on");
                    false
                }
            },
            None => false,
        };

        let pause = Duration::from_secs(1 << (*notify_attempts - 1).min(16)).min(LONGEST_PAUSE);
        let conclude = |record: &Record, now: Moment| {
            let approval = &record.approvals[index];
            let notify_at = approval.notify_at.filter(|_| !has_heard).map(|_| now + pause);
            let next = with_approval(record, index, Approval { notify_at, ..approval.clone() })?;
            Some(if has_heard { next.noted(now, "notified", None, Some(rule)) } else { next })
        };
        self.store.edit(&booked, conclude).await.map(drop)
    }

    async fn send_notice(
        &self,
        live: &Live,
        to: &Notify,
        record: &Record,
        index: usize,
    ) -> Result<Outcome, StoreError> {
        let caller = record.caller.id();
        let notice = json!({
            "id": record.id,
            "tool": record.tool,
            "caller": caller,
            "arguments": record.arguments,
            "rule": record.approvals[index].rule,
            "expires_at": record.deadline.map(|deadline| deadline.to_string()),
            "console_url": format!("{}/console/calls/{}", self.own_url, record.id),
            "decision_url": self.link(&to.upstream, &record.id, Link::Decision(index)).await?,
        });
        let sending = Sending {
            upstream: &to.upstream,
            target: &Target::Webhook { route: to.route.clone(), attached_tool: None },
            arguments: &notice.as_object().cloned().unwrap_or_default(),
            tool: &record.tool,
            caller: &caller,
            traceparent: &record.traceparent,
            result: ResultMode::None,
            record: None,
            test: false,
            is_read: false,
            retry_until: Instant::now(),
            redactor: &live.redactor,
        };
        let answer = timeout(ANSWER_WITHIN, self.upstreams.send(&sending)).await;
        let answer = answer.unwrap_or_else(|_| dispatch::timed_out(ANSWER_WITHIN));
        Ok(dispatch::outcome_of(answer, ResultMode::None).unwrap_or(Outcome::Started))
    }
}

fn with_approval(record: &Record, index: usize, approval: Approval) -> Option<Record> {
    let mut next = (record.state == State::AwaitingApproval).then(|| record.clone())?;
    next.approvals[index] = approval;
    Some(next)
}
