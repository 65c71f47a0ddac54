//! The real binary, a stand-in for n8n, clients and stores.

mod app;
mod client;
mod database;
mod events;
mod issuer;
pub mod mcp_server;
pub mod n8n;
mod operator;
mod outage;
mod process;
mod proxy;
mod reply;
pub mod sending;

pub use serde_json::{Value, json};

pub(crate) use self::database::on_both_stores;
pub use self::{
    app::{CLIENT_KEY, OPERATOR_KEY, OTHER_KEY, SIGNING_SECRET, Setup, TestApp},
    client::{Client, Exchange},
    database::Db,
    events::{Events, LIST_CHANGED, SseSession},
    issuer::{AUDIENCE, Issuer, Signer, now},
    n8n::{Answer, N8n, PATIENCE, Request, eventually, http},
    operator::{FINANCE_KEY, REFUNDS},
    outage::Outage,
    process::{Output, Process},
    proxy::{ClosedPort, Proxy},
    reply::Reply,
};

/// For work that would take hours if it grew with the square of its input.
#[track_caller]
pub fn ends<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let (done, result) = std::sync::mpsc::channel();
    std::thread::spawn(move || done.send(work()));
    result.recv_timeout(PATIENCE).expect("the work to end")
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

#[track_caller]
pub fn assert_lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "{part:?} is in:\n{text}");
}
