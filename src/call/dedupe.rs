//! What the holder of a key means for a new call on that key.

use std::sync::Arc;

use super::{Calls, Reply, admit::Admitted, claim::Halt};
use crate::domain::{Code, KeyKind, Record, State, digest::Digest};

pub enum Judgement {
    /// The new call may run, and takes the key.
    Proceed,
    /// The holder answers for the new call.
    Join(Arc<Record>),
}

impl Calls {
    pub(super) async fn judge(&self, call: &Admitted, holder: Option<&Arc<Record>>) -> Result<Judgement, Halt> {
        let is_spent = |holder: &Record| holder.window_ends_at().is_some_and(|end| end <= self.store.now());
        let Some(holder) = holder else {
            return if call.repeat_of.is_some() { Err(bad_repeat()) } else { Ok(Judgement::Proceed) };
        };
        let is_own = holder.caller.id() == call.caller_id;
        match &call.repeat_of {
            Some(id) if *id == holder.id && is_own && holder.state.is_final() => return Ok(Judgement::Proceed),
            // The holder's own state says why it cannot be repeated.
            Some(id) if *id == holder.id && holder.state == State::Unknown => {}
            // A retry of a repeat is a duplicate like any other.
            Some(_) if call.repeat_of == holder.repeat_of && !is_spent(holder) => {}
            Some(_) => return Err(bad_repeat()),
            None if is_spent(holder) => return Ok(Judgement::Proceed),
            None => {}
        }

        if !has_same_arguments(call, holder) {
            if holder.outcome.as_ref().is_some_and(|outcome| outcome.is_refusal()) {
                return Ok(Judgement::Proceed);
            }
            return Err(Reply::conflict(&call.tool, holder).into());
        }
        if !is_own {
            return Err(Reply::made_by_another(holder).into());
        }
        let is_by_arguments = holder.key.as_ref().is_some_and(|key| key.kind == KeyKind::Arguments);
        if is_by_arguments && holder.state == State::Succeeded && self.store.has_written_since(holder).await? {
            return Err(Reply::overtaken(holder).into());
        }
        Ok(Judgement::Join(holder.clone()))
    }
}

/// Either as given, which outlasts a changed default, or as sent, which sees through a default that is spelled out.
fn has_same_arguments(call: &Admitted, holder: &Record) -> bool {
    let digest = |arguments| Digest::new("sent").object(arguments).finish();
    call.given == holder.given || digest(&call.arguments) == digest(&holder.arguments)
}

fn bad_repeat() -> Halt {
    let message = "`repeat_of` must be the id of your latest call with these same arguments, and that call must have \
                   finished. Without `repeat_of`, the reply shows that call, or else this one runs as the first.";
    Code::InvalidArguments.because(message).into()
}
