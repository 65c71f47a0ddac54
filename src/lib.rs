//! Hookgate serves n8n workflows as MCP tools. The binary is the product; this library has no stable interface.

pub mod call;
pub mod catalog;
pub mod cli;
pub mod daemon;
pub mod domain;
pub mod server;
pub mod store;
pub mod upstream;
