//! MCP's URLs. Streamable HTTP has no sessions here, so any replica can answer any request.

use std::sync::Arc;

use axum::{
    Json, Router,
    body::Body,
    extract::{Request, State},
    http::{
        HeaderValue, Method, StatusCode,
        header::{ACCEPT, ALLOW},
        request::Parts,
    },
    response::{IntoResponse, Response},
    routing::{any, get, post},
};
use http_body_util::Full;
use rmcp::{
    model::{ClientJsonRpcMessage, ProtocolVersion},
    transport::streamable_http_server::{
        StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
    },
};

use super::{
    changes::Changes,
    cors, events,
    handler::{Handler, Via, Visit},
    sse::SseSessions,
    streams::Streams,
};
use crate::{
    call::Calls,
    domain::Caller,
    server::{
        Problem,
        auth::{Auth, Refusal},
        body,
        guard::Guard,
    },
};

/// Each takes both transports, since clients try one and then the other on the URL that they were given.
const PATHS: [&str; 7] =
    ["/mcp", "/mcp/", "/mcp/{endpoint}", "/mcp/{endpoint}/", "/sse", "/mcp/sse", "/mcp/{endpoint}/sse"];

struct Transport {
    calls: Arc<Calls>,
    guard: Guard,
    auth: Arc<Auth>,
    streams: Arc<Streams>,
    sse: Arc<SseSessions>,
    service: StreamableHttpService<Handler, NeverSessionManager>,
}

pub fn routes(calls: Arc<Calls>) -> Router {
    let config = (StreamableHttpServerConfig::default().with_legacy_session_mode(false).with_json_response(true))
        .with_max_request_body_bytes(calls.settings.max_request_size)
        .disable_allowed_hosts()
        .disable_allowed_origins();
    let auth = Arc::new(Auth::new(calls.clone()));
    let transport = Transport {
        calls: calls.clone(),
        guard: Guard::new(&calls.settings),
        streams: Arc::new(Streams::new(calls.clone(), auth.clone())),
        auth,
        sse: Arc::new(SseSessions::new(calls.clone())),
        service: StreamableHttpService::new(|| Ok(VISITED.with(Handler::clone)), Arc::default(), config),
    };
    let mut router = Router::new()
        .route("/mcp/messages", post(sse_message))
        .route("/mcp/{endpoint}/messages", post(sse_message))
        .route(Auth::METADATA_PATH, get(metadata));
    for path in PATHS {
        router = router.route(path, any(handle)).route(&format!("{}{path}", Auth::METADATA_PATH), get(metadata));
    }
    cors::allow(router.with_state(Arc::new(transport)), &calls.settings.allowed_origins)
}

tokio::task_local! {
    /// rmcp asks for a handler without showing the request, though what `initialize` answers depends on it.
    static VISITED: Handler;
}

async fn handle(State(transport): State<Arc<Transport>>, request: Request) -> Result<Response, Response> {
    let (mut head, body) = request.into_parts();
    let calls = &transport.calls;
    let caller = transport.admit(&head).await?;
    if head.method == Method::GET {
        return Ok(transport.open_stream(caller, &head).into_response());
    }
    let body = body::read(body, calls.settings.max_request_size).await.map_err(IntoResponse::into_response)?;

    let visit = Visit::new(caller, Via::Http(transport.streams.clone())).with_headers(&head.headers);
    let handler = Handler::new(calls.clone(), visit);
    // rmcp wants both types named, which plain HTTP clients do not do.
    head.headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
    let answer = transport.service.handle(Request::from_parts(head, Full::new(body)));
    let answer = VISITED.scope(handler.clone(), answer).await;
    transport.check_scopes(&handler)?;
    Ok(answer.map(Body::new))
}

async fn sse_message(State(transport): State<Arc<Transport>>, request: Request) -> Result<StatusCode, Response> {
    let (head, body) = request.into_parts();
    let calls = &transport.calls;
    let caller = transport.admit(&head).await?;
    let mailbox = transport.sse.mailbox(&caller, &head).map_err(IntoResponse::into_response)?;
    let body = body::read(body, calls.settings.max_request_size).await.map_err(IntoResponse::into_response)?;
    let message: ClientJsonRpcMessage = serde_json::from_slice(&body).map_err(|error| {
        let message = format!("The body must be one JSON-RPC message: {:.200}.", error.to_string());
        Problem::new(StatusCode::BAD_REQUEST, message).into_response()
    })?;

    let handler = Handler::new(calls.clone(), Visit::new(caller, mailbox.via()).with_headers(&head.headers));
    // The status goes out before the call is handled.
    handler.look_ahead(&message);
    transport.check_scopes(&handler)?;
    mailbox.deliver(message, handler).await.map_err(IntoResponse::into_response)?;
    Ok(StatusCode::ACCEPTED)
}

async fn metadata(State(transport): State<Arc<Transport>>, head: Parts) -> Result<Response, Problem> {
    transport.guard.check(&head.headers)?;
    let metadata = transport.auth.metadata(endpoint(&head.uri.path()[Auth::METADATA_PATH.len()..]));
    let none = || Problem::new(StatusCode::NOT_FOUND, "There is no sign-in by OAuth here.");
    Ok(Json(metadata.ok_or_else(none)?).into_response())
}

fn endpoint(path: &str) -> Option<&str> {
    path.split('/').nth(2).filter(|name| !["", "sse", "messages"].contains(name))
}

impl Transport {
    async fn admit(&self, head: &Parts) -> Result<Arc<Caller>, Response> {
        self.guard.check(&head.headers).map_err(IntoResponse::into_response)?;
        let endpoint = endpoint(head.uri.path());
        let pass = self.auth.authenticate(&head.headers, endpoint).await;
        pass.map(|pass| pass.caller).map_err(|refusal| self.auth.refuse(refusal, endpoint))
    }

    fn check_scopes(&self, handler: &Handler) -> Result<(), Response> {
        let Visit { caller, wanted_scopes, .. } = handler.visit();
        let refuse = |scopes| self.auth.refuse(Refusal::LacksScope(scopes), caller.endpoint.as_deref());
        wanted_scopes.get().cloned().map(refuse).map_or(Ok(()), Err)
    }

    /// Only a client that has been through `initialize` names a revision, so one that names none wants the old transport.
    fn open_stream(&self, caller: Arc<Caller>, head: &Parts) -> Result<Response, Problem> {
        let Parts { headers, uri, .. } = head;
        let is_events = |accept: &HeaderValue| accept.to_str().is_ok_and(|it| it.contains("text/event-stream"));
        let wants_stream = uri.path().ends_with("/sse") || headers.get_all(ACCEPT).iter().any(is_events);
        let revision = headers.get("mcp-protocol-version").map(|it| it.to_str().unwrap_or_default());
        if !wants_stream || revision.is_some_and(|revision| revision >= ProtocolVersion::V_2026_07_28.as_str()) {
            let problem = Problem::new(StatusCode::METHOD_NOT_ALLOWED, "This is an MCP server. POST a request to it.");
            return Ok(([(ALLOW, "POST")], problem).into_response());
        }
        let lease = self.streams.lease(caller.clone(), headers.clone())?;
        Ok(match revision {
            Some(revision) => {
                events::list_changes(Changes::from_now(self.calls.clone(), caller), lease, revision, headers)
            }
            None => self.sse.open(caller, lease, uri.path()),
        })
    }
}
