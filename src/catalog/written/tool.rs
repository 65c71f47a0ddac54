//! One entry of `tools`.

use serde_json::{Value, json};

use super::{
    Count, Field, Json, JsonSchemaText, List, Named, Names, OptionalNames, Read, Size, Span,
    read::{described, section},
};
use crate::{
    catalog::{
        Rate,
        report::{Flaw, Report, flaw},
        syntax::{Kind, Node},
    },
    domain::ResultMode,
};

section! {
    /// A tool. It needs one of `webhook`, `api` and `mcp`.
    ToolEntry needs description {
        /// A name for people.
        title: String,
        /// Tells the model what the tool does and when to use it.
        description: String,
        /// Former names. They can be called but are not listed, and every rule follows the tool.
        aliases: OptionalNames,
        /// The server that runs it. Default: `n8n`.
        upstream: String,
        /// A webhook's path, such as `erp/stock` or `GET erp/orders/{id}`. The default method is POST.
        webhook: String,
        /// A method and a path of n8n's REST API below `/api/v1`, such as `GET /executions/{id}`.
        api: String,
        /// The name of a tool on an MCP upstream.
        mcp: String,
        /// With `webhook`: the name of an AI Tool node attached to the Hookgate Trigger.
        attached_tool: String,
        /// It changes nothing. Sets the hints to read-only, not destructive, idempotent and not open-world.
        read_only: bool,
        /// MCP's hints, one by one.
        annotations: AnnotationsEntry,
        /// The scopes that a caller needs, all of them.
        scopes: OptionalNames,
        /// The arguments, each as a description, a type's name or a JSON Schema that may have `optional: true`.
        input: Named<Argument>,
        /// The arguments as one JSON Schema, in place of `input`.
        input_schema: JsonSchemaText,
        /// Arguments that are always sent. The model neither sees nor sets them.
        fixed: Named<Json>,
        /// Like `fixed`, but each value names a claim of the caller. Without that claim the call is refused.
        from_claims: Named<String>,
        /// What the webhook's answer is: the result (`response`, the default), or a receipt (`callback`, `none`).
        result: ResultMode,
        /// Default: `30s` for a read but at most `reply_within`, `5m` for a write, `24h` for a callback.
        timeout: Span,
        /// A jq program that reshapes a JSON result.
        jq: String,
        /// The JSON Schema of the result after `jq`: an object or an array.
        output_schema: JsonSchemaText,
        /// A longer result is cut between items. Default: off.
        max_result_size: Size,
        /// How long one process reuses a result. For plain reads only.
        cache: Span,
        /// What makes two calls of a write the same call, or `false` to run every one.
        dedupe: DedupeSetting,
        /// Lock names, each with the argument that gives its value. Calls with the same lock and value take turns.
        lock: Named<String>,
        /// A call that the same caller must have made with success, or a list of them.
        requires: List<RequirementEntry>,
        /// Calls per time in one process, such as `10/min`.
        rate_limit: Rate,
        /// Calls in flight in one process.
        max_concurrent: Count,
    }
}

section! {
    /// MCP's hints about a tool. All four are always listed.
    AnnotationsEntry {
        /// It changes nothing. Default: `read_only`.
        read_only as "readOnlyHint": bool,
        /// It may delete or overwrite. Default: true for a write.
        destructive as "destructiveHint": bool,
        /// A second call with the same arguments changes nothing more. Default: false for a write.
        idempotent as "idempotentHint": bool,
        /// It reaches things outside a closed system. Default: true unless `read_only` is.
        open_world as "openWorldHint": bool,
    }
}

section! {
    /// What makes two calls the same call.
    DedupeEntry {
        /// The arguments that identify a call, across callers. Default: the client's key, or else all arguments.
        by: Names,
        /// How long a finished call answers for its duplicates. Default: `24h`, or `10m` if the key is all arguments.
        window: Span,
    }
}

section! {
    /// A call that must come first.
    RequirementEntry needs tool {
        /// The tool that must have been called.
        tool: String,
        /// Arguments that both calls must agree on.
        same: OptionalNames,
        /// How long ago it may have ended. Default: `1h`.
        within: Span,
    }
}

pub enum DedupeSetting {
    Off,
    On(DedupeEntry),
}

impl Read for DedupeSetting {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        match node.kind {
            Kind::Map(_) => DedupeEntry::read(node, report).map(Self::On),
            Kind::List(_) => report.accept(node.at, Err(flaw("This is a list.", "Write { by: [argument] }."))),
            _ => bool::read(node, report).map(|on| if on { Self::On(DedupeEntry::default()) } else { Self::Off }),
        }
    }
}

described!(for DedupeSetting, |generator| {
    "anyOf": [{ "type": "boolean" }, generator.subschema_for::<DedupeEntry>()]
});

/// One entry of `input`.
pub struct Argument {
    pub schema: Value,
    pub required: bool,
}

impl Read for Argument {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        let argument = match node.kind {
            Kind::Map(_) => Self::from_schema(node.to_schema(report)),
            _ => Self::from_text(&String::read(node, report)?),
        };
        // A faulty argument is still declared, so that the keys which name it raise no further errors.
        Some(report.accept(node.at, argument).unwrap_or(Self { schema: json!({}), required: true }))
    }
}

described!(for Argument, |_| { "type": ["string", "object"] });

impl Argument {
    fn from_schema(mut schema: Value) -> Result<Self, Flaw> {
        if matches!(schema["required"].as_str(), Some("true" | "false")) {
            return Err(flaw("`required` is not for an argument itself.", "Remove it, or write `optional: true`."));
        }
        let optional = match schema.as_object_mut().and_then(|schema| schema.shift_remove("optional")) {
            Some(Value::Bool(optional)) => optional,
            Some(_) => return Err(flaw("`optional` is neither true nor false.", "Write true or false.")),
            None => false,
        };
        Ok(Self { required: !optional && schema.get("default").is_none(), schema })
    }

    fn from_text(text: &str) -> Result<Self, Flaw> {
        const TYPES: [&str; 6] = ["string", "number", "integer", "boolean", "array", "object"];
        if TYPES.contains(&text) {
            return Ok(Self { schema: json!({ "type": text }), required: true });
        }
        let word = text.trim_end_matches(['?', '!', '[', ']']).to_ascii_lowercase();
        let meant = match word.as_str() {
            "int" | "uint" | "int32" | "int64" => Some("integer"),
            "bool" | "true" | "false" => Some("boolean"),
            "float" | "double" | "decimal" | "num" => Some("number"),
            "str" => Some("string"),
            "list" => Some("array"),
            "dict" | "map" => Some("object"),
            _ => TYPES.into_iter().find(|name| word.len() < 9 && strsim::osa_distance(name, &word) <= 1),
        };
        match meant {
            Some(meant) => Err(flaw(
                format!("{text:?} is no JSON type, and too like one to be taken as a description."),
                format!("Did you mean {meant:?}? For more, write {{ type: …, description: …, optional: true }}."),
            )),
            None => Ok(Self { schema: json!({ "type": "string", "description": text }), required: true }),
        }
    }
}
