//! What is agreed with a server before a call: the protocol's revision, and for the older ones a session.

use std::{
    collections::{HashMap, HashSet},
    sync::atomic::{AtomicU64, Ordering},
};

use http::{HeaderMap, HeaderValue, Method};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    headers::{self, PROTOCOL_VERSION, SESSION_ID},
    wire::{self, Failure, Reply},
};
use crate::{
    domain::{Upstream, text::excerpt},
    upstream::{Body, Redactor, Trouble, n8n::preflight},
};

const MODERN: &str = "2026-07-28";
const LEGACY: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];

/// A tool as its server lists it.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RemoteTool {
    pub name: String,
    pub title: Option<String>,
    pub description: Option<String>,
    #[serde(default)]
    pub input_schema: Value,
    pub output_schema: Option<Value>,
    #[serde(default)]
    pub annotations: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    tools: Vec<RemoteTool>,
    next_cursor: Option<String>,
}

#[derive(Default)]
pub struct Session {
    is_modern: bool,
    /// The revision, and the session's id if there is one.
    headers: HeaderMap,
    /// By tool, to tell which arguments a modern server wants as headers too.
    schemas: HashMap<String, Value>,
    last_id: AtomicU64,
}

impl Session {
    /// Ready for calls.
    pub async fn open(upstream: &Upstream, redactor: &Redactor) -> Result<Self, Trouble> {
        let mut session = Self::greet(upstream, redactor).await?;
        if session.is_modern {
            let tools = session.tools(upstream, redactor).await?;
            session.schemas = tools.into_iter().map(|tool| (tool.name, tool.input_schema)).collect();
        }
        Ok(session)
    }

    /// Tries the modern protocol first. Older servers turn that down in too many ways to tell them from others.
    pub async fn greet(upstream: &Upstream, redactor: &Redactor) -> Result<Self, Trouble> {
        refuse_webhook(upstream).await?;
        let mut modern = Self { is_modern: true, ..Self::default() };
        modern.headers.insert(PROTOCOL_VERSION, HeaderValue::from_static(MODERN));
        let offers_modern = |result: &Value| {
            result["supportedVersions"].as_array().is_some_and(|versions| versions.contains(&MODERN.into()))
        };
        match modern.request(upstream, "server/discover", json!({}), HeaderMap::new()).await {
            Ok(reply) if offers_modern(&reply.result) => Ok(modern),
            Err(Failure::Broken(broken)) => Err(broken.into()),
            _ => Self::initialize(upstream, redactor).await,
        }
    }

    async fn initialize(upstream: &Upstream, redactor: &Redactor) -> Result<Self, Trouble> {
        let trouble = |failure| trouble(failure, upstream, redactor);
        let mut session = Self::default();
        let params = json!({ "protocolVersion": LEGACY[0], "capabilities": {}, "clientInfo": about() });
        let reply = session.request(upstream, "initialize", params, HeaderMap::new()).await.map_err(trouble)?;
        let Some(version) = LEGACY.into_iter().find(|version| reply.result["protocolVersion"] == *version) else {
            let (oldest, newest) = (LEGACY[LEGACY.len() - 1], MODERN);
            return Err(Trouble::WrongServer(format!("It speaks no revision of MCP from {oldest} to {newest}.")));
        };
        session.headers.insert(PROTOCOL_VERSION, HeaderValue::from_static(version));
        session.headers.extend(reply.session_id.map(|id| (SESSION_ID, id)));
        let ready = json!({ "jsonrpc": "2.0", "method": "notifications/initialized" });
        wire::tell(upstream, Method::POST, &session.headers, Some(&ready)).await.map_err(trouble)?;
        Ok(session)
    }

    pub async fn request(
        &self,
        upstream: &Upstream,
        method: &str,
        mut params: Value,
        mut headers: HeaderMap,
    ) -> Result<Reply, Failure> {
        headers.extend(self.headers.clone());
        if self.is_modern {
            let schema = params["name"].as_str().and_then(|tool| self.schemas.get(tool));
            headers::mirror(&mut headers, method, &params, schema);
            params["_meta"] = json!({
                "io.modelcontextprotocol/protocolVersion": MODERN,
                "io.modelcontextprotocol/clientInfo": about(),
                "io.modelcontextprotocol/clientCapabilities": {},
            });
        }
        // From 1, as n8n takes an id of 0 for none.
        let id = self.last_id.fetch_add(1, Ordering::Relaxed) + 1;
        let mut request = json!({ "jsonrpc": "2.0", "id": id, "method": method });
        request["params"] = params;
        wire::ask(upstream, headers, &request).await
    }

    pub async fn tools(&self, upstream: &Upstream, redactor: &Redactor) -> Result<Vec<RemoteTool>, Trouble> {
        let (mut tools, mut cursors, mut params) = (Vec::new(), HashSet::new(), json!({}));
        loop {
            let reply = self.request(upstream, "tools/list", params, HeaderMap::new()).await;
            let Reply { mut result, source, .. } = reply.map_err(|failure| trouble(failure, upstream, redactor))?;
            if let Some(listed) = result.get_mut("tools") {
                redactor.json(listed, &source);
            }
            let unreadable = |error| Trouble::WrongServer(excerpt(&format!("Its tools cannot be read: {error}.")));
            let page: Page = serde_json::from_value(result).map_err(unreadable)?;
            tools.extend(page.tools);
            params = match page.next_cursor.filter(|cursor| !cursor.is_empty()) {
                Some(cursor) if cursors.insert(cursor.clone()) => json!({ "cursor": cursor }),
                Some(_) => return Err(Trouble::WrongServer("Its list of tools goes round in a circle.".into())),
                None => return Ok(tools),
            };
        }
    }

    /// A courtesy: a server ends an idle session by itself.
    pub async fn close(self, upstream: &Upstream) {
        if self.headers.contains_key(SESSION_ID) {
            wire::tell(upstream, Method::DELETE, &self.headers, None).await.ok();
        }
    }
}

/// A webhook's URL differs from an MCP Server Trigger's by one word, and the handshake would run its workflow.
async fn refuse_webhook(upstream: &Upstream) -> Result<(), Trouble> {
    let url = &upstream.url;
    if !url.contains("/webhook/") && !url.contains("/webhook-test/") {
        return Ok(());
    }
    // Asked for a method that it lacks, n8n answers in a way that no other server does.
    match preflight(upstream, url.clone(), &Method::DELETE).await {
        Ok(methods) if methods.iter().any(|method| method == "POST") => Err(Trouble::WrongServer(
            "There is no MCP server at this URL, but an n8n webhook. An MCP Server Trigger's URL has /mcp/.".into(),
        )),
        Err(trouble @ Trouble::Unreachable(_)) => Err(trouble),
        _ => Ok(()),
    }
}

fn about() -> Value {
    json!({ "name": "hookgate", "version": env!("CARGO_PKG_VERSION") })
}

fn trouble(failure: Failure, upstream: &Upstream, redactor: &Redactor) -> Trouble {
    let (status, said, is_mcp) = match failure {
        Failure::Broken(broken) => return broken.into(),
        Failure::Error { status, message, .. } => (status, excerpt(&redactor.text(&message)), true),
        Failure::Other(response) => match Trouble::of_any(&response) {
            Some(trouble) => return trouble,
            None => (response.status(), Body::of(&response, redactor).message(), false),
        },
    };
    let refused = || format!("It refused the credential in `headers` ({}).", status.as_u16());
    let is_old_transport = upstream.url.split('?').next().is_some_and(|url| url.ends_with("/sse"));
    match status.as_u16() {
        401 => Trouble::Unauthorized(refused()),
        403 => Trouble::Forbidden(refused()),
        _ if is_mcp => Trouble::WrongServer(format!("It answered with an error: {said}")),
        _ if is_old_transport => Trouble::WrongServer(
            "This looks like the URL of MCP's old SSE transport, and Hookgate needs Streamable HTTP. For version 1 of \
             n8n's MCP Server Trigger, write /messages in place of /sse."
                .into(),
        ),
        404 if said.contains("is not registered") => Trouble::WrongServer(
            "There is no MCP server at this URL: n8n has no published MCP Server Trigger on that path.".into(),
        ),
        500 => Trouble::Unreachable("It answered 500 to MCP's first request.".into()),
        status => Trouble::WrongServer(format!(
            "There is no MCP server at this URL: it answered {status} to MCP's first request, with no MCP reply."
        )),
    }
}
