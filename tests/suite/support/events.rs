//! Reading event streams, and the old HTTP+SSE transport on one.

use futures::{StreamExt, stream::BoxStream};
use http::Method;
use serde_json::{Value, json};
use sse_stream::{Sse, SseStream};

use super::{Client, Exchange};

pub const LIST_CHANGED: &str = "notifications/tools/list_changed";

pub struct SseSession {
    pub events: Events,
    /// Where messages are posted.
    pub path: String,
}

/// The JSON messages of an event stream, as they come.
pub struct Events {
    stream: BoxStream<'static, Result<Sse, sse_stream::Error>>,
    pub seen: Vec<Value>,
}

impl Events {
    pub fn of(response: reqwest::Response) -> Self {
        assert_eq!(response.status(), 200);
        Self { stream: SseStream::from_bytes_stream(response.bytes_stream()).boxed(), seen: Vec::new() }
    }

    /// Reads on to a message that holds this text.
    pub async fn until(&mut self, text: &str) {
        while let Some(event) = self.stream.next().await {
            let data = event.unwrap().data.unwrap_or_default();
            self.seen.extend(serde_json::from_str(&data).ok());
            if data.contains(text) {
                return;
            }
        }
        panic!("the stream ended without {text:?}: {:#?}", self.seen);
    }

    pub async fn open(request: reqwest::RequestBuilder) -> Self {
        Self::of(request.send().await.unwrap())
    }

    /// None once the stream has ended in good order.
    pub async fn event(&mut self) -> Option<Sse> {
        self.stream.next().await.map(Result::unwrap)
    }

    pub async fn message(&mut self) -> Option<Value> {
        loop {
            if let Some(data) = self.event().await?.data.filter(|data| !data.is_empty()) {
                return Some(serde_json::from_str(&data).unwrap());
            }
        }
    }

    /// Waits for the stream's end, and counts the list changes until then.
    pub async fn changes_until_end(mut self) -> usize {
        let mut changes = 0;
        while let Some(message) = self.message().await {
            changes += usize::from(message["method"] == LIST_CHANGED);
        }
        changes
    }
}

impl SseSession {
    pub async fn open(client: &Client) -> Self {
        let (http, request) = client.http(Method::GET).build_split();
        let mut request = request.unwrap();
        request.headers_mut().remove("mcp-protocol-version");
        let mut events = Events::open(reqwest::RequestBuilder::from_parts(http, request)).await;
        let first = events.event().await.unwrap();
        assert_eq!(first.event.unwrap(), "endpoint");
        Self { path: first.data.unwrap(), events }
    }

    /// The HTTP answer only. The JSON-RPC one comes in `events`.
    pub async fn post(&self, client: &Client, method: &str, params: Value) -> Exchange {
        client.clone().at(&self.path).rpc(method, params).await
    }

    pub async fn ask(&mut self, client: &Client, method: &str, params: Value) -> Value {
        assert_eq!(self.post(client, method, params).await.status, 202);
        self.events.message().await.unwrap()
    }
}

impl Client {
    /// One of each kind: the GET stream, the old transport's, and `subscriptions/listen`.
    pub async fn streams(&self) -> [Events; 3] {
        let filter = json!({ "notifications": { "toolsListChanged": true } });
        let mut listening = Events::open(self.clone().modern().request("subscriptions/listen", filter)).await;
        assert_eq!(listening.message().await.unwrap()["method"], "notifications/subscriptions/acknowledged");
        [Events::open(self.http(Method::GET)).await, SseSession::open(self).await.events, listening]
    }
}
