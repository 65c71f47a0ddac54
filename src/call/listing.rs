//! Tools as clients see them.

use std::sync::{Arc, LazyLock};

use rmcp::model::{Tool as Listed, ToolAnnotations};
use serde_json::{Value, json};

use super::Live;
use crate::{
    catalog::{Access, Hints, Tool},
    domain::{Caller, GET_CALL_RESULT, REPEAT_OF, digest::Digest},
};

static RESULT_TOOL: LazyLock<Listed> = LazyLock::new(|| {
    let schema = json!({
        "type": "object",
        "properties": { "id": { "type": "string", "description": "The call's id, from an earlier reply" } },
        "required": ["id"],
    });
    let description = "Waits for the outcome of one of your calls that was still running or awaiting approval. It \
                       starts nothing, so call it as often as needed.";
    let hints = Hints { read_only: true, destructive: false, idempotent: true, open_world: false };
    Listed::new(GET_CALL_RESULT, description, schema.as_object().cloned().unwrap_or_default())
        .with_title("Get a call's result")
        .with_annotations(annotations(hints))
});

impl Live {
    /// The caller's tools, in the catalog's order.
    pub fn list(&self, caller: &Caller) -> Vec<Listed> {
        let all = self.catalog.tools.values().zip(self.all_listed());
        let granted = all.filter(|(tool, _)| self.catalog.access(caller, tool) == Access::Granted);
        let mut tools: Vec<_> = granted.map(|(_, listed)| listed.clone()).collect();
        tools.extend(self.offers_results(caller).then(|| RESULT_TOOL.clone()));
        tools
    }

    /// The same, on any replica, for as long as the caller's list is.
    pub fn list_digest(&self, caller: &Caller) -> String {
        let digest = |listed| Digest::new("listed").value(&json!(listed)).finish();
        let digests = self.digests.get_or_init(|| self.all_listed().iter().map(digest).collect());
        let all = self.catalog.tools.values().zip(digests);
        let granted = all.filter(|(tool, _)| self.catalog.access(caller, tool) == Access::Granted);
        let list = granted.fold(Digest::new("list"), |list, (_, digest)| list.text(digest));
        list.value(&self.offers_results(caller).into()).finish()
    }

    /// One tool by its name or an alias, whoever may use it.
    pub fn listed(&self, name: &str) -> Option<&Listed> {
        self.all_listed().get(self.catalog.tools.get_index_of(&self.catalog.tool(name)?.name)?)
    }

    pub(super) fn offers_results(&self, caller: &Caller) -> bool {
        let mut recorded = self.catalog.tools.values().filter(|tool| tool.has_records());
        recorded.any(|tool| self.catalog.access(caller, tool) == Access::Granted)
    }

    fn all_listed(&self) -> &[Listed] {
        self.listed.get_or_init(|| self.catalog.tools.values().map(|tool| listed(tool)).collect())
    }
}

fn listed(tool: &Tool) -> Listed {
    let mut schema = tool.input.schema().clone();
    if tool.takes_repeat_of()
        && let Value::Object(properties) = Arc::make_mut(&mut schema).entry("properties").or_insert(json!({}))
    {
        let description = "Leave this out, also when you retry. Only to do the same thing a second time on purpose, \
                           give the id of your finished call.";
        properties.insert(REPEAT_OF.into(), json!({ "type": "string", "description": description }));
    }
    let mut listed = Listed::new(tool.name.clone(), tool.description.clone(), schema);
    listed.title = tool.title.clone();
    listed.output_schema = tool.output.as_ref().map(|output| output.schema().clone());
    listed.with_annotations(annotations(tool.hints))
}

fn annotations(hints: Hints) -> ToolAnnotations {
    (ToolAnnotations::new().read_only(hints.read_only).destructive(hints.destructive))
        .idempotent(hints.idempotent)
        .open_world(hints.open_world)
}
