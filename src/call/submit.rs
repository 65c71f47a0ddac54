//! The way in for every call.

use std::sync::Arc;

use tokio::{sync::mpsc::UnboundedSender, time::Instant};

use super::{
    Calls, Reply, Request, Unavailable,
    admit::{Admitted, admit, permit},
    claim::Claimed,
    observe::Observation,
    trace::Trace,
    wait::Patience,
};
use crate::domain::{GET_CALL_RESULT, Progress};

impl Calls {
    /// Replies within `reply_within`. A write goes on whether or not anyone still waits for this.
    pub async fn submit(self: &Arc<Self>, mut request: Request) -> Result<Reply, Unavailable> {
        let (started, live, caller) = (Instant::now(), self.live(), request.caller.clone());
        let trace = Trace::continuing(request.traceparent.as_deref());
        let observe =
            |tool, reply: &Reply, trace| self.observe(&Observation { tool, caller: &caller, started, reply }, trace);
        let progress = request.progress.take();

        if request.tool == GET_CALL_RESULT && live.offers_results(&caller) {
            let reply = Box::pin(self.get_call_result(&caller, &request.arguments, progress)).await;
            observe(GET_CALL_RESULT, &reply, trace);
            return Ok(reply);
        }

        let permit = permit(&live.catalog, &caller, &request.tool).inspect_err(|_| request.log_unavailable())?;
        let tool = permit.tool().clone();
        let reply = match admit(live, permit, request, &trace) {
            Err(fault) => Reply::refused(&fault),
            Ok(call) if call.is_plain() => self.read(&call).await,
            Ok(call) => Box::pin(self.record_and_wait(call, started, progress)).await,
        };
        observe(&tool.name, &reply, trace);
        Ok(reply)
    }

    async fn record_and_wait(
        self: &Arc<Self>,
        call: Admitted,
        started: Instant,
        progress: Option<UnboundedSender<Progress>>,
    ) -> Reply {
        let tool = call.tool.clone();
        let Claimed { watching, is_replay } = match self.claim_and_advance(call).await {
            Ok(claimed) => claimed,
            Err(reply) => return *reply,
        };
        let patience = Patience { until: started + self.settings.reply_within, for_approval: false, progress };
        let record = self.wait(watching, patience).await;
        Reply::of_record(&tool, record, is_replay).await
    }
}

impl Admitted {
    fn is_plain(&self) -> bool {
        !self.tool.always_recorded && self.tool.rules_for(&self.arguments).next().is_none()
    }
}
