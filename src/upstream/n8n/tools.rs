//! The AI Tool nodes on a Hookgate Trigger.

use serde_json::{Value, json};

use super::{
    Hook, Node,
    script::{quoted, split_list, type_of},
};
use crate::domain::Object;

/// n8n cuts a longer name.
const LONGEST_NAME: usize = 64;

pub struct AttachedTool<'a> {
    /// As `attached_tool` must give it.
    pub name: String,
    pub description: Option<&'a str>,
    pub input_schema: Value,
}

impl<'a> Hook<'a> {
    /// Without toolkits, which the trigger does not run.
    pub fn attached_tools(&self) -> Vec<AttachedTool<'a>> {
        let nodes = self.workflow.tools_of(&[self.node]).into_iter();
        let tool = |node: &'a Node| AttachedTool {
            name: name(node),
            description: [node.text("toolDescription", ""), node.text("description", "")]
                .into_iter()
                .find(|text| !text.trim().is_empty() && !text.starts_with('=')),
            input_schema: if node.kind() == "toolCode" { code_schema(node) } else { from_ai_schema(node) },
        };
        nodes.filter(|node| node.kind() != "mcpClientTool" && !node.kind().ends_with("HitlTool")).map(tool).collect()
    }
}

fn name(node: &Node) -> String {
    match node.kind() {
        "toolCode" if node.version <= 1.1 => node.text("name", "").to_owned(),
        "toolWorkflow" if node.version <= 2.1 => node.text("name", "").to_owned(),
        _ => {
            let is_kept = |character: char| character.is_ascii_alphanumeric() || "_-".contains(character);
            let characters: Vec<_> = node.name.chars().collect();
            let runs = characters.chunk_by(|a, b| !is_kept(*a) && !is_kept(*b));
            let name: String = runs.map(|run| if is_kept(run[0]) { run[0] } else { '_' }).collect();
            if name.len() > LONGEST_NAME { name[..LONGEST_NAME].trim_end_matches(['_', '-']).to_owned() } else { name }
        }
    }
}

fn code_schema(node: &Node) -> Value {
    let parsed = |parameter| serde_json::from_str::<Value>(node.text(parameter, "")).unwrap_or_default();
    if node.parameters["specifyInputSchema"] != true {
        return json!({ "type": "object", "properties": { "input": { "type": "string" } }, "required": ["input"] });
    }
    match (node.text("schemaType", "fromJson"), parsed("jsonSchemaExample"), parsed("inputSchema")) {
        ("fromJson", Value::Object(example), _) => {
            let typed = |value| type_of(value).map_or(json!({}), |name| json!({ "type": name }));
            let properties: Object = example.iter().map(|(name, value)| (name.clone(), typed(value))).collect();
            let required: Vec<_> = example.keys().filter(|_| node.version >= 1.3).collect();
            json!({ "type": "object", "properties": properties, "required": required })
        }
        ("manual", _, schema @ Value::Object(_)) => schema,
        _ => json!({ "type": "object", "additionalProperties": true }),
    }
}

/// From each `$fromAI(name, description, type, default)`.
fn from_ai_schema(node: &Node) -> Value {
    let (mut properties, mut required) = (Object::new(), Vec::new());
    for (script, _) in node.scripts() {
        let lowercase = script.to_ascii_lowercase();
        let calls = lowercase.match_indices("$fromai").filter_map(|(at, name)| split_list(&script[at + name.len()..]));
        for (arguments, _) in calls {
            let text = |index: usize| Some(quoted(arguments.get(index)?)?.0).filter(|text| !text.is_empty());
            let Some(name) = text(0).filter(|name| !properties.contains_key(*name)) else { continue };
            let mut schema = match text(2).unwrap_or("string") {
                "json" => json!({}),
                other => json!({ "type": other }),
            };
            if let Some(description) = text(1) {
                schema["description"] = description.into();
            }
            properties.insert(name.to_owned(), schema);
            required.extend((arguments.len() < 4).then_some(name));
        }
    }
    json!({ "type": "object", "properties": properties, "required": required })
}
