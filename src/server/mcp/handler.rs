//! MCP's methods, for one verified caller.

use std::sync::{Arc, OnceLock};

use axum::http::{HeaderMap, request::Parts};
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CacheScope, CallToolRequestParams, CallToolResponse, CancelTaskParams, ClientJsonRpcMessage, ClientRequest,
        GetTaskParams, GetTaskResult, Implementation, InitializeRequestParams, InitializeResult, JsonRpcMessage,
        ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, SubscriptionFilter, Tool,
        UpdateTaskParams,
    },
    service::{RequestContext, SubscriptionContext},
};
use tokio_util::sync::CancellationToken;

use super::{changes::Changes, pages, progress, streams::Streams, tasks};
use crate::{
    call::{Calls, Request, Unavailable},
    catalog::Access,
    domain::{Caller, Identity, text::excerpt},
};

const IDEMPOTENCY_KEY: &str = "hookgate/idempotency-key";

#[derive(Clone)]
pub struct Handler {
    calls: Arc<Calls>,
    visit: Arc<Visit>,
}

/// What the transport knows of a request.
pub struct Visit {
    pub caller: Arc<Caller>,
    pub idempotency_key: Option<String>,
    pub traceparent: Option<String>,
    pub via: Via,
    /// Set when a token's holder calls a tool that takes more scopes, for the transport to ask for them.
    pub wanted_scopes: OnceLock<Vec<String>>,
}

/// How the request came, which decides when a subscription ends and how long a message may be.
pub enum Via {
    Http(Arc<Streams>),
    /// Cancelled when the session ends.
    Session(CancellationToken),
}

impl Visit {
    pub fn new(caller: Arc<Caller>, via: Via) -> Self {
        Self { caller, via, idempotency_key: None, traceparent: None, wanted_scopes: OnceLock::new() }
    }

    pub fn with_headers(self, headers: &HeaderMap) -> Self {
        let header = |name| headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned());
        Self { idempotency_key: header("idempotency-key"), traceparent: header("traceparent"), ..self }
    }
}

impl Handler {
    pub fn new(calls: Arc<Calls>, visit: Visit) -> Self {
        Self { calls, visit: Arc::new(visit) }
    }

    pub fn visit(&self) -> &Visit {
        &self.visit
    }

    /// Sets `wanted_scopes` as handling the message would.
    pub fn look_ahead(&self, message: &ClientJsonRpcMessage) {
        let catalog = &self.calls.live().catalog;
        if let JsonRpcMessage::Request(request) = message
            && let ClientRequest::CallToolRequest(call) = &request.request
            && let Some(tool) = catalog.tool(&call.params.name)
            && catalog.access(&self.visit.caller, tool) == Access::LacksScope
        {
            self.want_scopes(tool.scopes.clone());
        }
    }

    /// A key cannot get more scopes. A client asks for just those that it is told, so the ones in use are named too.
    fn want_scopes(&self, mut wanted: Vec<String>) {
        let caller = &self.visit.caller;
        if matches!(caller.identity, Identity::Token { .. }) {
            wanted.extend(self.calls.live().catalog.tools_for(caller).flat_map(|tool| tool.scopes.clone()));
            wanted.sort_unstable();
            wanted.dedup();
            let _ = self.visit.wanted_scopes.set(wanted);
        }
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let capabilities =
            ServerCapabilities::builder().enable_tools().enable_tool_list_changed().enable_tasks().build();
        let about = Implementation::new(&self.calls.settings.name, env!("CARGO_PKG_VERSION"));
        let mut info = ServerConfig::new(capabilities).with_server_info(about);
        let endpoint = self.visit.caller.endpoint.as_ref();
        info.instructions =
            endpoint.and_then(|name| self.calls.live().catalog.endpoints.get(name)?.instructions.clone());
        info
    }

    /// A session goes on in the revision that was agreed, which may not be the one that was asked for.
    async fn initialize(
        &self,
        mut request: InitializeRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<InitializeResult, ErrorData> {
        let agreed = self.negotiate_initialize(&request)?;
        request.protocol_version = agreed.protocol_version.clone();
        context.peer.set_peer_info(request);
        Ok(agreed)
    }

    fn accepted_subscription_filter(&self, _: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(SubscriptionFilter::builder().tools_list_changed().build())
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let Visit { caller, via, .. } = self.visit();
        let changes = Changes::from_now(self.calls.clone(), caller.clone());
        match via {
            Via::Session(ending) => Box::pin(changes.relay(&context, ending.cancelled())).await,
            Via::Http(streams) => {
                let headers = context.request_context().extensions.get::<Parts>().map(|head| head.headers.clone());
                let lease = streams.lease(caller.clone(), headers.unwrap_or_default());
                let lease = lease.map_err(|problem| ErrorData::internal_error(problem.message, None))?;
                Box::pin(changes.relay(&context, Box::pin(lease.end()))).await
            }
        }
    }

    async fn list_tools(
        &self,
        page: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let (live, caller) = (self.calls.live(), &self.visit.caller);
        let cursor = page.and_then(|page| page.cursor).filter(|cursor| !cursor.is_empty());
        let list = match self.visit.via {
            Via::Http(_) if cursor.is_some() => return Err(pages::stale_cursor()),
            Via::Http(_) => ListToolsResult::with_all_items(live.list(caller)),
            Via::Session(_) => pages::page(live.list(caller), &live.list_digest(caller), cursor.as_deref())?,
        };
        Ok(list.with_cache_scope(CacheScope::Private))
    }

    fn get_tool(&self, name: &str) -> Option<Tool> {
        let live = self.calls.live();
        let is_granted = live.catalog.access(&self.visit.caller, live.catalog.tool(name)?) == Access::Granted;
        live.listed(name).filter(|_| is_granted).cloned()
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (visit, meta) = (&self.visit, &context.meta);
        let supplied = meta.get(IDEMPOTENCY_KEY).filter(|key| !key.is_null()).cloned();
        let request = Request {
            idempotency_key: supplied.or_else(|| visit.idempotency_key.clone().map(Into::into)),
            traceparent: meta.get_traceparent().map(String::from).or_else(|| visit.traceparent.clone()),
            ..Request::new(visit.caller.clone(), &*call.name, call.arguments.unwrap_or_default())
        };
        let submitted = match meta.get_progress_token() {
            Some(token) => Box::pin(progress::submit(&self.calls, request, &context.peer, token)).await,
            None => self.calls.submit(request).await,
        };
        let reply = submitted.map_err(|why| {
            if let Unavailable::LacksScope(scopes) = why {
                self.want_scopes(scopes);
            }
            ErrorData::invalid_params(format!("Unknown tool: {}", excerpt(&call.name)), None)
        })?;
        Ok(match reply.pending().filter(|_| context.client_capabilities().is_some_and(|can| can.supports_tasks())) {
            Some(record) => CallToolResponse::Task(tasks::created(record, &reply)),
            None => CallToolResponse::Complete(reply.result),
        })
    }

    async fn get_task(&self, task: GetTaskParams, _: RequestContext<RoleServer>) -> Result<GetTaskResult, ErrorData> {
        Box::pin(tasks::get(&self.calls, &self.visit.caller, &task.task_id)).await
    }

    /// No task here asks for input, so there is only the id to check.
    async fn update_task(&self, task: UpdateTaskParams, _: RequestContext<RoleServer>) -> Result<(), ErrorData> {
        Box::pin(tasks::get(&self.calls, &self.visit.caller, &task.task_id)).await.map(drop)
    }

    async fn cancel_task(&self, task: CancelTaskParams, _: RequestContext<RoleServer>) -> Result<(), ErrorData> {
        Box::pin(self.calls.withdraw(&self.visit.caller, &task.task_id)).await.map_err(tasks::error)
    }
}
