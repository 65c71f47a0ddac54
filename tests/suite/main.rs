//! Hookgate from outside: one file per promise.

mod support;

mod access;
mod admission;
mod cache;
mod call_log;
mod callbacks;
mod catalog;
mod chaos;
mod dedupe;
mod doctor;
mod import;
mod layers;
mod limits;
mod locks;
mod long_calls;
mod mcp_upstreams;
mod n8n_answers;
mod operating;
mod recovery;
mod redaction;
mod reload;
mod repeats;
mod requests;
mod requires;
mod results;
mod retention;
mod run_command;
mod shaping;
mod shielding;
mod shutdown;
mod signing;
mod store_faults;
mod tasks;
mod telemetry;
mod tool_lists;
