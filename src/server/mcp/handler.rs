//! MCP's methods, for one verified caller.

use std::sync::Arc;

use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CacheScope, CallToolRequestParams, CallToolResponse, CancelTaskParams, GetTaskParams, GetTaskResult,
        Implementation, ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
        UpdateTaskParams,
    },
    service::RequestContext,
};

use super::{progress, tasks};
use crate::{
    call::{Calls, Request, Unavailable},
    catalog::Access,
    domain::Caller,
    upstream::shortened,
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
}

impl Handler {
    pub fn new(calls: Arc<Calls>, visit: Visit) -> Self {
        Self { calls, visit: Arc::new(visit) }
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder().enable_tools().enable_tasks().build();
        let about = Implementation::new(&self.calls.settings.name, env!("CARGO_PKG_VERSION"));
        let mut info = ServerConfig::new(capabilities).with_server_info(about);
        let endpoint = self.visit.caller.endpoint.as_ref();
        info.instructions =
            endpoint.and_then(|name| self.calls.live().catalog.endpoints.get(name)?.instructions.clone());
        info
    }

    async fn list_tools(
        &self,
        page: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        if page.and_then(|page| page.cursor).is_some_and(|cursor| !cursor.is_empty()) {
            return Err(ErrorData::invalid_params("The list comes whole, so there is no cursor.", None));
        }
        let tools = self.calls.live().list(&self.visit.caller);
        Ok(ListToolsResult::with_all_items(tools).with_cache_scope(CacheScope::Private))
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
        let reply = submitted.map_err(|why| match why {
            Unavailable::NoSuchTool | Unavailable::LacksScope(_) => {
                ErrorData::invalid_params(format!("Unknown tool: {}", shortened(&call.name)), None)
            }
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
