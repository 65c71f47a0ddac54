//! n8n's streaming answer: one JSON object a line, under status 200 whatever becomes of the workflow.

use serde::Deserialize;
use serde_json::Value;

use super::{Redactor, answer::NODE_FAILED, payload::shortened};
use crate::domain::{Code, Outcome, Payload, json::as_text};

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
    if !body.starts_with(br#"{"type":""#) {
        return None;
    }
    let chunks: Vec<Chunk> = serde_json::Deserializer::from_slice(body).into_iter().collect::<Result<_, _>>().ok()?;
    // Joined before it is cleared, since a secret may span two chunks.
    let text_of = |kind: Kind| {
        let pieces = chunks.iter().filter(|chunk| chunk.r#type == kind).filter_map(|chunk| chunk.content.as_ref());
        redactor.text(&pieces.map(as_text).collect::<String>())
    };
    Some(if chunks.iter().any(|chunk| chunk.r#type == Kind::Error) {
        let message = match text_of(Kind::Error) {
            cause if cause.is_empty() => NODE_FAILED.to_owned(),
            cause => format!("The workflow failed: {}", shortened(&cause)),
        };
        Outcome::workflow_failed(message, None)
    } else if chunks.last()?.r#type == Kind::End {
        Outcome::Succeeded(Payload::Text(text_of(Kind::Item)))
    } else {
        Outcome::Unconfirmed(Code::BadResult.because("The workflow's streamed answer stopped before its end."))
    })
}
