//! The webhook, which notes each run and misbehaves for some keys.

use std::{
    collections::HashSet,
    sync::{Arc, Mutex},
    time::Duration,
};

use super::dice;
use crate::support::{n8n::Row, *};

#[derive(Clone, Debug)]
pub struct Run {
    pub key: u64,
    pub call_id: String,
    pub traceparent: String,
    /// The state that its answer means, if the answer arrives.
    pub state: &'static str,
}

#[derive(Clone, Default)]
pub struct Workflow {
    runs: Arc<Mutex<Vec<Run>>>,
    turned_away: Arc<Mutex<HashSet<u64>>>,
}

impl Workflow {
    pub fn install(n8n: &N8n, seed: u64) -> Self {
        let (workflow, starting_up) = (Self::default(), Row::named("migrating"));
        let installed = workflow.clone();
        n8n.on("write", move |request| {
            let key = request.arguments()["key"].as_u64().unwrap();
            let mut dice = dice(seed, "workflow", key);
            let (state, answer) = match dice.u8(0..100) {
                0..2 => ("unknown", Answer::Reset),
                2..4 => ("failed", Answer::json(json!({ "message": "It broke" })).status(500)),
                4..6 if installed.turned_away.lock().unwrap().insert(key) => return starting_up.replay(request),
                _ => ("succeeded", Answer::json(json!({ "key": key, "call_id": request.call_id() }))),
            };
            let (call_id, traceparent) = (request.call_id().into(), request.header("traceparent").into());
            installed.runs.lock().unwrap().push(Run { key, call_id, traceparent, state });
            answer.after(Duration::from_millis(dice.u64(0..40)))
        });
        workflow
    }

    pub fn runs(&self) -> Vec<Run> {
        self.runs.lock().unwrap().clone()
    }
}
