//! Clients that send twice, hang up and retry, and note every reply.

use std::{cell::RefCell, time::Duration};

use tokio::time::timeout;

use super::dice;
use crate::support::*;

#[derive(Clone, Debug)]
pub struct Attempt {
    pub key: u64,
    /// Of this request alone. It reaches the webhook if this request is the one that runs.
    pub trace: String,
    /// None if the connection broke.
    pub reply: Option<Reply>,
}

pub struct Clients {
    replicas: [Client; 2],
    seed: u64,
    attempts: RefCell<Vec<Attempt>>,
}

impl Clients {
    pub fn new(replicas: [Client; 2], seed: u64) -> Self {
        Self { replicas, seed, attempts: RefCell::default() }
    }

    pub fn attempts(&self) -> Vec<Attempt> {
        self.attempts.take()
    }

    /// Retries until a reply names a call that holds the key.
    pub async fn write(&self, key: u64) {
        let mut dice = dice(self.seed, "client", key);
        eventually("a write to be taken", async || {
            let replica = dice.usize(0..2);
            let is_taken = match dice.u8(0..10) {
                0 => self.attempt(key, replica, Duration::from_millis(dice.u64(0..30))).await,
                1 | 2 => tokio::join!(self.attempt(key, 0, PATIENCE), self.attempt(key, 1, PATIENCE)) != (false, false),
                _ => self.attempt(key, replica, PATIENCE).await,
            };
            is_taken.then_some(())
        })
        .await;
    }

    /// One more retry when all is calm, which would run any write whose record was lost.
    pub async fn write_calmly(&self, key: u64) {
        eventually("a last reply", async || self.attempt(key, key as usize % 2, PATIENCE).await.then_some(())).await;
    }

    async fn attempt(&self, key: u64, replica: usize, patience: Duration) -> bool {
        let trace = uuid::Uuid::new_v4().simple().to_string();
        let client = self.replicas[replica].clone().header("traceparent", &format!("00-{trace}-00f067aa0ba902b7-01"));
        let tool = ["named", "supplied", "unnamed", "locked"][key as usize % 4];
        let client = if tool == "supplied" { client.header("idempotency-key", &key.to_string()) } else { client };

        let exchange = timeout(patience, client.try_call(tool, json!({ "key": key }))).await;

        let reply = exchange.ok().and_then(Result::ok).map(|exchange| exchange.reply());
        let holds_key = |reply: &Reply| reply.code() == "duplicate" || !["", "not_sent"].contains(&reply.state());
        let is_taken = reply.as_ref().is_some_and(holds_key);
        self.attempts.borrow_mut().push(Attempt { key, trace, reply });
        is_taken
    }
}
