//! The request that n8n gets. Nothing of the client's own request is in it but the arguments and the trace.

use bytes::Bytes;
use http::{
    HeaderName, HeaderValue, Request,
    header::{AUTHORIZATION, CONTENT_TYPE},
};
use http_body_util::Full;

use super::{Sending, http::headers_for, route, signing};
use crate::domain::{Code, Fault, Object, Route, Target};

pub const TOOL: HeaderName = HeaderName::from_static("x-hookgate-tool");
pub const CALLER: HeaderName = HeaderName::from_static("x-hookgate-caller");
const CALLBACK: HeaderName = HeaderName::from_static("x-hookgate-callback");
pub const TRACEPARENT: HeaderName = HeaderName::from_static("traceparent");
pub const IDEMPOTENCY_KEY: HeaderName = HeaderName::from_static("idempotency-key");
pub const API_KEY: HeaderName = HeaderName::from_static("x-n8n-api-key");

/// The request, and its path below the webhook prefix or the API's root.
pub fn build(sending: &Sending, route: &Route) -> Result<(Request<Full<Bytes>>, String), Fault> {
    let upstream = sending.upstream;
    let path = route::path_and_query(route, sending.arguments)?;
    let body = body(sending, route).map_err(|error| Code::InvalidArguments.because(error.to_string()))?;

    let mut request = Request::builder().method(&route.method);
    if let Some(headers) = request.headers_mut() {
        *headers = headers_for(upstream);
        if route.has_body() {
            headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        }
    }
    request = request.header(TRACEPARENT, sending.traceparent);
    if let Target::Api(_) = sending.target {
        request = request.uri(format!("{}/api/v1/{path}", upstream.url));
        if let Some(key) = &upstream.api_key {
            request = request.header(API_KEY, key.expose());
        }
    } else {
        let test = if sending.test { "-test" } else { "" };
        request = request.uri(format!("{}/{}{test}/{path}", upstream.url, upstream.webhook_prefix));
        request = request.header(TOOL, sending.tool).header(CALLER, sending.caller);
        if let Some((id, callback)) = sending.record {
            request = request.header(IDEMPOTENCY_KEY, id).header(CALLBACK, callback);
        }
        if let Some(secret) = &upstream.signing_secret {
            let token = signing::sign(secret, sending, &route.method, &path, &body).map_err(unbuildable)?;
            request = request.header(AUTHORIZATION, format!("Bearer {token}"));
        }
    }
    Ok((request.body(Full::new(body.into())).map_err(unbuildable)?, path))
}

fn body(sending: &Sending, route: &Route) -> serde_json::Result<Vec<u8>> {
    match sending.target {
        _ if !route.has_body() => Ok(Vec::new()),
        // n8n's API refuses a field that it does not know.
        Target::Api(_) => {
            let rest = sending.arguments.iter().filter(|(name, _)| !route::is_in_path(route, name));
            serde_json::to_vec(&rest.map(|(name, value)| (name.clone(), value.clone())).collect::<Object>())
        }
        _ => serde_json::to_vec(sending.arguments),
    }
}

fn unbuildable(error: impl std::fmt::Display) -> Fault {
    Code::Misconfigured.because(format!("The request could not be built from the upstream's settings: {error}."))
}
