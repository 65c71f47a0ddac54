//! MCP. Every transport feeds the one `Handler`.

mod changes;
mod cors;
mod events;
mod handler;
mod http;
mod pages;
mod progress;
mod session;
mod sse;
mod stdio;
mod streams;
mod tasks;

pub use self::{http::routes, stdio::serve_stdio};
