//! An MCP server of 2025-11-25 with sessions, played by the stand-in for n8n.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use serde_json::{Value, json};

use super::{Answer, N8n, Request};

const PATH: &str = "erp";

pub struct McpServer {
    n8n: N8n,
    /// Counts restarts, and names the one valid session.
    life: Arc<AtomicUsize>,
}

impl McpServer {
    /// Lists `tools` one to a page. `rest` answers what comes within a valid session and is not about listing.
    pub async fn start(tools: Vec<Value>, rest: impl Fn(&Request) -> Answer + Send + Sync + 'static) -> Self {
        let server = Self { n8n: N8n::start().await, life: Arc::default() };
        let life = server.life.clone();
        server.n8n.on(PATH, move |request| {
            let (message, session) = (request.arguments(), format!("life-{}", life.load(Ordering::SeqCst)));
            match (message["method"].as_str(), request.header("mcp-session-id")) {
                (Some("initialize"), _) => {
                    let result = json!({ "protocolVersion": "2025-11-25", "capabilities": {} });
                    Answer::json(reply(request, result)).header("mcp-session-id", &session)
                }
                (_, "") => Answer::of_type("text/plain", "Server not initialized").status(400),
                (_, given) if given != session => Answer::of_type("text/plain", "Session not found").status(404),
                (Some("notifications/initialized"), _) => Answer::of_type("text/plain", "").status(202),
                (Some("tools/list"), _) => {
                    let page: usize = message["params"]["cursor"].as_str().map_or(0, |cursor| cursor.parse().unwrap());
                    let next = (page + 1 < tools.len()).then(|| (page + 1).to_string());
                    Answer::json(reply(
                        request,
                        json!({ "tools": Vec::from_iter(tools.get(page)), "nextCursor": next }),
                    ))
                }
                _ => rest(request),
            }
        });
        server
    }

    pub fn url(&self) -> String {
        format!("{}/mcp/{PATH}", self.n8n.url)
    }

    /// Forgets its session.
    pub fn restart(&self) {
        self.life.fetch_add(1, Ordering::SeqCst);
    }

    pub fn hold(&self) -> super::n8n::Hold {
        self.n8n.hold(PATH)
    }

    /// The requests with this JSON-RPC method, or with none.
    pub fn got(&self, method: impl Into<Value>) -> Vec<Request> {
        let method = method.into();
        self.n8n.requests(PATH).into_iter().filter(|request| request.arguments()["method"] == method).collect()
    }
}

pub fn reply(request: &Request, result: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": request.arguments()["id"], "result": result })
}
