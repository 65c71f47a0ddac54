//! What the stand-in answers, by hand or from the table that is also held against real n8n.

use std::{io, time::Duration};

use axum::body::Body;
use base64::{Engine, engine::general_purpose::STANDARD};
use bytes::Bytes;
use serde::Deserialize;
use serde_json::Value;

use super::Request;

#[derive(Clone, Debug)]
pub enum Answer {
    Http {
        status: u16,
        headers: Vec<(String, String)>,
        body: Bytes,
    },
    /// Closes the connection once the request is in.
    Reset,
    Hang,
    /// A 200 whose body is this chunk, again and again with a pause between.
    Endless(Bytes, Duration),
    After(Duration, Box<Answer>),
}

impl Answer {
    pub fn json(body: Value) -> Self {
        Self::of_type("application/json; charset=utf-8", body.to_string())
    }

    pub fn of_type(content_type: &str, body: impl Into<Bytes>) -> Self {
        Self::Http { status: 200, headers: Vec::new(), body: body.into() }.header("content-type", content_type)
    }

    /// What a Webhook node that responds immediately says.
    pub fn receipt() -> Self {
        Self::json(serde_json::json!({ "message": "Workflow was started" }))
    }

    pub fn status(self, status: u16) -> Self {
        let Self::Http { headers, body, .. } = self else { panic!("{self:?} has no status") };
        Self::Http { status, headers, body }
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        let Self::Http { headers, .. } = &mut self else { panic!("{self:?} has no headers") };
        headers.push((name.into(), value.into()));
        self
    }

    pub fn after(self, pause: Duration) -> Self {
        Self::After(pause, Box::new(self))
    }

    pub(super) async fn send(self) -> io::Result<http::Response<Body>> {
        match self {
            Self::Http { status, headers, body } => {
                let head = http::Response::builder().status(status);
                let head = headers.iter().fold(head, |head, (name, value)| head.header(name, value));
                Ok(head.body(body.into()).unwrap())
            }
            Self::Reset => Err(io::ErrorKind::ConnectionReset.into()),
            Self::Hang => std::future::pending().await,
            Self::Endless(chunk, pause) => {
                let chunks = futures::stream::unfold(chunk, move |chunk| async move {
                    tokio::time::sleep(pause).await;
                    Some((io::Result::Ok(chunk.clone()), chunk))
                });
                Ok(http::Response::new(Body::from_stream(chunks)))
            }
            Self::After(pause, answer) => {
                tokio::time::sleep(pause).await;
                Box::pin(answer.send()).await
            }
        }
    }
}

/// One row of `tests/n8n_answers.json`, which `tests/e2e/README.md` describes.
#[derive(Clone, Deserialize)]
pub struct Row {
    pub name: String,
    answer: Value,
    pub reading: Reading,
}

#[derive(Clone, Deserialize)]
pub struct Reading {
    pub state: String,
    pub code: Option<String>,
    pub contains: Option<String>,
}

impl Row {
    pub fn all() -> Vec<Self> {
        serde_json::from_str(include_str!("../../../n8n_answers.json")).unwrap()
    }

    pub fn named(name: &str) -> Self {
        Self::all().into_iter().find(|row| row.name == name).expect("a row of this name")
    }

    /// `refuse` is no answer of the stand-in: such a row needs a closed port.
    pub fn fault(&self) -> Option<&str> {
        self.answer["fault"].as_str()
    }

    pub fn is_error_status(&self) -> bool {
        self.answer["status"].as_u64() >= Some(400)
    }

    pub fn replay(&self, request: &Request) -> Answer {
        let text = |name| self.answer[name].as_str();
        let body = match (self.fault(), text("body_base64")) {
            (Some("reset"), _) => return Answer::Reset,
            (Some("hang"), _) => return Answer::Hang,
            (Some(fault), _) => panic!("a listening server cannot {fault}"),
            (None, Some(encoded)) => STANDARD.decode(encoded).unwrap().into(),
            (None, None) => filled(text("body").unwrap(), request).into(),
        };
        let policy = (self.answer["sandboxed"] == true).then_some("sandbox allow-scripts");
        let headers = [
            ("content-type", text("content_type")),
            ("location", text("location")),
            ("content-security-policy", policy),
        ];
        let headers =
            headers.into_iter().filter_map(|(name, value)| Some((name.into(), filled(value?, request)))).collect();
        Answer::Http { status: self.answer["status"].as_u64().unwrap() as u16, headers, body }
    }
}

fn filled(template: &str, request: &Request) -> String {
    let headers: Value = request.headers.keys().map(|name| (name.as_str(), request.header(name.as_str()))).collect();
    let claims = jsonwebtoken::dangerous::insecure_decode(request.token()).map_or(Value::Null, |token| token.claims);
    template
        .replace("{{prefix}}", &request.prefix)
        .replace("{{path}}", &request.path)
        .replace("{{url}}", &format!("http://{}{}", request.header("host"), request.uri.path()))
        .replace("{{headers}}", &headers.to_string())
        .replace("{{claims}}", &claims.to_string())
        .replace("{{body}}", &request.arguments().to_string())
}
