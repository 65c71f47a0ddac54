//! Retrying clients, against two replicas that are killed, a network that drops, and a store that goes away.
//!
//! `HOOKGATE_TEST_WRITES` and `HOOKGATE_TEST_KILLS` set the size. `HOOKGATE_TEST_SEED` decides every choice, though
//! not the timing.

mod audit;
mod clients;
mod workflow;

use std::{cell::Cell, env, time::Duration};

use fastrand::Rng;
use futures::{StreamExt, stream};
use tokio::time::sleep;

use self::{clients::Clients, workflow::Workflow};
use crate::support::*;

on_both_stores!(no_write_runs_twice_and_no_reply_lies);

const CATALOG: &str = "
server: { reply_within: 500ms }
tools:
  named: { description: A named key, webhook: write, input: { key: integer }, dedupe: { by: [key] } }
  supplied: { description: The client's key, webhook: write, input: { key: integer } }
  unnamed: { description: Keyed by its arguments, webhook: write, input: { key: integer }, dedupe: { window: 24h } }
  locked: { description: With a lock, webhook: write, input: { key: integer }, dedupe: { by: [key] }, lock: { a: key } }
";

const CLIENTS_AT_ONCE: usize = 16;

fn setting(name: &str, default: u64) -> u64 {
    env::var(name).map_or(default, |text| text.parse().expect("a number"))
}

/// The choices about one thing depend on no other's.
fn dice(seed: u64, purpose: &str, number: u64) -> Rng {
    let hash = hookgate::domain::digest::sha256(format!("{seed} {purpose} {number}").as_bytes());
    Rng::with_seed(u64::from_le_bytes(hash[..8].try_into().unwrap()))
}

async fn no_write_runs_twice_and_no_reply_lies(db: Db) {
    let (writes, kills) = (setting("HOOKGATE_TEST_WRITES", 300), setting("HOOKGATE_TEST_KILLS", 6));
    let seed = setting("HOOKGATE_TEST_SEED", 1);
    let (setup, outage) = Outage::of(Setup::on(db, CATALOG).await).await;
    let workflow = Workflow::install(&setup.n8n, seed);
    let to_n8n = Proxy::to(setup.n8n.url.replace("http://", "")).await;
    let setup = setup.env("N8N_URL", &format!("http://{}", to_n8n.address));
    let mut replicas = [setup.start().await, setup.start().await];
    let clients = Clients::new(replicas.each_ref().map(TestApp::client), seed);

    // The faults keep step with the writes, so that each one meets calls in flight.
    let (begun, allowed) = (Cell::new(0), Cell::new(0));
    let write = async |key| {
        eventually("the faults to catch up", async || (key < allowed.get()).then_some(())).await;
        begun.set(begun.get() + 1);
        clients.write(key).await;
    };
    let faults = async {
        for round in 1..=kills {
            let (mut dice, due) = (dice(seed, "fault", round), |round| writes * round / (kills + 1));
            allowed.set(due(round + 1));
            eventually("more writes", async || (begun.get() >= due(round)).then_some(())).await;
            if round % 3 == 0 {
                outage.begin().await;
                sleep(Duration::from_millis(dice.u64(0..300))).await;
            } else if round % 3 == 1 {
                to_n8n.cut();
                to_n8n.mend();
            }
            let victim = &mut replicas[dice.usize(0..2)];
            victim.daemon.kill();
            if round % 3 == 0 {
                outage.end().await;
            }
            victim.restart().await;
        }
        allowed.set(writes);
    };
    tokio::join!(stream::iter(0..writes).for_each_concurrent(CLIENTS_AT_ONCE, &write), faults);

    let in_progress = "SELECT id FROM hookgate_calls WHERE state IN ('queued', 'running')";
    eventually("every call to end", async || setup.db.texts(in_progress).await.is_empty().then_some(())).await;
    eventually("every outcome to be saved", async || setup.files_set_aside().is_empty().then_some(())).await;
    stream::iter(0..writes).for_each_concurrent(CLIENTS_AT_ONCE, |key| clients.write_calmly(key)).await;

    println!("seed {seed}, {writes} writes, {kills} kills, {} store outages", kills / 3);
    audit::check(&clients.attempts(), &workflow.runs(), &setup.db.records().await);
}
