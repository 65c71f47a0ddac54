//! The nodes at which n8n parks an execution, and answers its webhook with unfinished data.

use std::collections::HashMap;

use serde_json::Value;

use super::{Node, Workflow};

/// From here on, n8n's Wait node parks the execution instead of sleeping in it.
const PARKS_AFTER_SECONDS: f64 = 65.0;

/// A workflow pauses when one that it waits for does, at any depth.
pub fn pass_up(workflows: &mut [Workflow]) {
    let mut callers: HashMap<String, Vec<_>> = HashMap::new();
    for (caller, workflow) in workflows.iter().enumerate() {
        let awaited = workflow.nodes().iter().enumerate().filter_map(|(at, node)| Some((at, node.awaited_workflow()?)));
        awaited.for_each(|(at, id)| callers.entry(id.into()).or_default().push((caller, at)));
    }
    let mut unchecked: Vec<_> = (0..workflows.len()).collect();
    while let Some(called) = unchecked.pop().map(|index| &workflows[index]) {
        if callers.contains_key(&called.id) && called.pauses_its_caller() {
            for (caller, at) in callers.remove(&called.id).unwrap_or_default() {
                workflows[caller].nodes_mut()[at].waits_for_pausing_workflow = true;
                unchecked.push(caller);
            }
        }
    }
}

impl Workflow {
    pub(super) fn first_pausing<'a>(&'a self, steps: Vec<&'a Node>) -> Option<&'a Node> {
        let agents_tools = self.tools_of(&steps);
        steps.into_iter().chain(agents_tools).find(|node| node.can_pause())
    }

    fn pauses_its_caller(&self) -> bool {
        let starts = self.nodes().iter().filter(|node| node.kind() == "executeWorkflowTrigger").collect();
        let steps = self.reach(starts, |_| true).into_iter().filter(|node| node.is_enabled()).collect();
        self.first_pausing(steps).is_some()
    }
}

impl Node {
    /// The id of the saved workflow that it runs to its end.
    fn awaited_workflow(&self) -> Option<&str> {
        let id = &self.parameters["workflowId"];
        let is_awaited = matches!(self.kind(), "executeWorkflow" | "toolWorkflow")
            && self.text("source", "database") == "database"
            && self.parameters["options"]["waitForSubWorkflow"] != false;
        id.get("value").unwrap_or(id).as_str().filter(|_| is_awaited)
    }

    fn can_pause(&self) -> bool {
        if self.waits_for_pausing_workflow {
            return true;
        }
        if self.kind() != "wait" {
            let waits_for_reply = matches!(self.text("operation", ""), "sendAndWait" | "dispatchAndWait");
            return waits_for_reply || self.kind() == "form" || self.kind().ends_with("HitlTool");
        }
        let (default_amount, default_unit) = if self.version < 1.1 { (1.0, "hours") } else { (5.0, "seconds") };
        let seconds_each = match self.text("unit", default_unit) {
            "seconds" => 1.0,
            "minutes" => 60.0,
            "hours" => 3600.0,
            _ => 86_400.0,
        };
        // An expression may come to any amount.
        let amount = self.parameters.get("amount").map_or(Some(default_amount), Value::as_f64);
        self.text("resume", "timeInterval") != "timeInterval"
            || amount.is_none_or(|amount| amount * seconds_each >= PARKS_AFTER_SECONDS)
    }
}
