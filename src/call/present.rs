//! Turns what a workflow gave back into an MCP result, by the tool's `jq`, `max_result_size` and `output_schema`.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use serde_json::{Value, json};

use super::cut;
use crate::{catalog::Tool, domain::Payload};

/// The error says why the result cannot be shown.
pub async fn present(tool: &Tool, mut payload: Payload) -> Result<CallToolResult, String> {
    if let Some(jq) = tool.jq.clone() {
        // Passing other results on would let out the very fields that `jq` is there to drop.
        let input = as_json(payload).ok_or("It is not JSON, which the tool's `jq` needs.")?;
        let output = tokio::task::spawn_blocking(move || jq.run(&input)).await.map_err(|error| error.to_string())?;
        payload = Payload::Json(output.map_err(|why| format!("The tool's `jq` failed: {why}"))?);
    } else if tool.output.is_some() && !matches!(&payload, Payload::ToolResult(all) if has_structure(all)) {
        payload = Payload::Json(as_json(payload).ok_or("It is not JSON, which the tool's `output_schema` needs.")?);
    }

    let mut left_out = None;
    if let Some(limit) = tool.max_result_size.filter(|limit| cut::size(&payload) > *limit) {
        // An MCP result often says everything twice, and fits once it is unwrapped.
        payload = unwrapped(payload);
        if cut::size(&payload) > limit {
            let too_large = format!("It is larger than the tool's limit of {limit} bytes, and cannot be cut.");
            let (kept, note) = cut::to_fit(payload, limit).ok_or(too_large)?;
            (payload, left_out) = (kept, Some(note));
        }
    }

    let mut result = blocks(payload)?;
    if let Some(output) = &tool.output {
        let structured = result.structured_content.as_ref().unwrap_or(&Value::Null);
        output.check(structured).map_err(|why| format!("It does not fit the tool's `output_schema`. {why}"))?;
    }
    result.content.extend(left_out.map(ContentBlock::text));
    Ok(result)
}

fn has_structure(tool_result: &Value) -> bool {
    !tool_result["structuredContent"].is_null()
}

/// The JSON or the text that an MCP result carries, if it carries one such thing.
fn unwrapped(payload: Payload) -> Payload {
    let Payload::ToolResult(mut all) = payload else { return payload };
    if has_structure(&all) {
        return Payload::Json(all["structuredContent"].take());
    }
    match all["content"].as_array().map(Vec::as_slice) {
        Some([Value::Object(only)]) if let Some(Value::String(text)) = only.get("text") => {
            serde_json::from_str(text).map_or_else(|_| Payload::Text(text.clone()), Payload::Json)
        }
        _ => Payload::ToolResult(all),
    }
}

fn as_json(payload: Payload) -> Option<Value> {
    match unwrapped(payload) {
        Payload::Json(json) => Some(json),
        Payload::Text(text) => serde_json::from_str(&text).ok(),
        Payload::File { .. } | Payload::ToolResult(_) => None,
    }
}

fn blocks(payload: Payload) -> Result<CallToolResult, String> {
    let (block, structured) = match payload {
        Payload::Text(text) | Payload::Json(Value::String(text)) => (ContentBlock::text(text), None),
        Payload::Json(json) => {
            let text = ContentBlock::text(serde_json::to_string(&json).map_err(|error| error.to_string())?);
            match json {
                Value::Array(_) => {
                    let mut wrapper = json!({});
                    wrapper["items"] = json;
                    (text, Some(wrapper))
                }
                _ => (text, Some(json).filter(Value::is_object)),
            }
        }
        Payload::File { mime, base64, .. } if mime.starts_with("image/") => (ContentBlock::image(base64, mime), None),
        Payload::File { mime, base64, .. } if mime.starts_with("audio/") => (ContentBlock::audio(base64, mime), None),
        Payload::File { mime, name, base64 } => {
            const IN_NAME: &percent_encoding::AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');
            let uri = format!("hookgate://result/{}", utf8_percent_encode(name.as_deref().unwrap_or("file"), IN_NAME));
            (ContentBlock::resource(ResourceContents::blob(base64, uri).with_mime_type(mime)), None)
        }
        Payload::ToolResult(all) => {
            let theirs: CallToolResult = serde_json::from_value(all).map_err(|error| error.to_string())?;
            let mut result = CallToolResult::success(theirs.content).with_meta(theirs.meta);
            result.structured_content = theirs.structured_content;
            // Only Hookgate speaks of the call.
            result.meta.iter_mut().for_each(|meta| meta.0.retain(|name, _| !name.starts_with("hookgate/")));
            return Ok(result);
        }
    };
    let mut result = CallToolResult::success(vec![block]);
    result.structured_content = structured;
    Ok(result)
}
