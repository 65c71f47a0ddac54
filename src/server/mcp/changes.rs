//! When one caller's list of tools changes.

use std::sync::Arc;

use rmcp::{ErrorData, service::SubscriptionContext};
use tokio::sync::watch;

use crate::{
    call::{Calls, Reloads},
    domain::Caller,
};

pub struct Changes {
    calls: Arc<Calls>,
    caller: Arc<Caller>,
    reloads: watch::Receiver<Reloads>,
    /// The digest of the list that the caller knows.
    pub known: String,
}

impl Changes {
    pub fn from_now(calls: Arc<Calls>, caller: Arc<Caller>) -> Self {
        let reloads = calls.reloads();
        Self { known: calls.live().list_digest(&caller), calls, caller, reloads }
    }

    /// For a client that was away: if its list is out of date, that is the first change.
    pub fn since(mut self, known: String) -> Self {
        self.reloads.mark_changed();
        Self { known, ..self }
    }

    /// Can be dropped and asked again without missing one.
    pub async fn next(&mut self) {
        loop {
            self.reloads.changed().await.expect("`calls` keeps the sender");
            let digest = self.calls.live().list_digest(&self.caller);
            if std::mem::replace(&mut self.known, digest) != self.known {
                return;
            }
        }
    }

    /// Serves `subscriptions/listen` until the client leaves or `end` comes.
    pub async fn relay(mut self, to: &SubscriptionContext, end: impl Future<Output = ()>) -> Result<(), ErrorData> {
        let relay = async {
            loop {
                self.next().await;
                // It fails for a client that did not ask for these.
                let _ = to.sink().notify_tool_list_changed().await;
            }
        };
        tokio::select! {
            biased;
            () = end => Ok(()),
            () = to.cancelled() => Ok(()),
            never = relay => never,
        }
    }
}
