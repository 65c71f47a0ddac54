//! A read that needs no record, and so never waits on the store.

use tokio::time::{Instant, timeout_at};

use super::{Calls, Reply, admit::Admitted, dispatch::timed_out};
use crate::{
    domain::{Code, Outcome},
    upstream::Sending,
};

impl Calls {
    pub(super) async fn read(&self, call: &Admitted) -> Reply {
        if let Err(fault) = call.live.limits.check_rate(call) {
            return Reply::refused(&fault);
        }
        let read = || async { Reply::of_read(&call.tool, self.send_read(call).await).await };
        match call.tool.cache.filter(|_| !call.test) {
            Some(lifetime) => Box::pin(call.live.cache.get_or(call, lifetime, read())).await,
            None => read().await,
        }
    }

    async fn send_read(&self, call: &Admitted) -> Outcome {
        let (tool, limits) = (&call.tool, &call.live.limits);
        let deadline = Instant::now() + tool.timeout;
        let _slots = match limits.try_slots(tool) {
            Some(slots) => slots,
            None => {
                if let Err(fault) = limits.check_room(tool, &call.caller_id).and(self.backlog.check(&call.caller_id)) {
                    return Outcome::NotSent(fault);
                }
                let _share = self.backlog.add(call.caller_id.clone(), &call.arguments);
                match timeout_at(deadline, Box::pin(limits.slots(tool, &call.caller_id))).await {
                    Ok(slots) => slots,
                    Err(_) => return Outcome::NotSent(Code::Busy.because("Other calls took every turn in time.")),
                }
            }
        };
        let sending = Sending {
            upstream: &tool.upstream,
            target: &tool.target,
            arguments: &call.arguments,
            tool: &tool.name,
            caller: &call.caller_id,
            traceparent: &call.traceparent,
            result: tool.result,
            record: None,
            test: call.test,
            is_read: true,
            retry_until: deadline,
            redactor: &call.live.redactor,
        };
        match timeout_at(deadline, self.upstreams.send(&sending)).await {
            Ok(answer) => super::dispatch::outcome_of(answer, tool.result).unwrap_or(Outcome::Started),
            Err(_) => timed_out(tool.timeout),
        }
    }
}
