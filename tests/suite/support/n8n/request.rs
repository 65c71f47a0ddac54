use std::io;

use bytes::Bytes;
use http::{HeaderMap, Method, Uri};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use jsonwebtoken::{DecodingKey, Validation};
use serde_json::Value;

/// What reached the stand-in.
#[derive(Clone, Debug)]
pub struct Request {
    pub method: Method,
    pub uri: Uri,
    /// The first segment, such as `webhook` or `webhook-test`.
    pub prefix: String,
    /// The rest, still percent-encoded.
    pub path: String,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// Among the requests to this path, from 1.
    pub number: usize,
}

impl Request {
    pub(super) async fn read(request: http::Request<Incoming>) -> io::Result<Self> {
        let (head, body) = request.into_parts();
        let body = body.collect().await.map_err(io::Error::other)?.to_bytes();
        let (prefix, path) = head.uri.path()[1..].split_once('/').unwrap_or_default();
        let (prefix, path) = (prefix.to_owned(), path.to_owned());
        Ok(Self { method: head.method, uri: head.uri, prefix, path, headers: head.headers, body, number: 0 })
    }

    /// The JSON body, or else the query.
    pub fn arguments(&self) -> Value {
        let query = url::form_urlencoded::parse(self.uri.query().unwrap_or_default().as_bytes());
        serde_json::from_slice(&self.body).unwrap_or_else(|_| query.into_owned().collect())
    }

    /// Empty if it is absent.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub fn call_id(&self) -> &str {
        self.header("idempotency-key")
    }

    pub fn callback_url(&self) -> &str {
        self.header("x-hookgate-callback")
    }

    pub fn token(&self) -> &str {
        self.header("authorization").trim_start_matches("Bearer ")
    }

    /// The token's claims, if it passes the checks of n8n's JWT Auth.
    pub fn claims(&self, secret: &str) -> Option<Value> {
        let key = DecodingKey::from_secret(secret.as_bytes()).unwrap();
        jsonwebtoken::decode(self.token(), &key, &Validation::default()).ok().map(|token| token.claims)
    }
}
