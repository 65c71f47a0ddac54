//! A caller's way back to its own calls: `get_call_result`, and MCP's tasks.

use std::sync::Arc;

use tokio::{sync::mpsc::UnboundedSender, time::Instant};

use super::{Calls, Declined, Reply, allowed::may_use, wait::Patience};
use crate::{
    catalog::Tool,
    domain::{Caller, Code, Object, Outcome, Progress, Record},
};

impl Calls {
    pub(super) async fn get_call_result(
        &self,
        caller: &Caller,
        arguments: &Object,
        progress: Option<UnboundedSender<Progress>>,
    ) -> Reply {
        let invalid = |message| Reply::refused(&Code::InvalidArguments.because(message));
        let Some(id) = arguments.get("id").and_then(|id| id.as_str()) else {
            return invalid("`id` must be the id of a call, as text.");
        };
        let patience = Patience { until: Instant::now() + self.settings.reply_within, for_approval: true, progress };
        match self.wait_for_own(caller, id.trim(), patience).await {
            Ok(reply) => reply,
            Err(Declined::Store(_)) => Reply::result_out_of_reach(),
            Err(_) => invalid("You have no call with this `id`. Finished calls are forgotten after a time."),
        }
    }

    /// The reply for one of the caller's calls, once it has an outcome or at `until`.
    pub async fn reply_for(&self, caller: &Caller, id: &str, until: Instant) -> Result<Reply, Declined> {
        self.wait_for_own(caller, id, Patience { until, for_approval: true, progress: None }).await
    }

    /// Does nothing to a call that has been sent.
    pub async fn withdraw(&self, caller: &Caller, id: &str) -> Result<(), Declined> {
        let record = self.record(id).await?;
        self.tool_of_own(caller, &record)?;
        self.end_if(&record, Outcome::Cancelled("Its caller cancelled it.".into()), None, |_| true).await?;
        Ok(())
    }

    async fn wait_for_own(&self, caller: &Caller, id: &str, patience: Patience) -> Result<Reply, Declined> {
        let record = self.record(id).await?;
        self.tool_of_own(caller, &record)?;
        let record = self.wait(self.follow(&record).await, patience).await;
        // Access may have been taken away during the wait.
        let tool = self.tool_of_own(caller, &record)?;
        Ok(Reply::of_record(&tool, record, false).await)
    }

    fn tool_of_own(&self, caller: &Caller, record: &Record) -> Result<Arc<Tool>, Declined> {
        let live = self.live();
        let tool = live.catalog.tool(&record.tool).filter(|_| record.caller.id() == caller.id());
        tool.filter(|tool| may_use(&live.catalog, caller, tool, record)).cloned().ok_or(Declined::NoSuchCall)
    }
}
