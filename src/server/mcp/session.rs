//! A conversation over one lasting connection: stdio, or the old HTTP+SSE transport.

use std::collections::HashSet;

use rmcp::{
    ErrorData, RoleServer, Service,
    model::{
        ClientJsonRpcMessage, ClientNotification, ClientRequest, JsonRpcMessage, RequestId, ServerConfig,
        ServerJsonRpcMessage, ServerResult,
    },
    service::{NotificationContext, RequestContext, serve_directly},
    transport::Transport,
};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::{changes::Changes, handler::Handler};

/// Past this many requests without an answer on the wire, the next is not read.
const MAX_UNANSWERED: usize = 256;

pub struct Session {
    pub handler: Handler,
    pub changes: Changes,
    /// Cancelled by the end of input, or from outside. No request is read after that.
    pub ending: CancellationToken,
    /// Otherwise only a client that sent `initialize` is told of changes unasked.
    pub is_legacy: bool,
}

impl Session {
    /// Returns once every request that was read has its answer.
    pub async fn serve(mut self, wire: impl Transport<RoleServer> + 'static) {
        let wire = Draining { wire, ending: self.ending.clone(), owed: watch::Sender::default() };
        // No handshake is demanded, since an SSE client reconnects without one.
        let running = serve_directly(Dispatch(self.handler), wire, None);
        let peer = running.peer().clone();
        let tell = self.ending.run_until_cancelled(async {
            loop {
                self.changes.next().await;
                if self.is_legacy || peer.peer_info().is_some() {
                    let _ = peer.notify_tool_list_changed().await;
                }
            }
        });
        let answer = async {
            let _ = running.waiting().await;
            self.ending.cancel();
        };
        tokio::join!(tell, answer);
    }
}

/// A request that came with a credential of its own brings its handler, whose token may have other scopes and claims.
struct Dispatch(Handler);

impl Service<RoleServer> for Dispatch {
    async fn handle_request(
        &self,
        request: ClientRequest,
        mut context: RequestContext<RoleServer>,
    ) -> Result<ServerResult, ErrorData> {
        let own = context.extensions.remove::<Handler>();
        own.as_ref().unwrap_or(&self.0).handle_request(request, context).await
    }

    async fn handle_notification(
        &self,
        notification: ClientNotification,
        context: NotificationContext<RoleServer>,
    ) -> Result<(), ErrorData> {
        self.0.handle_notification(notification, context).await
    }

    fn get_info(&self) -> ServerConfig {
        self.0.get_info()
    }
}

/// Holds the end of input back until all is answered. By itself rmcp waits five seconds.
struct Draining<T> {
    wire: T,
    ending: CancellationToken,
    owed: watch::Sender<Owed>,
}

#[derive(Default)]
struct Owed {
    running: HashSet<RequestId>,
    unwritten: usize,
}

impl Owed {
    fn count(&self) -> usize {
        self.running.len() + self.unwritten
    }
}

impl<T: Transport<RoleServer> + 'static> Draining<T> {
    async fn read(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            let _ = self.owed.subscribe().wait_for(|owed| owed.count() < MAX_UNANSWERED).await;
            let message = self.wire.receive().await?;
            match &message {
                JsonRpcMessage::Request(request) => {
                    if !self.owed.send_if_modified(|owed| owed.running.insert(request.id.clone())) {
                        // Its answer could not be told from the other's.
                        let error = ErrorData::invalid_request("A request with this id is still running.", None);
                        tokio::spawn(self.write(JsonRpcMessage::error(error, Some(request.id.clone())), true));
                        continue;
                    }
                }
                JsonRpcMessage::Notification(notice) => {
                    if let ClientNotification::CancelledNotification(cancelled) = &notice.notification
                        && let Some(id) = &cancelled.params.request_id
                    {
                        self.owed.send_if_modified(|owed| owed.running.remove(id));
                    }
                }
                JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_) => {}
            }
            return Some(message);
        }
    }

    /// Only answers are counted, since rmcp may drop a notification halfway.
    fn write(
        &mut self,
        message: ServerJsonRpcMessage,
        is_answer: bool,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + use<T> {
        let (owed, count) = (self.owed.clone(), usize::from(is_answer));
        owed.send_modify(|owed| owed.unwritten += count);
        let written: futures::future::BoxFuture<'static, _> = Box::pin(self.wire.send(message));
        async move {
            let result = written.await;
            owed.send_modify(|owed| owed.unwritten -= count);
            result
        }
    }
}

impl<T: Transport<RoleServer> + 'static> Transport<RoleServer> for Draining<T> {
    type Error = T::Error;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        let answers = match &message {
            JsonRpcMessage::Response(response) => Some(response.id.clone()),
            JsonRpcMessage::Error(error) => error.id.clone(),
            JsonRpcMessage::Request(_) | JsonRpcMessage::Notification(_) => None,
        };
        let written = self.write(message, answers.is_some());
        self.owed.send_if_modified(|owed| answers.is_some_and(|id| owed.running.remove(&id)));
        written
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        let ending = self.ending.clone();
        if let Some(Some(message)) = ending.run_until_cancelled(self.read()).await {
            return Some(message);
        }
        ending.cancel();
        let _ = self.owed.subscribe().wait_for(|owed| owed.count() == 0).await;
        None
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.wire.close().await
    }
}
