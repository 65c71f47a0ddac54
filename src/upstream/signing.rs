//! The token that tells n8n a request is Hookgate's, and meant for this path with this body.

use http::Method;
use jsonwebtoken::{EncodingKey, Header, errors::Result, get_current_timestamp};
use serde::Serialize;

use super::Sending;
use crate::domain::{ResultMode, Secret, digest::sha256};

/// Short, as n8n saves the token with the execution; not shorter, as n8n allows for no clock skew.
const LIFETIME_SECONDS: u64 = 120;

/// How the claims of every token begin once encoded, which lets the redactor know one without having seen it.
pub const ENCODED_CLAIMS_START: &str = "eyJpc3MiOiJob29rZ2F0ZSIs";

#[derive(Serialize)]
struct Claims<'a> {
    /// Must stay first, for `ENCODED_CLAIMS_START`.
    iss: &'a str,
    iat: u64,
    exp: u64,
    tool: &'a str,
    caller: &'a str,
    method: &'a str,
    path: &'a str,
    body_sha256: String,
    result: ResultMode,
    traceparent: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    call_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    callback: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    attached_tool: Option<&'a str>,
}

pub fn sign(secret: &Secret, sending: &Sending, method: &Method, path: &str, body: &[u8]) -> Result<String> {
    let now = get_current_timestamp();
    let (call_id, callback) = sending.record.unzip();
    let claims = Claims {
        iss: "hookgate",
        iat: now,
        exp: now + LIFETIME_SECONDS,
        tool: sending.tool,
        caller: sending.caller,
        method: method.as_str(),
        path,
        body_sha256: hex::encode(sha256(body)),
        result: sending.result,
        traceparent: sending.traceparent,
        call_id,
        callback,
        attached_tool: sending.target.attached_tool(),
    };
    jsonwebtoken::encode(&Header::default(), &claims, &EncodingKey::from_secret(secret.expose().as_bytes())?)
}
