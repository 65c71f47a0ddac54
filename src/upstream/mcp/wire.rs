//! One JSON-RPC request and its reply, which comes as JSON or in a stream of events.

use std::time::Duration;

use bytes::Bytes;
use futures::StreamExt;
use http::{
    HeaderMap, HeaderValue, Method, Request, Response, StatusCode,
    header::{ACCEPT, CONTENT_TYPE},
};
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use rmcp::model::ErrorCode;
use serde_json::{Value, json};
use sse_stream::SseStream;

use super::headers::SESSION_ID;
use crate::{
    domain::Upstream,
    upstream::http::{Broken, collect, headers_for, open},
};

const EVENT_STREAM: &str = "text/event-stream";

/// Unless the server names another pause.
const RESUME_AFTER: Duration = Duration::from_secs(1);
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

pub struct Reply {
    pub result: Value,
    /// The text that `result` was parsed from.
    pub source: Bytes,
    pub session_id: Option<HeaderValue>,
}

pub enum Failure {
    Broken(Broken),
    /// The server's error for this very request, with the HTTP status that it came under.
    Error {
        status: StatusCode,
        code: ErrorCode,
        message: String,
    },
    /// An HTTP answer with no reply to the request in it.
    Other(Box<Response<Bytes>>),
}

impl From<Broken> for Failure {
    fn from(broken: Broken) -> Self {
        Self::Broken(broken)
    }
}

/// Where a stream that ended early can be taken up again.
struct Bookmark {
    event_id: Option<HeaderValue>,
    pause: Duration,
}

/// Sends `request` once.
pub async fn ask(upstream: &Upstream, mut headers: HeaderMap, request: &Value) -> Result<Reply, Failure> {
    let response = send(upstream, Method::POST, &headers, Some(request)).await?;
    let session_id = response.headers().get(SESSION_ID).cloned();
    let reply = if is_stream(&response) {
        headers.extend(session_id.clone().map(|id| (SESSION_ID, id)));
        follow(upstream, response, &headers, &request["id"]).await
    } else {
        let response = collect(response).await?;
        let message = serde_json::from_slice(response.body()).unwrap_or_default();
        reply_in(message, &request["id"], response.status(), response.body().clone())
            .unwrap_or_else(|| Err(Failure::Other(Box::new(response))))
    };
    reply.map(|reply| Reply { session_id, ..reply })
}

/// Sends what has no reply.
pub async fn tell(
    upstream: &Upstream,
    method: Method,
    headers: &HeaderMap,
    message: Option<&Value>,
) -> Result<(), Failure> {
    match send(upstream, method, headers, message).await? {
        response if response.status().is_success() => Ok(()),
        response => Err(Failure::Other(Box::new(collect(response).await?))),
    }
}

/// The request has arrived by now, so no failure here may read as a refusal of it.
async fn follow(
    upstream: &Upstream,
    mut response: Response<Limited<Incoming>>,
    headers: &HeaderMap,
    id: &Value,
) -> Result<Reply, Failure> {
    let mut bookmark = Bookmark { event_id: None, pause: RESUME_AFTER };
    loop {
        let broken = match read_events(upstream, response, headers, id, &mut bookmark).await {
            Ok(reply) => return reply,
            Err(Broken::TooLarge) => return Err(Broken::TooLarge.into()),
            Err(broken) => broken,
        };
        // A server with sessions may end a stream at any time, and keep the rest for a GET, which runs nothing.
        let Some(event_id) = bookmark.event_id.clone().filter(|_| headers.contains_key(SESSION_ID)) else {
            return Err(broken.into());
        };
        tokio::time::sleep(bookmark.pause.clamp(SHORTEST_PAUSE, LONGEST_PAUSE)).await;
        let mut resuming = headers.clone();
        resuming.insert("last-event-id", event_id);
        response = send(upstream, Method::GET, &resuming, None).await.ok().filter(is_stream).ok_or(broken)?;
    }
}

async fn read_events(
    upstream: &Upstream,
    response: Response<Limited<Incoming>>,
    headers: &HeaderMap,
    id: &Value,
    bookmark: &mut Bookmark,
) -> Result<Result<Reply, Failure>, Broken> {
    // Boxed, as the compiler cannot otherwise tell that the future is `Send`.
    let body = response.into_body().map_err(std::io::Error::other).boxed();
    let mut events = SseStream::new(body);
    while let Some(event) = events.next().await {
        let event = event.map_err(|error| Broken::after_sending(&error))?;
        bookmark.event_id = event.id.and_then(|id| id.try_into().ok()).or(bookmark.event_id.take());
        bookmark.pause = event.retry.map_or(bookmark.pause, Duration::from_millis);
        let data = Bytes::from(event.data.unwrap_or_default());
        let message: Value = serde_json::from_slice(&data).unwrap_or_default();
        if let Some(answer) = answer_to(&message) {
            tell(upstream, Method::POST, headers, Some(&answer)).await.ok();
        } else if let Some(reply) = reply_in(message, id, StatusCode::OK, data) {
            return Ok(reply);
        }
    }
    Err(Broken::AfterSending("the stream ended without a reply that could be read".into()))
}

async fn send(
    upstream: &Upstream,
    method: Method,
    headers: &HeaderMap,
    message: Option<&Value>,
) -> Result<Response<Limited<Incoming>>, Broken> {
    let body = Full::from(message.map(Value::to_string).unwrap_or_default());
    let request = Request::builder().method(method).uri(&upstream.url).body(body);
    let mut request = request.map_err(|error| Broken::BeforeSending(error.to_string()))?;
    let all = request.headers_mut();
    *all = headers_for(upstream);
    all.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
    all.extend(message.map(|_| (CONTENT_TYPE, HeaderValue::from_static("application/json"))));
    all.extend(headers.clone());
    open(request).await
}

fn is_stream(response: &Response<Limited<Incoming>>) -> bool {
    let content_type = response.headers().get(CONTENT_TYPE);
    response.status().is_success() && content_type.is_some_and(|it| it.as_bytes().starts_with(EVENT_STREAM.as_bytes()))
}

fn reply_in(mut message: Value, id: &Value, status: StatusCode, source: Bytes) -> Option<Result<Reply, Failure>> {
    if message["id"] != *id {
        return None;
    }
    if let Some(code) = message["error"]["code"].as_i64().and_then(|code| code.try_into().ok()) {
        let message = message["error"]["message"].as_str().unwrap_or_default().to_owned();
        return Some(Err(Failure::Error { status, code: ErrorCode(code), message }));
    }
    Some(Ok(Reply { result: message.get_mut("result")?.take(), source, session_id: None }))
}

/// A server that asks something waits for the answer. Hookgate offers no sampling, roots or elicitation.
fn answer_to(message: &Value) -> Option<Value> {
    let id = message.get("id")?;
    Some(match message["method"].as_str()? {
        "ping" => json!({ "jsonrpc": "2.0", "id": id, "result": {} }),
        _ => {
            let error = json!({ "code": ErrorCode::METHOD_NOT_FOUND, "message": "Hookgate only calls tools." });
            json!({ "jsonrpc": "2.0", "id": id, "error": error })
        }
    })
}
