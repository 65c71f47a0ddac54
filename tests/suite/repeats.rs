//! A model can do the same thing again on purpose, and never by a blind retry.

use futures::future::join_all;

use crate::support::*;

on_both_stores!(
    open_close_open_is_a_duplicate_until_it_names_the_first,
    a_call_has_one_successor,
    only_the_callers_own_finished_call_on_that_key_can_be_repeated,
    a_repeat_that_never_ran_gives_the_key_back,
);

const CATALOG: &str = "
tools:
  open: { description: Opens, webhook: open, input: { door: The door } }
  close: { description: Closes, webhook: close, input: { door: The door } }
  look: { description: A read, webhook: look, read_only: true }
  pay: { description: Keyed by door, webhook: pay, input: { door: The door }, dedupe: { by: [door] } }
";

fn door() -> Value {
    json!({ "door": "front" })
}

fn again(id: &str) -> Value {
    json!({ "door": "front", "repeat_of": id })
}

async fn open_close_open_is_a_duplicate_until_it_names_the_first(db: Db) {
    let app = TestApp::on(db, CATALOG).await;
    let first = app.call("open", door()).await;
    app.call("look", json!({})).await.ok();
    app.client().key(OTHER_KEY).call("close", door()).await.ok();
    assert_eq!(app.call("open", door()).await.ok(), first.ok());

    app.call("close", door()).await.ok();
    let refused = app.call("open", door()).await;
    assert!(!refused.has_code("duplicate").says("repeat_of").says(first.id()).is_retryable());

    assert_eq!(*app.call("open", again(first.id())).await.ok(), json!({ "run": 2, "got": door() }));
}

async fn a_call_has_one_successor(db: Db) {
    let app = TestApp::on(db, CATALOG).await;
    let replicas = [app.replica().await, app];
    let app = &replicas[0];
    let first = app.call("open", door()).await;

    let repeats = join_all(replicas.iter().cycle().take(10).map(|app| app.call("open", again(first.id())))).await;
    assert!(repeats.iter().all(|reply| reply.ok()["run"] == 2));
    assert_eq!(app.call("open", door()).await.ok()["run"], 2);

    assert_eq!(app.call("open", again(repeats[0].id())).await.ok()["run"], 3);
    assert!(app.call("open", again(first.id())).await.is_error());
    assert_eq!(app.n8n.hits("open"), 3);
}

async fn only_the_callers_own_finished_call_on_that_key_can_be_repeated(db: Db) {
    let app = TestApp::on(db, CATALOG).await;
    app.n8n.answers("close", Answer::Reset);
    let (opened, paid) = (app.call("open", door()).await, app.call("pay", door()).await);
    let unknown = app.call("close", door()).await;

    let refused = [
        app.call("open", again("0123456789abcdef0123456789abcdef")).await,
        app.call("open", again(paid.id())).await,
        app.call("open", json!({ "door": "back", "repeat_of": opened.id() })).await,
        app.call("open", json!({ "door": "front", "repeat_of": true })).await,
        app.client().key(OTHER_KEY).call("open", again(opened.id())).await,
        app.call("pay", again(paid.id())).await,
        app.call("close", again(unknown.has_state("unknown").id())).await,
    ];

    assert!(refused.iter().all(Reply::is_error), "{refused:#?}");
    assert_eq!(["open", "pay", "close"].map(|path| app.n8n.hits(path)), [1, 1, 1]);
}

async fn a_repeat_that_never_ran_gives_the_key_back(db: Db) {
    let app = TestApp::on(db, CATALOG).await;
    let first = app.call("open", door()).await;
    app.n8n.on("open", |request| n8n::Row::named("jwt_auth_wrong_secret").replay(request));
    app.call("open", again(first.id())).await.has_state("not_sent");
    app.n8n.answers("open", Answer::json(json!({ "run": "second" })));

    assert_eq!(app.call("open", door()).await.ok(), first.ok());
    assert_eq!(app.call("open", again(first.id())).await.ok()["run"], "second");
}
