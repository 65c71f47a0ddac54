//! MCP clients: raw JSON-RPC, to see exactly what is on the wire, and rmcp's.

use std::sync::{Arc, Mutex};

use http::{HeaderMap, HeaderName};
use rmcp::{
    ClientLifecycleMode, ClientServiceExt, RoleClient,
    model::ProtocolVersion,
    service::RunningService,
    transport::{StreamableHttpClientTransport, streamable_http_client::StreamableHttpClientTransportConfig},
};
use serde_json::{Value, json};

use super::{CLIENT_KEY, Reply, eventually, http};

const MODERN: &str = "2026-07-28";

/// At first it speaks 2025-11-25 to `/mcp` with `CLIENT_KEY`. Its futures borrow nothing, so they can be spawned.
#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    /// Follows the daemon across restarts.
    base: Arc<Mutex<String>>,
    path: String,
    headers: HeaderMap,
    meta: serde_json::Map<String, Value>,
}

/// The HTTP answer to one request.
#[derive(Debug)]
pub struct Exchange {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: String,
    /// The JSON-RPC response, or null.
    pub message: Value,
}

impl Client {
    pub(super) fn new(base: Arc<Mutex<String>>) -> Self {
        let client = Self { http: http(), base, path: "/mcp".into(), headers: HeaderMap::new(), meta: <_>::default() };
        client.key(CLIENT_KEY).header("accept", "application/json, text/event-stream").speaking("2025-11-25")
    }

    pub fn at(self, path: &str) -> Self {
        Self { path: path.into(), ..self }
    }

    pub fn key(self, key: &str) -> Self {
        self.header("authorization", &format!("Bearer {key}"))
    }

    pub fn anonymous(mut self) -> Self {
        self.headers.remove("authorization");
        self
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.insert(HeaderName::from_static(name), value.parse().unwrap());
        self
    }

    /// An entry of every request's `_meta`.
    pub fn meta(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.meta.insert(name.into(), value.into());
        self
    }

    pub fn speaking(self, revision: &str) -> Self {
        self.header("mcp-protocol-version", revision)
    }

    pub fn modern(self) -> Self {
        self.speaking(MODERN)
            .meta("io.modelcontextprotocol/protocolVersion", MODERN)
            .meta("io.modelcontextprotocol/clientInfo", json!({ "name": "suite", "version": "1" }))
            .meta("io.modelcontextprotocol/clientCapabilities", json!({}))
    }

    pub fn with_tasks(self) -> Self {
        let capabilities = json!({ "extensions": { "io.modelcontextprotocol/tasks": {} } });
        self.modern().meta("io.modelcontextprotocol/clientCapabilities", capabilities)
    }

    pub fn url(&self) -> String {
        format!("{}{}", self.base.lock().unwrap(), self.path)
    }

    /// A request with this client's headers and no body.
    pub fn http(&self, method: http::Method) -> reqwest::RequestBuilder {
        self.http.request(method, self.url()).header("content-type", "application/json").headers(self.headers.clone())
    }

    pub fn request(&self, method: &str, mut params: Value) -> reqwest::RequestBuilder {
        let mut request = self.http(http::Method::POST);
        if self.is_modern() {
            request = request.header("mcp-method", method);
            if let Some(name) = params["name"].as_str().or(params["taskId"].as_str()) {
                request = request.header("mcp-name", name);
            }
        }
        if !self.meta.is_empty() {
            params["_meta"] = self.meta.clone().into();
        }
        request.json(&json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }))
    }

    pub fn rpc(&self, method: &str, params: Value) -> impl Future<Output = Exchange> + use<> {
        let request = self.request(method, params);
        async { Exchange::of(request).await.unwrap() }
    }

    /// For a call that may end in an HTTP or JSON-RPC error, or a broken connection.
    pub fn try_call(&self, tool: &str, arguments: Value) -> impl Future<Output = reqwest::Result<Exchange>> + use<> {
        Exchange::of(self.request("tools/call", json!({ "name": tool, "arguments": arguments })))
    }

    pub fn call(&self, tool: &str, arguments: Value) -> impl Future<Output = Reply> + use<> {
        let exchange = self.try_call(tool, arguments);
        async { exchange.await.unwrap().reply() }
    }

    pub async fn tools(&self) -> Vec<Value> {
        self.rpc("tools/list", json!({})).await.result()["tools"].as_array().unwrap().clone()
    }

    pub async fn tool_names(&self) -> Vec<String> {
        self.tools().await.iter().map(|tool| tool["name"].as_str().unwrap().to_owned()).collect()
    }

    pub async fn result_of(&self, id: &str) -> Reply {
        self.call("get_call_result", json!({ "id": id })).await
    }

    /// Follows a call until it is no longer in progress.
    pub async fn outcome_of(&self, id: &str) -> Reply {
        eventually("the call to end", async || Some(self.result_of(id).await).filter(|it| !it.is_in_progress())).await
    }

    /// rmcp's client, with this one's URL, key and revision.
    pub async fn real(&self) -> RunningService<RoleClient, ()> {
        let mut config = StreamableHttpClientTransportConfig::with_uri(self.url());
        if let Some(bearer) = self.headers.get("authorization") {
            config = config.auth_header(bearer.to_str().unwrap().trim_start_matches("Bearer "));
        }
        let lifecycle = match self.is_modern() {
            true => ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::V_2026_07_28] },
            false => ClientLifecycleMode::Initialize,
        };
        ().serve_with_lifecycle(StreamableHttpClientTransport::with_client(http(), config), lifecycle).await.unwrap()
    }

    fn is_modern(&self) -> bool {
        self.headers["mcp-protocol-version"] == MODERN
    }
}

impl Exchange {
    pub async fn of(request: reqwest::RequestBuilder) -> reqwest::Result<Self> {
        let response = request.send().await?;
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let body = response.text().await?;
        let response =
            |text| serde_json::from_str::<Value>(text).ok().filter(|message| message.get("method").is_none());
        let message = response(&body).or_else(|| body.lines().find_map(|line| response(line.strip_prefix("data:")?)));
        Ok(Self { status, headers, body, message: message.unwrap_or_default() })
    }

    #[track_caller]
    pub fn result(&self) -> &Value {
        self.message.get("result").unwrap_or_else(|| panic!("no result in {self:#?}"))
    }

    #[track_caller]
    pub fn reply(&self) -> Reply {
        Reply(self.result().clone())
    }

    #[track_caller]
    pub fn error_code(&self) -> i64 {
        self.message["error"]["code"].as_i64().unwrap_or_else(|| panic!("no JSON-RPC error in {self:#?}"))
    }
}
