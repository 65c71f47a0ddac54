//! Approving and denying.

use std::sync::Arc;

use super::{Calls, Declined, advance::QUEUED_FOR, links::Link, settle::saved};
use crate::{
    catalog::{Catalog, Operator},
    domain::{Caller, Identity, Moment, Outcome, Record, State},
    store::Edited,
};

/// The claims in which identity providers say who a person is.
const NAMING_CLAIMS: [&str; 5] = ["sub", "email", "preferred_username", "upn", "oid"];

#[derive(Clone, Copy)]
pub struct Decision<'a> {
    pub approved: bool,
    pub reason: Option<&'a str>,
}

impl Calls {
    /// An approval meets every open rule that names the operator.
    pub async fn decide(
        self: &Arc<Self>,
        id: &str,
        by: &Operator,
        decision: Decision<'_>,
    ) -> Result<Arc<Record>, Declined> {
        self.decide_on(&self.record(id).await?, by, decision, None).await
    }

    /// A decision URL speaks for one rule. `by` is an approver's name or identity.
    pub async fn decide_by_link(
        self: &Arc<Self>,
        token: &str,
        by: &str,
        decision: Decision<'_>,
    ) -> Result<Arc<Record>, Declined> {
        let (record, Link::Decision(index)) = self.open_link(token).await? else { return Err(Declined::NoSuchCall) };
        let live = self.live();
        let operator = live.catalog.operators.values().find(|operator| operator.is_known_as(by.trim()));
        let unknown = || Declined::Forbidden("`by` is not the name or an identity of an operator.".into());
        self.decide_on(&record, operator.ok_or_else(unknown)?, decision, Some(index)).await
    }

    /// Why `by` cannot approve, or deny, the call as it stands, if that is so.
    pub fn check_decider(&self, record: &Record, by: &Operator, approves: bool) -> Result<(), Declined> {
        open_to(&self.live().catalog, record, by, approves, None, self.store.now()).map(drop)
    }

    async fn decide_on(
        self: &Arc<Self>,
        known: &Arc<Record>,
        by: &Operator,
        decision: Decision<'_>,
        only: Option<usize>,
    ) -> Result<Arc<Record>, Declined> {
        let (live, reason) = (self.live(), self.note(decision.reason));
        let open = |record: &Record| open_to(&live.catalog, record, by, decision.approved, only, self.store.now());
        let approve = |record: &Record, now| {
            let mut next = record.noted(now, "approved", Some(&by.name), reason.as_deref());
            for index in open(record).ok()? {
                next.approvals[index].approved_by = Some(by.name.clone());
                next.approvals[index].notify_at = None;
            }
            if next.approvals.iter().any(|approval| approval.approved_by.is_none()) {
                return Some(next);
            }
            let owner = self.adopts(record).then(|| self.store.owner().to_owned());
            Some(Record { owner, ..next.moved(State::Queued, now, Some(now + QUEUED_FOR))? })
        };
        let edited = if decision.approved {
            self.store.edit(known, approve).await?
        } else {
            let denied = Outcome::Denied { reason: reason.clone() };
            self.end_if(known, denied, Some(&by.name), |record| open(record).is_ok()).await?
        };
        if let Edited::Left(record) = &edited {
            open(record)?;
        }

        let record = saved(edited)?;
        tracing::info!(id = record.id, by = by.name, approved = decision.approved, "decision");
        if record.state == State::Queued {
            // The approver hears at once if the call can no longer run. If the store fails here, dispatch checks again.
            if let Ok(None) = self.allowed_or_cancel(&live.catalog, &record, self.owns(&record)).await {
                return self.record(&record.id).await;
            }
            self.wake(record.clone());
        }
        Ok(record)
    }
}

/// The indexes of the approvals that `by` may decide.
fn open_to(
    catalog: &Catalog,
    record: &Record,
    by: &Operator,
    approves: bool,
    only: Option<usize>,
    now: Moment,
) -> Result<Vec<usize>, Declined> {
    match record.state {
        State::AwaitingApproval if record.is_overdue(now) => return Err(Declined::WrongState(State::Expired)),
        State::AwaitingApproval => {}
        state => return Err(Declined::WrongState(state)),
    }
    if approves && is_caller(catalog, by, &record.caller) {
        return Err(Declined::Forbidden("Nobody may approve their own call.".into()));
    }
    let open = record.approvals.iter().enumerate().filter(|(_, approval)| approval.approved_by.is_none());
    let open: Vec<_> = open.filter(|(index, _)| only.is_none_or(|only| only == *index)).collect();
    if open.is_empty() {
        return Err(Declined::Decided);
    }
    // A rule that is gone names nobody. Whatever took its place is checked at dispatch.
    let accepts = |rule: &String| catalog.approvals.get(rule).is_none_or(|rule| rule.accepts(by));
    let indexes: Vec<_> =
        open.iter().filter(|(_, approval)| accepts(&approval.rule)).map(|(index, _)| *index).collect();
    if indexes.is_empty() {
        let rules: Vec<_> = open.iter().map(|(_, approval)| approval.rule.as_str()).collect();
        return Err(Declined::Forbidden(format!("{} is not an approver for {}.", by.name, rules.join(" or "))));
    }
    Ok(indexes)
}

fn is_caller(catalog: &Catalog, operator: &Operator, caller: &Caller) -> bool {
    let subject = match &caller.identity {
        Identity::Token { subject, .. } => Some(subject.as_str()),
        _ => None,
    };
    let claims = catalog.claims_of(caller);
    let claimed = NAMING_CLAIMS.iter().filter_map(|claim| claims?.get(*claim)?.as_str());
    claimed.chain(subject).chain(caller.client()).any(|name| operator.is_known_as(name))
}
