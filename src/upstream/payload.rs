//! Turns a body, from an answer or a callback, into a payload that holds no secret.

use base64::{Engine, engine::general_purpose::STANDARD};
use bytes::Bytes;
use encoding_rs::{Encoding, UTF_8};
use http::{
    HeaderMap, Response,
    header::{CONTENT_DISPOSITION, CONTENT_TYPE},
};
use mime::Mime;
use rmcp::model::CallToolResult;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;

use super::{Redactor, echo};
use crate::domain::{
    Code, Object, Outcome, Payload,
    json::{MAX_DEPTH, nests_deeper_than},
    text::excerpt,
};

pub const MAX_RESULT_SIZE: usize = 32 << 20;

const TOOL_RESULT: &str = "application/vnd.hookgate.result+json";

/// How the `status` begins that n8n's Workflow Tool gives in place of a result.
const PAUSED: &str = "Sub-workflow is paused (waiting for a human response";

pub struct Body<'a> {
    pub headers: &'a HeaderMap,
    pub bytes: &'a [u8],
    pub redactor: &'a Redactor,
}

impl<'a> Body<'a> {
    pub fn of(response: &'a Response<Bytes>, redactor: &'a Redactor) -> Self {
        Self { headers: response.headers(), bytes: response.body(), redactor }
    }

    pub fn payload(&self) -> Payload {
        let mime = self.header(CONTENT_TYPE).and_then(|text| text.parse().ok()).unwrap_or(mime::TEXT_PLAIN);
        let is = |format| mime.subtype() == format || mime.suffix() == Some(format);
        match self.in_buffer() {
            // Under a JSON type it may be a workflow's own item, unless it holds a JSON file.
            Some(bytes) if !is(mime::JSON) || serde_json::from_slice::<IgnoredAny>(&bytes).is_ok() => {
                return Body { bytes: &bytes, ..*self }.payload();
            }
            _ => {}
        }
        let is_text = mime.type_() == mime::TEXT || is(mime::JSON) || (is(mime::XML) && mime.type_() != mime::IMAGE);
        if !is_text {
            return self.file(&mime);
        }
        let charset = mime.get_param(mime::CHARSET).and_then(|name| Encoding::for_label(name.as_str().as_bytes()));
        let (text, _, is_malformed) = charset.unwrap_or(UTF_8).decode(self.bytes);
        if is_malformed {
            return self.file(&mime);
        }
        let json = is(mime::JSON).then(|| serde_json::from_str::<Value>(&text).ok()).flatten();
        let Some(mut json) = json.filter(|json| !nests_deeper_than(json, MAX_DEPTH)) else {
            return Payload::Text(self.redactor.text(&text));
        };
        self.redactor.json(&mut json, text.as_bytes());
        if mime.essence_str() == TOOL_RESULT { Payload::ToolResult(json) } else { Payload::Json(json) }
    }

    /// The body as an error's text: its `message` if that is all it says.
    pub fn message(&self) -> String {
        let text = match self.payload() {
            Payload::Json(Value::Object(mut object)) | Payload::ToolResult(Value::Object(mut object)) => {
                object.retain(|key, value| !(key == "stacktrace" || key == "stack" || key == "code" && *value == 0));
                let mut rest = Value::Object(object);
                echo::strip(&mut rest, &Object::new());
                match (rest.as_object().map(Object::len), rest["message"].as_str()) {
                    (Some(1), Some(message)) => message.to_owned(),
                    _ => rest.to_string(),
                }
            }
            Payload::Json(mut other) | Payload::ToolResult(mut other) => {
                echo::strip(&mut other, &Object::new());
                other.to_string()
            }
            Payload::Text(text) => text,
            Payload::File { mime, .. } => format!("(a file of type {mime})"),
        };
        excerpt(text.trim())
    }

    /// n8n sends a file that it holds in memory as Node writes a Buffer in JSON, under the file's own type.
    fn in_buffer(&self) -> Option<Vec<u8>> {
        serde_json::from_slice(self.bytes.strip_prefix(br#"{"type":"Buffer","data":"#)?.strip_suffix(b"}")?).ok()
    }

    fn file(&self, mime: &Mime) -> Payload {
        // A disposition has the syntax of a media type's parameters.
        let disposition = self.header(CONTENT_DISPOSITION).and_then(|text| format!("x/{text}").parse::<Mime>().ok());
        let name = disposition.as_ref().and_then(|disposition| disposition.get_param("filename"));
        Payload::File {
            mime: self.redactor.text(mime.essence_str()),
            name: name.map(|name| self.redactor.text(name.as_str())),
            base64: STANDARD.encode(self.redactor.bytes(self.bytes)),
        }
    }

    fn header(&self, name: http::HeaderName) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// What a workflow's own word of success comes to.
    pub fn outcome(&self, arguments: &Object) -> Outcome {
        outcome_of(self.payload(), arguments)
    }
}

pub fn outcome_of(mut payload: Payload, arguments: &Object) -> Outcome {
    if says_paused(&payload) {
        return Outcome::Unconfirmed(
            Code::BadResult.because("The tool's workflow has paused, and will go on without reporting a result."),
        );
    }
    match &mut payload {
        Payload::Json(json) => {
            if echo::strip(json, arguments) {
                return Outcome::Unconfirmed(Code::BadResult.because(
                    "The workflow answered with the request itself instead of a result. It has paused, or its last \
                     node passes the trigger's item on.",
                ));
            }
        }
        Payload::ToolResult(json) => match CallToolResult::deserialize(&*json) {
            Ok(result) if result.is_error == Some(true) => {
                let texts: Vec<_> = result.content.iter().filter_map(|block| Some(&*block.as_text()?.text)).collect();
                return Outcome::workflow_failed(format!("The tool failed: {}", excerpt(&texts.join("\n"))), None);
            }
            Ok(_) => {}
            Err(error) => {
                let message = format!("The answer claims to be an MCP tool result and is none: {error}.");
                return Outcome::Unconfirmed(Code::BadResult.because(excerpt(&message)));
            }
        },
        Payload::Text(_) | Payload::File { .. } => {}
    }
    Outcome::Succeeded(payload)
}

fn says_paused(payload: &Payload) -> bool {
    let is_notice =
        |json: &Value| json.get(0).unwrap_or(json)["status"].as_str().is_some_and(|it| it.starts_with(PAUSED));
    match payload {
        Payload::Json(json) => is_notice(json),
        Payload::ToolResult(result) => result["content"][0]["text"]
            .as_str()
            .is_some_and(|text| text.contains(PAUSED) && serde_json::from_str(text).is_ok_and(|json| is_notice(&json))),
        Payload::Text(_) | Payload::File { .. } => false,
    }
}
