//! A workflow as n8n's API gives it. A parameter that has its default is left out there.

use std::collections::HashMap;

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Workflow {
    pub id: String,
    pub name: String,
    #[serde(rename = "active")]
    pub is_published: bool,
    #[serde(default)]
    pub settings: Value,
    #[serde(flatten)]
    graph: Graph,
    /// n8n 1.x has none, and runs what was saved last.
    active_version: Option<Graph>,
    #[serde(skip)]
    positions: HashMap<String, usize>,
}

#[derive(Debug, Deserialize)]
struct Graph {
    nodes: Vec<Node>,
    /// By the name of the node that they leave, then by kind: for each output, a list of `{node}`.
    connections: Value,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Node {
    pub name: String,
    r#type: String,
    #[serde(default, rename = "typeVersion")]
    pub version: f64,
    #[serde(default)]
    pub parameters: Value,
    disabled: Option<bool>,
    on_error: Option<String>,
    #[serde(skip)]
    pub(super) waits_for_pausing_workflow: bool,
    pub notes: Option<String>,
    pub webhook_id: Option<String>,
}

impl Workflow {
    /// Takes the published version in place of the draft.
    pub(super) fn into_running(mut self) -> Self {
        if let Some(published) = self.active_version.take() {
            self.graph = published;
        }
        self.positions = self.graph.nodes.iter().enumerate().map(|(index, node)| (node.name.clone(), index)).collect();
        self
    }

    pub(super) fn nodes(&self) -> &[Node] {
        &self.graph.nodes
    }

    pub(super) fn nodes_mut(&mut self) -> &mut [Node] {
        &mut self.graph.nodes
    }

    /// The nodes right after one of `node`'s outputs, or after any.
    pub(super) fn next(&self, node: &Node, output: Option<usize>) -> Vec<&Node> {
        self.linked(node, "main", output)
    }

    /// `starts`, and every node that they lead to through nodes that `goes_on` lets pass.
    pub(super) fn reach<'a>(&'a self, starts: Vec<&'a Node>, goes_on: impl Fn(&Node) -> bool) -> Vec<&'a Node> {
        let mut reached: IndexMap<_, _> = starts.into_iter().map(|node| (&node.name, node)).collect();
        let mut index = 0;
        while let Some(node) = reached.get_index(index).map(|(_, node)| *node) {
            if goes_on(node) {
                reached.extend(self.next(node, None).into_iter().map(|next| (&next.name, next)));
            }
            index += 1;
        }
        reached.into_values().collect()
    }

    /// The enabled AI Tool nodes on the Tools input of any of `users`.
    pub(super) fn tools_of(&self, users: &[&Node]) -> Vec<&Node> {
        let is_user = |node: &&Node| users.iter().any(|user| std::ptr::eq(*user, *node));
        let is_attached = |tool: &&Node| self.linked(tool, "ai_tool", None).iter().any(is_user);
        self.nodes().iter().filter(|node| node.is_enabled()).filter(is_attached).collect()
    }

    /// n8n then ends the branch at a failure, as if there had been no items.
    pub(super) fn drops_errors_of(&self, node: &Node) -> bool {
        node.on_error.as_deref() == Some("continueErrorOutput")
            && self.next(node, None).len() == self.next(node, Some(0)).len()
    }

    fn linked(&self, node: &Node, kind: &str, output: Option<usize>) -> Vec<&Node> {
        let outputs = self.graph.connections[&node.name][kind].as_array().into_iter().flatten().enumerate();
        let chosen = outputs.filter(|(index, _)| output.is_none_or(|output| output == *index));
        let links = chosen.filter_map(|(_, links)| links.as_array()).flatten();
        links.filter_map(|link| self.nodes().get(*self.positions.get(link["node"].as_str()?)?)).collect()
    }
}

impl Node {
    /// The type without its package, such as `webhook`.
    pub(super) fn kind(&self) -> &str {
        self.r#type.rsplit('.').next().unwrap_or_default()
    }

    pub(super) fn is_enabled(&self) -> bool {
        self.disabled != Some(true)
    }

    pub(super) fn text<'a>(&'a self, parameter: &str, default: &'a str) -> &'a str {
        self.parameters[parameter].as_str().unwrap_or(default)
    }

    /// It puts out items as it got them, and no more of them.
    pub(super) fn passes_items_on(&self) -> bool {
        const PASSING: [&str; 11] = [
            "if",
            "switch",
            "filter",
            "noOp",
            "limit",
            "sort",
            "removeDuplicates",
            "respondToWebhook",
            "executionData",
            "splitInBatches",
            "hookgateResult",
        ];
        let is_timer = || matches!(self.text("resume", "timeInterval"), "timeInterval" | "specificTime");
        !self.is_enabled() || PASSING.contains(&self.kind()) || (self.kind() == "wait" && is_timer())
    }

    /// Each expression and each piece of code, with the JSON type that the node wants of it, if it says.
    pub(super) fn scripts(&self) -> Vec<(&str, Option<&str>)> {
        const CODE: [&str; 3] = ["jsCode", "pythonCode", "functionCode"];
        let (mut scripts, mut waiting) = (Vec::new(), vec![("", &self.parameters, None)]);
        while let Some((key, value, wanted)) = waiting.pop() {
            match value {
                Value::String(text) if text.starts_with('=') || CODE.contains(&key) => scripts.push((&**text, wanted)),
                Value::Array(items) => waiting.extend(items.iter().rev().map(|item| (key, item, None))),
                Value::Object(fields) => waiting.extend(fields.iter().rev().map(|(key, field)| {
                    // A Set node's assignment, and a condition.
                    let wanted = match key.as_str() {
                        "value" => value["type"].as_str(),
                        "leftValue" => value["operator"]["type"].as_str(),
                        _ => None,
                    };
                    (key.as_str(), field, wanted)
                })),
                _ => {}
            }
        }
        scripts
    }
}
