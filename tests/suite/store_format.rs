//! A store that a released version wrote opens whole, and its keys, locks and links still hold.
//!
//! A file in `tests/stores` is never edited. For a new format, run this file with `HOOKGATE_TEST_DUMP_TO` at a new one.

use std::{collections::HashSet, env, fs};

use hookgate::{
    domain::{Record, State, digest::Digest},
    store::{Filter, Store},
};
use regex::{Captures, Regex};
use strum::VariantArray;

use crate::support::{n8n::Row, *};

on_both_stores!(format_1_is_read_without_loss, format_1_still_keeps_its_promises);

const CATALOG: &str = include_str!("../stores/catalog.yaml");
const FORMAT_1: &str = include_str!("../stores/format-1.sql");

fn case(name: &str) -> Value {
    json!({ "case": name })
}

/// Moves every moment forward, so that no window or deadline has passed.
fn as_if_just_written(dump: &str) -> String {
    let moments = Regex::new(r"\b\d{13}\b").unwrap();
    let millis = |text: &str| text.parse::<i64>().unwrap();
    let first = moments.find_iter(dump).map(|found| millis(found.as_str())).min().unwrap();
    let age = jiff::Timestamp::now().as_millisecond() - first;
    moments.replace_all(dump, |found: &Captures| (millis(&found[0]) + age).to_string()).into_owned()
}

fn assert_every_state<'a>(records: impl Iterator<Item = &'a Record>) {
    let states: HashSet<_> = records.map(|record| record.state).collect();
    assert_eq!(states, State::VARIANTS.iter().copied().collect());
}

async fn format_1_is_read_without_loss(db: Db) {
    db.execute(FORMAT_1).await;
    let bodies = db.texts("SELECT body FROM hookgate_calls ORDER BY id DESC").await;

    let (store, all) = (Store::new(Some(db.location())), Filter::default());
    let records = store.records_of(&all, store.list(&all, 100).await.unwrap().calls).await.unwrap();

    assert_every_state(records.iter().map(AsRef::as_ref));
    let written: Vec<Value> = bodies.iter().map(|body| serde_json::from_str(body).unwrap()).collect();
    assert_eq!(json!(records), json!(written));
}

async fn format_1_still_keeps_its_promises(db: Db) {
    let setup = Setup::on(db, CATALOG).await;
    // Each run has its stand-in on another port.
    let address = format!("@{}", Digest::new("address").text(&setup.n8n.url).finish());
    setup.db.execute(&Regex::new("@[0-9a-f]{32}").unwrap().replace_all(&as_if_just_written(FORMAT_1), address)).await;
    let app = setup.start().await;
    let outcome = async |reply: Reply| app.client().outcome_of(reply.id()).await;

    assert_eq!(app.call("named", case("json")).await.ok()["text"], "Grüße");
    app.client().meta("hookgate/idempotency-key", "k").call("write", case("text")).await.has_state("succeeded");
    app.call("write", case("file")).await.has_state("succeeded");
    app.call("write", json!({ "case": "unknown", "shelf": 1 })).await.has_state("unknown");
    app.call("write", json!({ "case": "locked out", "shelf": 1 })).await.has_state("queued");
    assert_eq!(app.n8n.hits("write"), 0);
    outcome(app.call("named", case("quoted")).await).await.ok();

    let waiting = app.call("gated", case("awaiting")).await;
    assert_contains(FORMAT_1, waiting.id());
    app.operate(&["calls", "approve", waiting.id()]).await.ok();
    outcome(waiting).await.ok();

    let callback = FORMAT_1.lines().find_map(|line| line.strip_prefix("-- The running call's callback: ")).unwrap();
    let running = app.call("job", json!({})).await;
    assert_eq!(app.post_to(&app.url(callback), json!({ "pages": 3 })).await.status, 200);
    assert_eq!(outcome(running).await.ok()["pages"], 3);
}

#[tokio::test]
async fn this_version_can_write_a_record_in_every_state() {
    let mut app = TestApp::start(CATALOG).await;
    let finish =
        async |client: Client, tool, arguments| client.outcome_of(client.call(tool, arguments).await.id()).await;
    app.n8n.on("write", |request| match request.arguments()["case"].as_str().unwrap() {
        "json" => Answer::json(json!({ "text": "Grüße", "ratio": 0.1 })),
        "text" => Answer::of_type("text/plain", "It's done"),
        "file" => Row::named("pdf_file").replay(request),
        "result" => Answer::of_type("application/vnd.hookgate.result+json", r#"{"content": []}"#),
        "unknown" | "settled" => Answer::Reset,
        row => Row::named(row).replay(request),
    });

    for (tool, name) in [("quote", "json"), ("quote", "quoted"), ("named", "json"), ("write", "file")] {
        finish(app.client(), tool, case(name)).await.ok();
    }
    finish(app.client().meta("hookgate/idempotency-key", "k"), "write", case("text")).await.ok();
    finish(app.client(), "launch", json!({})).await.ok();
    let first = finish(app.client(), "write", case("result")).await;
    finish(app.client(), "write", json!({ "case": "result", "repeat_of": first.id() })).await.ok();
    for name in ["node_throws", "respond_immediately", "wrong_method"] {
        finish(app.client(), "write", case(name)).await;
    }
    let settled = finish(app.client(), "write", case("settled")).await;
    app.operate(&["calls", "settle", settled.id(), "succeeded"]).await.ok();
    finish(app.client(), "hasty", json!({})).await;
    for verb in ["approve", "deny", "cancel"] {
        let waiting = app.call("gated", case(verb)).await;
        app.operate(&["calls", verb, waiting.id()]).await.ok();
        app.client().outcome_of(waiting.id()).await;
    }
    finish(app.client(), "write", json!({ "case": "unknown", "shelf": 1 })).await;
    let queued = app.call("write", json!({ "case": "queued", "shelf": 1 }));
    tokio::join!(queued, app.call("gated", case("awaiting")), app.call("job", json!({})));
    let job = app.n8n.request("job", 1).await;
    app.post_to(&format!("{}/progress", job.callback_url()), json!({ "message": "Half", "progress": 1, "total": 2 }))
        .await;
    app.stop().await;

    assert_every_state(app.db.records().await.iter());
    if let Some(path) = env::var_os("HOOKGATE_TEST_DUMP_TO") {
        let callback = job.callback_url().replace(&app.url(""), "");
        fs::write(path, format!("-- The running call's callback: {callback}\n{}\n", dump(&app.db).await)).unwrap();
    }
}

/// A SQLite store as statements that both databases take.
async fn dump(db: &Db) -> String {
    let mut statements = db.texts("SELECT sql || ';' FROM sqlite_schema WHERE sql IS NOT NULL ORDER BY rowid").await;
    for table in db.texts("SELECT name FROM sqlite_schema WHERE type = 'table' ORDER BY rowid").await {
        let values = db.texts(&format!("SELECT 'quote(' || name || ')' FROM pragma_table_info('{table}')")).await;
        let values = values.join(" || ', ' || ");
        statements
            .extend(db.texts(&format!("SELECT 'INSERT INTO {table} VALUES (' || {values} || ');' FROM {table}")).await);
    }
    statements.join("\n")
}
