//! The HTTP+SSE transport of 2024: a GET holds a stream open, and the answers to POSTs go out on it.

use std::{collections::HashMap, sync::Arc};

use axum::{
    http::{StatusCode, request::Parts},
    response::Response,
};
use futures::{StreamExt, stream};
use rmcp::{
    RoleServer,
    model::{ClientJsonRpcMessage, GetExtensions, JsonRpcMessage, ServerJsonRpcMessage},
    transport::Transport,
};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::{
    changes::Changes,
    events,
    handler::{Handler, Via, Visit},
    session::Session,
    streams::Lease,
};
use crate::{
    call::Calls,
    domain::{Caller, Mutex},
    server::Problem,
};

pub struct SseSessions {
    calls: Arc<Calls>,
    open: Mutex<HashMap<String, Mailbox>>,
}

/// The way into one session.
#[derive(Clone)]
pub struct Mailbox {
    owner: Arc<Caller>,
    inbox: mpsc::Sender<ClientJsonRpcMessage>,
    ending: CancellationToken,
}

struct Wire {
    inbox: mpsc::Receiver<ClientJsonRpcMessage>,
    events: mpsc::Sender<String>,
}

impl SseSessions {
    pub fn new(calls: Arc<Calls>) -> Self {
        Self { calls, open: Mutex::default() }
    }

    /// `path` is the one that the GET came to.
    pub fn open(self: &Arc<Self>, caller: Arc<Caller>, lease: Lease, path: &str) -> Response {
        let (id, ending) = (uuid::Uuid::new_v4().to_string(), CancellationToken::new());
        let ((to_inbox, inbox), (events, mut to_client)) = (mpsc::channel(1), mpsc::channel(1));
        let first = format!("event: endpoint\ndata: {}\n\n", self.messages_url(&caller, path, &id));
        self.open.lock().insert(id.clone(), Mailbox { owner: caller.clone(), inbox: to_inbox, ending: ending.clone() });

        let session = Session {
            changes: Changes::from_now(self.calls.clone(), caller.clone()),
            handler: Handler::new(self.calls.clone(), Visit::new(caller, Via::Session(ending.clone()))),
            ending: ending.clone(),
            is_legacy: true,
        };
        let (sessions, client_left) = (self.clone(), ending.clone().drop_guard());
        tokio::spawn(async move {
            let close = async {
                ending.run_until_cancelled(lease.end()).await;
                sessions.open.lock().remove(&id);
                ending.cancel();
            };
            tokio::join!(session.serve(Wire { inbox, events }), close);
        });
        events::respond(stream::iter([first]).chain(stream::poll_fn(move |context| {
            let _held_by_the_response = &client_left;
            to_client.poll_recv(context)
        })))
    }

    /// Another caller's session is as good as none, so an id that shows in a proxy's log is worth nothing.
    pub fn mailbox(&self, caller: &Caller, head: &Parts) -> Result<Mailbox, Problem> {
        let mut query = url::form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes());
        let mailbox =
            query.find(|(name, _)| name == "sessionId").and_then(|(_, id)| self.open.lock().get(&*id).cloned());
        mailbox.filter(|it| it.owner.id() == caller.id() && it.owner.endpoint == caller.endpoint).ok_or_else(no_session)
    }

    /// Behind a proxy that takes a prefix off, only a relative path is right both through it and around it.
    fn messages_url(&self, caller: &Caller, path: &str, id: &str) -> String {
        let has_prefix = self.calls.own_url().splitn(4, '/').count() == 4;
        let root = if has_prefix { format!("./{}", "../".repeat(path.matches('/').count() - 1)) } else { "/".into() };
        let endpoint = caller.endpoint.as_ref().map_or(String::new(), |name| format!("{name}/"));
        format!("{root}mcp/{endpoint}messages?sessionId={id}")
    }
}

impl Mailbox {
    pub fn via(&self) -> Via {
        Via::Session(self.ending.clone())
    }

    pub async fn deliver(&self, mut message: ClientJsonRpcMessage, handler: Handler) -> Result<(), Problem> {
        if let JsonRpcMessage::Request(request) = &mut message {
            request.request.extensions_mut().insert(handler);
        }
        let sent = self.ending.run_until_cancelled(self.inbox.send(message)).await;
        sent.and_then(Result::ok).ok_or_else(no_session)
    }
}

fn no_session() -> Problem {
    let message = "You have no open stream with this sessionId on this process. Open a new one. With several \
                   replicas, use Streamable HTTP or keep each client on one replica.";
    Problem::new(StatusCode::NOT_FOUND, message)
}

impl Transport<RoleServer> for Wire {
    type Error = axum::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = Result<(), axum::Error>> + Send + 'static {
        let events = self.events.clone();
        async move {
            let json = serde_json::to_string(&message).map_err(axum::Error::new)?;
            events.send(format!("event: message\ndata: {json}\n\n")).await.map_err(axum::Error::new)
        }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.inbox.recv().await
    }

    async fn close(&mut self) -> Result<(), axum::Error> {
        Ok(())
    }
}
