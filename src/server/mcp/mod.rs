//! MCP. Every transport feeds the one `Handler`.

mod handler;
mod http;
mod progress;
mod tasks;

pub use self::http::routes;
