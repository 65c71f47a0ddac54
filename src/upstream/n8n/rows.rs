//! Whether a hook answers with the first of what may be several items.

use std::sync::LazyLock;

use regex::Regex;

use super::{Hook, Node, Responds, script::split_list};

impl<'a> Hook<'a> {
    /// The node whose items after the first would be lost.
    pub fn node_losing_rows(&self) -> Option<&'a Node> {
        let takes_first = |node: &Node| match self.responds() {
            Responds::WhenLastNodeFinishes => {
                self.response_data() == "firstEntryJson" && self.workflow.next(node, None).is_empty()
            }
            Responds::ByRespondNode => {
                node.kind() == "respondToWebhook"
                    && node.text("respondWith", "firstIncomingItem") == "firstIncomingItem"
            }
            Responds::Immediately | Responds::Streaming => false,
        };
        self.steps().into_iter().filter(|node| may_add_items(node)).find(|source| {
            let reached = self.workflow.reach(vec![source], |node| !gives_one_item(node));
            reached.into_iter().any(|node| !gives_one_item(node) && takes_first(node))
        })
    }
}

/// Any node that is not known to keep the number of items, as a query or a request does not.
fn may_add_items(node: &Node) -> bool {
    const ONE_FOR_ONE: [&str; 9] =
        ["set", "renameKeys", "dateTime", "crypto", "markdown", "agent", "chainLlm", "wait", "stopAndError"];
    const ON_ONE_RECORD: [&str; 7] = ["get", "create", "insert", "update", "upsert", "append", "send"];
    let is_one_for_one = ONE_FOR_ONE.contains(&node.kind())
        || node.text("mode", "") == "runOnceForEachItem"
        || (ON_ONE_RECORD.contains(&node.text("operation", "")) && node.kind() != "dataTable");
    !(node.passes_items_on() || is_one_for_one || gives_one_item(node))
}

fn gives_one_item(node: &Node) -> bool {
    node.is_enabled()
        && match node.kind() {
            "aggregate" => true,
            "limit" => node.parameters.get("maxItems").is_none_or(|most| most == 1),
            "summarize" => node.text("fieldsToSplitBy", "").is_empty(),
            "code" if node.text("mode", "") != "runOnceForEachItem" => {
                returns_one_item(node.text("jsCode", node.text("pythonCode", "")))
            }
            _ => false,
        }
}

/// Every `return` is of an object, or of a list of at most one, written out.
fn returns_one_item(code: &str) -> bool {
    static RETURN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\breturn\b\s*").expect("it is a valid pattern"));
    let is_one = |value: &str| {
        value.starts_with('{')
            || split_list(value).is_some_and(|(items, rest)| {
                items.len() <= 1
                    && items.iter().all(|item| item.starts_with('{'))
                    && !rest.trim_start().starts_with('.')
            })
    };
    let mut values = RETURN.find_iter(code).map(|found| &code[found.end()..]).peekable();
    values.peek().is_some() && values.all(is_one)
}
