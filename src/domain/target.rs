use std::fmt;

use http::{HeaderMap, Method};
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use super::Secret;

/// A server that runs tools.
#[derive(Clone, Debug, PartialEq)]
pub struct Upstream {
    pub name: String,
    pub kind: UpstreamKind,
    /// `http` or `https`, without credentials. For n8n it has no query and no trailing slash.
    pub url: String,
    /// Values that are credentials are marked sensitive.
    pub headers: HeaderMap,
    pub signing_secret: Option<Secret>,
    pub api_key: Option<Secret>,
    /// How this upstream reaches Hookgate, without a trailing slash.
    pub callback_url: Option<String>,
    /// Without slashes at either end.
    pub webhook_prefix: String,
    pub max_concurrent: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UpstreamKind {
    N8n,
    Mcp,
}

/// What a tool runs on its upstream.
#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    Webhook { route: Route, attached_tool: Option<String> },
    Api(Route),
    Mcp(String),
}

/// A method and a path below the webhook prefix or `/api/v1`, without a leading slash.
#[derive(Clone, Debug, PartialEq)]
pub struct Route {
    pub method: Method,
    pub path: Vec<Piece>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Piece {
    /// Fit for a URL as it is, slashes included.
    Literal(String),
    /// `{name}`: the argument's value, which stays within one segment.
    Argument(String),
}

/// What the HTTP answer of a webhook means.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ResultMode {
    /// The answer is the result.
    #[default]
    Response,
    /// The answer is a receipt, and the workflow posts its result later.
    Callback,
    /// The answer is a receipt, and no result follows.
    None,
}

impl Target {
    pub fn attached_tool(&self) -> Option<&str> {
        match self {
            Self::Webhook { attached_tool, .. } => attached_tool.as_deref(),
            Self::Api(_) | Self::Mcp(_) => None,
        }
    }
}

/// Otherwise the arguments go into the query.
pub fn takes_body(method: &Method) -> bool {
    ![Method::GET, Method::HEAD, Method::DELETE].contains(method)
}

impl Route {
    pub fn has_body(&self) -> bool {
        takes_body(&self.method)
    }

    /// The path as a catalog writes it.
    pub fn template(&self) -> String {
        let written = |piece: &Piece| match piece {
            Piece::Literal(text) => text.clone(),
            Piece::Argument(name) => format!("{{{name}}}"),
        };
        self.path.iter().map(written).collect()
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Webhook { route, attached_tool: None } => write!(f, "webhook {} {}", route.method, route.template()),
            Self::Webhook { route, attached_tool: Some(tool) } => {
                write!(f, "webhook {} {}, attached tool {tool}", route.method, route.template())
            }
            Self::Api(route) => write!(f, "api {} {}", route.method, route.template()),
            Self::Mcp(tool) => write!(f, "mcp {tool}"),
        }
    }
}
