use futures::{StreamExt, stream::BoxStream};
use serde_json::Value;
use sse_stream::{Sse, SseStream};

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
}
