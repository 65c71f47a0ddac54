//! The catalog: from files as written to the checked form that runs.
//!
//! `source` drives a load: `files` reads, `syntax` parses, `variables` expands, `written` checks each key by itself,
//! and `compile` checks how they fit together. Every step adds to one `Report` and goes on.

mod access;
mod compile;
mod condition;
mod diagnostics;
mod diff;
mod files;
mod input;
mod jq;
mod masking;
mod model;
mod output;
mod overrides;
mod report;
mod schema;
mod source;
mod stack;
mod syntax;
mod variables;
mod watch;
mod written;

pub use access::{Access, meets};
pub use compile::is_name;
pub use condition::Condition;
pub use diagnostics::{Diagnostic, Diagnostics, Severity};
pub use diff::{Change, Diff, Impact, Version};
pub use files::DEFAULT_NAMES;
pub use input::{Arguments, Input};
pub use jq::Jq;
pub use model::*;
pub use output::OutputSchema;
pub use schema::{Types, keywords::choices};
pub use source::{Source, errors_in};
pub use watch::Watcher;
pub use written::{base_url, json_schema};

/// The keys of `server`, each of which a flag can override.
pub const SERVER_KEYS: &[&str] = written::ServerSection::KEYS;
