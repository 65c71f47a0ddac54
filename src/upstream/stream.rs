//! n8n's streaming answer: one JSON object a line, under status 200 whatever becomes of the workflow.

use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;

use super::{Redactor, answer::NODE_FAILED};
use crate::domain::{Code, Outcome, Payload, json::as_text, text::excerpt};

/// n8n writes this every 30 seconds, also before the first chunk.
const KEEPALIVE: &[u8] = b"{\"type\":\"keepalive\"}\n";

#[derive(Deserialize)]
struct Chunk {
    r#type: Kind,
    content: Option<Value>,
    /// Required, so that a result which merely has a `type` is not taken for a stream.
    #[serde(rename = "metadata")]
    _metadata: Metadata,
}

#[derive(Deserialize)]
struct Metadata {
    #[serde(rename = "nodeName")]
    _node_name: String,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Begin,
    Item,
    End,
    Error,
}

/// None if the body is no stream.
pub fn read(body: &[u8], redactor: &Redactor) -> Option<Outcome> {
    let lines = body.split_inclusive(|byte| *byte == b'\n');
    let chunk = |line| serde_json::from_slice::<Chunk>(line).ok();
    if !body.starts_with(br#"{"type":""#)
        || (!body.starts_with(KEEPALIVE) && lines.clone().next().and_then(chunk).is_none())
    {
        return None;
    }
    let is_whole = serde_json::Deserializer::from_slice(body).into_iter::<IgnoredAny>().all(|line| line.is_ok());
    // Lines of any other kind say nothing of the outcome.
    let chunks: Vec<Chunk> = lines.filter_map(chunk).collect();
    Some(match chunks.last() {
        // A node that is set to go on after an error reports it too, so only one that nothing follows is a failure.
        Some(Chunk { r#type: Kind::Error, content, .. }) => {
            let message = match redactor.text(&content.as_ref().map(as_text).unwrap_or_default()) {
                cause if cause.is_empty() => NODE_FAILED.to_owned(),
                cause => format!("The workflow failed: {}", excerpt(&cause)),
            };
            Outcome::workflow_failed(message, None)
        }
        Some(Chunk { r#type: Kind::End, .. }) if is_whole => {
            // Joined before it is cleared, since a secret may span two chunks.
            let items = chunks.iter().filter(|chunk| chunk.r#type == Kind::Item);
            let text: String = items.filter_map(|chunk| chunk.content.as_ref()).map(as_text).collect();
            Outcome::Succeeded(Payload::Text(redactor.text(&text)))
        }
        _ => Outcome::Unconfirmed(Code::BadResult.because("The workflow's streamed answer stopped before its end.")),
    })
}
