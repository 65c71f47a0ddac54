//! Streamable HTTP, with no sessions, so that any replica can answer any request.

use std::sync::Arc;

use axum::{
    Router,
    body::Body,
    extract::{Request, State},
    http::header::ACCEPT,
    response::{IntoResponse, Response},
    routing::any,
};
use http_body_util::Full;
use rmcp::transport::streamable_http_server::{
    StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
};

use super::handler::{Handler, Visit};
use crate::{
    call::Calls,
    server::{auth::authenticate, body, guard::Guard},
};

const IDEMPOTENCY_KEY: &str = "idempotency-key";
const TRACEPARENT: &str = "traceparent";

struct Transport {
    calls: Arc<Calls>,
    guard: Guard,
    service: StreamableHttpService<Handler, NeverSessionManager>,
}

pub fn routes(calls: Arc<Calls>) -> Router {
    let config = (StreamableHttpServerConfig::default().with_legacy_session_mode(false).with_json_response(true))
        .with_max_request_body_bytes(calls.settings.max_request_size)
        .disable_allowed_hosts()
        .disable_allowed_origins();
    let service = StreamableHttpService::new(|| Ok(VISITED.with(Handler::clone)), Arc::default(), config);
    let transport = Arc::new(Transport { guard: Guard::new(&calls.settings), calls, service });
    let paths = ["/mcp", "/mcp/", "/mcp/{endpoint}", "/mcp/{endpoint}/"];
    paths.into_iter().fold(Router::new(), |router, path| router.route(path, any(handle))).with_state(transport)
}

tokio::task_local! {
    /// rmcp asks for a handler without showing the request, though what `initialize` answers depends on it.
    static VISITED: Handler;
}

async fn handle(State(transport): State<Arc<Transport>>, request: Request) -> Result<Response, Response> {
    let (mut head, body) = request.into_parts();
    let calls = &transport.calls;
    transport.guard.check(&head.headers).map_err(IntoResponse::into_response)?;
    let endpoint = head.uri.path().split('/').nth(2).filter(|name| !name.is_empty()).map(String::from);
    let caller = authenticate(&calls.live().catalog, &head.headers, endpoint).map_err(IntoResponse::into_response)?;
    let body = body::read(body, calls.settings.max_request_size).await.map_err(IntoResponse::into_response)?;

    let header = |name| head.headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned());
    let visit =
        Visit { caller: Arc::new(caller), idempotency_key: header(IDEMPOTENCY_KEY), traceparent: header(TRACEPARENT) };
    // rmcp wants both types named, which plain HTTP clients do not do.
    head.headers.insert(ACCEPT, axum::http::HeaderValue::from_static("application/json, text/event-stream"));
    let answer = transport.service.handle(Request::from_parts(head, Full::new(body)));
    Ok(VISITED.scope(Handler::new(calls.clone(), visit), answer).await.map(Body::new))
}
