//! The catalog as it runs. Every name in it is known to resolve.

use std::{
    collections::{HashMap, HashSet},
    net::SocketAddr,
    num::NonZeroU32,
    sync::Arc,
    time::Duration,
};

use http::HeaderName;
use indexmap::IndexMap;
use jsonwebtoken::DecodingKey;
use serde::Serialize;

use super::{Condition, Input, Jq, OutputSchema};
use crate::domain::{Object, ResultMode, Route, Secret, StoreLocation, Target, Upstream};

pub struct Catalog {
    /// A short hash of the catalog's files. It depends on no secret, so it can be shown.
    pub revision: String,
    pub server: Settings,
    pub upstreams: IndexMap<String, Arc<Upstream>>,
    pub clients: IndexMap<String, Arc<Client>>,
    pub operators: IndexMap<String, Arc<Operator>>,
    pub endpoints: IndexMap<String, Arc<Endpoint>>,
    pub approvals: IndexMap<String, Arc<ApprovalRule>>,
    pub tools: IndexMap<String, Arc<Tool>>,
    pub aliases: HashMap<String, Arc<Tool>>,
    /// Every credential in the catalog, so that results can be cleared of them.
    pub secrets: Vec<Secret>,
}

/// The `server` section, with the environment and flags applied.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub name: String,
    pub listen: SocketAddr,
    /// Without a trailing slash.
    pub public_url: Option<String>,
    pub allowed_hosts: Vec<String>,
    /// As a browser sends them: scheme, host and any port.
    pub allowed_origins: Vec<String>,
    /// The stated store or else the default file. None beyond loopback unless stated: then no tool has records.
    pub store: Option<StoreLocation>,
    pub retention: Duration,
    pub reply_within: Duration,
    pub shutdown_grace: Duration,
    pub max_request_size: usize,
    pub metrics_listen: Option<SocketAddr>,
}

pub struct Client {
    pub name: String,
    pub credential: Credential,
    /// The tools that its own lists and `read_only` leave it, by their real names.
    pub tools: Arc<HashSet<String>>,
    /// If given, the credential works on these endpoints only, and not on `/mcp`.
    pub endpoints: Option<Vec<String>>,
    pub scopes: Vec<String>,
    pub claims: Object,
    pub rate_limit: Option<Rate>,
}

pub enum Credential {
    /// Without `header`, the key comes as a bearer token.
    Key {
        hashes: Vec<[u8; 32]>,
        header: Option<HeaderName>,
    },
    Jwt(Jwt),
}

pub struct Jwt {
    pub issuer: String,
    pub keys: JwtKeys,
    /// By default, the URL of the endpoint that is called.
    pub audience: Option<String>,
    /// Each claim equals, or contains, its value. Empty only under `any_subject`.
    pub require: Object,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum JwtKeys {
    Discovery,
    JwksUrl(String),
    /// PEM, known to parse.
    PublicKey(String),
    Secret(Secret),
}

pub struct Operator {
    pub name: String,
    pub key_hashes: Vec<[u8; 32]>,
    pub identities: Vec<String>,
}

pub struct Endpoint {
    pub name: String,
    /// The tools that its lists, `read_only` and `anonymous` leave it, by their real names.
    pub tools: Arc<HashSet<String>>,
    pub instructions: Option<String>,
    pub anonymous: bool,
}

pub struct ApprovalRule {
    pub name: String,
    /// Arguments that fit this need no approval.
    pub unless: Option<Condition>,
    /// Empty means any operator.
    pub approvers: Vec<String>,
    pub expires: Duration,
    pub notify: Option<Notify>,
}

/// A webhook that hears of calls awaiting approval.
pub struct Notify {
    pub upstream: Arc<Upstream>,
    pub route: Route,
}

pub struct Tool {
    pub name: String,
    pub title: Option<String>,
    pub description: String,
    pub aliases: Vec<String>,
    pub upstream: Arc<Upstream>,
    pub target: Target,
    pub hints: Hints,
    pub scopes: Vec<String>,
    pub input: Input,
    pub fixed: Object,
    /// Argument name, then claim name.
    pub from_claims: IndexMap<String, String>,
    pub result: ResultMode,
    pub timeout: Duration,
    pub jq: Option<Jq>,
    pub output: Option<OutputSchema>,
    pub max_result_size: Option<usize>,
    pub cache: Option<Duration>,
    /// None if dedupe is turned off.
    pub dedupe: Option<Dedupe>,
    /// Lock name, then the argument that gives its value.
    pub locks: IndexMap<String, String>,
    pub requires: Vec<Requirement>,
    /// The `same` lists of the requirements that name this tool.
    pub proves: Vec<Vec<String>>,
    /// The rules whose `tools` take in this tool.
    pub approvals: Vec<Arc<ApprovalRule>>,
    pub rate_limit: Option<Rate>,
    pub max_concurrent: Option<usize>,
    /// Every call has a record. A read that is only recorded when an approval rule applies has `false` here.
    pub always_recorded: bool,
    /// The digest of what decides what a call does: upstream, target, result mode, schema and bound arguments.
    pub definition: String,
}

/// MCP's four hints.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Hints {
    pub read_only: bool,
    pub destructive: bool,
    pub idempotent: bool,
    pub open_world: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Dedupe {
    pub by: Vec<String>,
    /// By default it follows from the kind of key.
    pub window: Option<Duration>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Requirement {
    /// A real name, never an alias.
    pub tool: String,
    pub same: Vec<String>,
    pub within: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Rate {
    pub calls: NonZeroU32,
    pub per: Duration,
}

impl Catalog {
    /// A tool by its name or an alias.
    pub fn tool(&self, name: &str) -> Option<&Arc<Tool>> {
        self.tools.get(name).or_else(|| self.aliases.get(name))
    }

    pub fn needs_store(&self) -> bool {
        self.tools.values().any(|tool| tool.has_records())
    }
}

impl JwtKeys {
    pub fn read_pem(pem: &str) -> Option<DecodingKey> {
        let parsers = [DecodingKey::from_rsa_pem, DecodingKey::from_ec_pem, DecodingKey::from_ed_pem];
        parsers.iter().find_map(|parse| parse(pem.as_bytes()).ok())
    }
}

impl Dedupe {
    /// For a key that `by` or the client names.
    pub fn named_window(&self) -> Duration {
        self.window.unwrap_or(Duration::from_secs(24 * 3600))
    }

    /// For a key of all arguments, which no tool with `by` has.
    pub fn implicit_window(&self) -> Duration {
        if self.by.is_empty() { self.window.unwrap_or(Duration::from_secs(600)) } else { self.named_window() }
    }
}

impl Tool {
    pub fn is_write(&self) -> bool {
        !self.hints.read_only
    }

    pub fn has_records(&self) -> bool {
        self.always_recorded || !self.approvals.is_empty()
    }

    /// Whether a finished call answers for its duplicates, so that a model needs `repeat_of` to go past it.
    pub fn takes_repeat_of(&self) -> bool {
        self.is_write() && !self.hints.idempotent && self.dedupe.as_ref().is_some_and(|dedupe| dedupe.by.is_empty())
    }

    /// The rules that a call with these arguments, as they are sent, must meet.
    pub fn rules_for<'a>(&'a self, arguments: &'a Object) -> impl Iterator<Item = &'a Arc<ApprovalRule>> {
        self.approvals.iter().filter(|rule| !rule.unless.as_ref().is_some_and(|unless| unless.holds(arguments)))
    }
}
