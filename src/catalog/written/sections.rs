//! Every section but `tools`.

use super::{
    Address, BaseUrl, Count, Field, HeaderText, Json, JsonSchemaText, KeyHash, List, Named, Read, Size, Span,
    ToolEntry, WebUrl,
    read::{described, section},
};
use crate::{
    catalog::{
        Rate,
        report::Report,
        syntax::{Kind, Node},
    },
    domain::{Secret, UpstreamKind},
};

pub type Names = List<String>;
pub type OptionalNames = List<String, true>;

section! {
    /// What Hookgate serves, and to whom.
    Document {
        /// Settings of the process. They are read at start.
        server: ServerSection,
        /// The servers that run tools, by name.
        upstreams: Named<UpstreamEntry>,
        /// Who may call tools, by name.
        clients: Named<ClientEntry>,
        /// The people who approve calls and use the console, by name.
        operators: Named<OperatorEntry>,
        /// Narrower views, each served at `/mcp/<name>`.
        endpoints: Named<EndpointEntry>,
        /// Rules that hold a call until an operator approves it, by name.
        approvals: Named<ApprovalEntry>,
        /// The tools, by the name that clients see.
        tools: Named<ToolEntry>,
    }
}

section! {
    /// Settings of the process.
    ServerSection {
        /// The name that clients see. Default: `hookgate`.
        name: String,
        /// IP address and port. Default: `127.0.0.1:8787`.
        listen: Address,
        /// The URL at which clients reach Hookgate. Links, OAuth metadata and the Host and Origin checks use it.
        public_url: BaseUrl,
        /// Further values that the Host header may have.
        allowed_hosts: OptionalNames,
        /// Origins of browser clients, such as `https://app.example.com`.
        allowed_origins: List<WebUrl, true>,
        /// A SQLite file or a `postgres://` URL. Default, on loopback only: a file in the user's state folder.
        store: String,
        /// How long finished calls are kept. Default: `30d`.
        retention: Span,
        /// When a call that is still running is answered with its id. Default: `45s`.
        reply_within: Span,
        /// How long running calls get to finish at shutdown. Default: `25s`.
        shutdown_grace: Span,
        /// The largest request that is taken. Default: `16MiB`.
        max_request_size: Size,
        /// IP address and port for Prometheus metrics. Default: off.
        metrics_listen: Address,
    }
}

section! {
    /// A server that runs tools.
    UpstreamEntry needs url {
        /// `n8n`, or `mcp` for any MCP server. Default: `n8n`.
        kind as "type": UpstreamKind,
        /// n8n's address with any base path, or the MCP server's endpoint.
        url: WebUrl,
        /// Signs each webhook request with an HS256 JWT in the Authorization header.
        signing_secret: Secret,
        /// Headers sent with each webhook or MCP request.
        headers: Named<HeaderText>,
        /// n8n's API key, for `api` tools, `doctor` and `import`. No webhook gets it.
        api_key: Secret,
        /// The URL at which this n8n reaches Hookgate. Default: `public_url`, or else `listen`.
        callback_url: BaseUrl,
        /// The value of n8n's `N8N_ENDPOINT_WEBHOOK`. Default: `webhook`.
        webhook_prefix: String,
        /// Requests in flight from one process. Further calls wait. Default: `64`.
        max_concurrent: Count,
    }
}

section! {
    /// A caller. It needs a key or `jwt`, and `tools` or `endpoints`.
    ClientEntry {
        /// Its key, or several while one replaces another.
        key: List<Secret>,
        /// The SHA-256 of a key in hex, or several. Safe to commit.
        key_sha256: List<KeyHash>,
        /// The header that carries the key. Default: `Authorization: Bearer`.
        header: String,
        /// Takes JSON Web Tokens in place of a key. A token that fits several clients is the first of them.
        jwt: JwtEntry,
        /// Names and globs of the tools it may use. Default: all that its endpoints serve.
        tools: Names,
        /// Names and globs to leave out.
        except: OptionalNames,
        /// The only endpoints at which it may call. Default: all, and `/mcp`.
        endpoints: Names,
        /// Leaves out every write tool.
        read_only: bool,
        /// The scopes of a client with a key. A token brings its own.
        scopes: OptionalNames,
        /// The claims of a client with a key, for `from_claims`. A token brings its own.
        claims: Named<Json>,
        /// Calls per time in one process, such as `120/min`.
        rate_limit: Rate,
    }
}

section! {
    /// Which tokens count as a client.
    JwtEntry needs issuer {
        /// The token's `iss`. Its keys are found by discovery, unless one of the next three is given.
        issuer: String,
        /// Where the issuer's keys are.
        jwks_url: WebUrl,
        /// The issuer's RSA, EC or Ed25519 key as PEM.
        public_key: String,
        /// The shared secret of HMAC tokens.
        secret: Secret,
        /// The token's `aud`. Default: the URL of the endpoint that is called.
        audience: String,
        /// Claims that must equal, or contain, these values.
        require: Named<Json>,
        /// Takes every subject of the issuer, in place of `require`.
        any_subject: bool,
    }
}

section! {
    /// A person who approves calls.
    OperatorEntry {
        /// The key for the console, the API and `hookgate calls`, or several.
        key: List<Secret>,
        /// The SHA-256 of a key in hex, or several. Safe to commit.
        key_sha256: List<KeyHash>,
        /// The same person elsewhere, such as a JWT subject or a Slack id.
        identities: OptionalNames,
    }
}

section! {
    /// A narrower view of the tools.
    EndpointEntry needs tools {
        /// Names and globs of the tools it serves.
        tools: Names,
        /// Names and globs to leave out.
        except: OptionalNames,
        /// Globs pass over write tools, and naming one is an error.
        read_only: bool,
        /// Guidance that clients give to the model.
        instructions: String,
        /// Serves callers without a credential. Globs pass over write tools.
        anonymous: bool,
    }
}

section! {
    /// A rule that holds calls for an operator. A call must meet every rule that applies to it.
    ApprovalEntry needs tools {
        /// Names and globs of the tools it applies to.
        tools: Names,
        /// A JSON Schema for each of some arguments. A call needs no approval if all are present and fit.
        unless: Named<JsonSchemaText>,
        /// The operators of whom one must approve. Default: any operator.
        approvers: Names,
        /// How long a call waits for a decision. Default: `24h`.
        expires: Span,
        /// A webhook that hears of each waiting call: a path on the upstream `n8n`, or a map.
        notify: Notice,
    }
}

section! {
    /// A webhook that hears of waiting calls.
    NotifyEntry needs webhook {
        /// The n8n that has the webhook. Default: `n8n`.
        upstream: String,
        /// Its path.
        webhook: String,
    }
}

pub struct Notice(pub NotifyEntry);

impl Read for Notice {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        if let Kind::Map(_) = node.kind {
            return NotifyEntry::read(node, report).map(Self);
        }
        let webhook = Field { at: Some(node.at), value: String::read(node, report) };
        Some(Self(NotifyEntry { webhook, ..NotifyEntry::default() }))
    }
}

described!(for Notice, |generator| { "anyOf": [{ "type": "string" }, generator.subschema_for::<NotifyEntry>()] });
