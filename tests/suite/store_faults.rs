//! When the store fails, no write goes unrecorded and plain reads go on.

use std::{fs, sync::Arc};

use futures::{StreamExt, future::join_all, stream::FuturesUnordered};
use hookgate::{
    domain::{Moment, Record, Secret, State, StoreLocation},
    store::{Applied, Store, StoreError},
};

use crate::support::*;

on_both_stores!(
    writes_are_refused_while_it_is_away,
    an_outcome_is_told_at_once_and_saved_when_it_is_back,
    an_outcome_that_was_told_outlives_its_process,
    a_success_that_is_set_aside_cannot_be_settled_as_not_sent,
    a_callback_is_told_to_come_again,
    one_from_a_newer_version_is_refused_by_name,
    a_damaged_record_blocks_its_own_key_and_nothing_else,
    a_slow_failure_is_shared_by_all_that_wait,
);

const CATALOG: &str = "
tools:
  read: { description: A read, webhook: read, read_only: true }
  write: { description: A write, webhook: write, input: { text: Any } }
  job: { description: A job, webhook: job, result: callback }
";

fn text(text: &str) -> Value {
    json!({ "text": text })
}

async fn assert_only_reads_work(app: &TestApp) {
    let hits = app.n8n.hits("write");
    assert!(app.call("write", text("refused")).await.has_code("store_unavailable").is_retryable());
    assert_eq!(app.n8n.hits("write"), hits);
    app.call("read", json!({})).await.ok();
    assert_eq!(app.get("/readyz").await.status, 200);
}

async fn until_writes_work(app: &TestApp) {
    eventually("a write", async || (!app.call("write", text("refused")).await.is_error()).then_some(())).await;
}

async fn writes_are_refused_while_it_is_away(db: Db) {
    let (setup, outage) = Outage::of(Setup::on(db, CATALOG).await).await;
    let app = setup.start().await;
    app.call("write", text("before")).await.ok();

    outage.begin().await;
    let started_meanwhile = app.replica().await;
    tokio::join!(assert_only_reads_work(&app), assert_only_reads_work(&started_meanwhile));
    outage.end().await;

    tokio::join!(until_writes_work(&app), until_writes_work(&started_meanwhile));
    assert_eq!(app.n8n.hits("write"), 2);
}

/// The store is still away.
async fn told_during_an_outage(setup: &Setup, outage: &Outage) -> (TestApp, Reply) {
    let (app, hold) = (setup.start().await, setup.n8n.hold("write"));
    let calling = tokio::spawn(app.call("write", text("a")));
    app.n8n.request("write", 1).await;

    outage.begin().await;
    hold.release();
    let reply = calling.await.unwrap();
    assert_eq!(reply.ok()["run"], 1);
    (app, reply)
}

async fn until_nothing_is_set_aside(setup: &Setup) {
    eventually("the files to go", async || setup.files_set_aside().is_empty().then_some(())).await;
}

async fn an_outcome_is_told_at_once_and_saved_when_it_is_back(db: Db) {
    let (setup, outage) = Outage::of(Setup::on(db, CATALOG).await).await;
    let (app, reply) = told_during_an_outage(&setup, &outage).await;
    outage.end().await;

    assert_eq!(app.db.ids_in("succeeded", 1).await, [reply.id()]);
    until_nothing_is_set_aside(&setup).await;
}

async fn an_outcome_that_was_told_outlives_its_process(db: Db) {
    let (setup, outage) = Outage::of(Setup::on(db, CATALOG).await.under("umask 0")).await;
    let (mut app, reply) = told_during_an_outage(&setup, &outage).await;
    app.daemon.kill();
    outage.end().await;
    let [file] = setup.files_set_aside().try_into().unwrap();
    let kept = fs::read_to_string(&file).unwrap();
    assert_eq!(kept, r#"{"succeeded":{"json":{"run":1,"got":{"text":"a"}}}}"#);
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&file.metadata().unwrap()) & 0o777, 0o600);

    // Half a file tells nothing, so the call is given up. The whole one then counts as a late answer.
    fs::write(&file, &kept[..20]).unwrap();
    app.db.end_leases().await;
    app.restart().await;
    app.db.ids_in("unknown", 1).await;
    fs::write(&file, kept).unwrap();
    until_nothing_is_set_aside(&setup).await;

    let again = app.call("write", text("a")).await;
    assert_eq!((again.id(), again.ok()), (reply.id(), reply.ok()));
    assert_eq!(app.n8n.hits("write"), 1);
}

async fn a_success_that_is_set_aside_cannot_be_settled_as_not_sent(db: Db) {
    let (setup, outage) = Outage::of(Setup::on(db, CATALOG).await).await;
    let folder = setup.folder().join(".local/state/hookgate");
    let setup = setup.env("HOOKGATE_UNSAVED_FOLDER", folder.to_str().unwrap()).env("XDG_STATE_HOME", "/dev/null");
    let (mut app, reply) = told_during_an_outage(&setup, &outage).await;
    app.daemon.kill();
    outage.end().await;
    let given_up = r#"state = 'unknown', body = replace(body, '"state":"running"', '"state":"unknown"')"#;
    app.db.execute(&format!("UPDATE hookgate_calls SET {given_up}")).await;
    let file = setup.files_set_aside().remove(0);

    assert_contains(app.operate(&["calls", "settle", reply.id(), "not_sent"]).await.failure(), "succeeded");
    assert!(!file.exists());

    // A restored copy of the store does not know the original's calls, and leaves their files until the retention.
    let [recent, old] = [Store::new(None).now(), Moment(0)].map(|made| file.with_file_name(Store::new_id(made)));
    fs::write(&recent, "{}").unwrap();
    fs::write(&old, "{}").unwrap();
    app.restart().await;
    eventually("the old file to go", async || (!old.exists()).then_some(())).await;
    assert!(recent.exists());
}

#[tokio::test]
async fn an_outcome_that_cannot_even_be_set_aside_is_still_told() {
    let (setup, outage) = Outage::of(Setup::new(CATALOG).await).await;
    fs::write(format!("{}.unsaved", setup.db.setting()), "in the folder's way").unwrap();

    let (app, reply) = told_during_an_outage(&setup, &outage).await;

    let warning = app.daemon.line("an outcome is only in memory; it is lost if this process dies", 1).await;
    assert_eq!((&warning["id"], &warning["state"]), (&json!(reply.id()), &json!("succeeded")));
    assert_contains(warning["error"].as_str().unwrap(), "calls.db.unsaved");
    fs::remove_file(format!("{}.unsaved", setup.db.setting())).unwrap();
    eventually("another try", async || setup.files_set_aside().pop()).await;
}

async fn a_callback_is_told_to_come_again(db: Db) {
    let (setup, outage) = Outage::of(Setup::on(db, CATALOG).await).await;
    let app = setup.start().await;
    let calling = tokio::spawn(app.call("job", json!({})));
    let job = app.n8n.request("job", 1).await;
    let post = async || app.post_to(job.callback_url(), json!({ "pages": 3 })).await.status;

    outage.begin().await;
    assert_eq!(post().await, 503);
    outage.end().await;

    eventually("the callback to be taken", async || (post().await == 200).then_some(())).await;
    assert_eq!(calling.await.unwrap().ok()["pages"], 3);
}

async fn one_from_a_newer_version_is_refused_by_name(db: Db) {
    let mut app = TestApp::on(db, CATALOG).await;
    app.call("write", text("a")).await.ok();
    app.stop().await;
    app.db.execute("UPDATE hookgate_meta SET value = '99' WHERE name = 'format'").await;
    app.db.execute("UPDATE hookgate_meta SET value = '7.1.0' WHERE name = 'written_by'").await;

    let mut daemon = app.spawn();

    assert!(!daemon.exit().await.success());
    assert_contains(&daemon.log(), "Hookgate 7.1.0");
    assert_contains(app.cli(&["calls", "list"]).await.failure(), "Hookgate 7.1.0");
    assert_eq!(app.db.texts("SELECT value FROM hookgate_meta WHERE name = 'format'").await, ["99"]);
}

async fn a_damaged_record_blocks_its_own_key_and_nothing_else(db: Db) {
    let mut app = TestApp::on(db, CATALOG).await;
    let _hold = app.n8n.hold("write");
    for (index, name) in ["damaged", "sound"].into_iter().enumerate() {
        tokio::spawn(app.client().try_call("write", text(name)));
        app.n8n.request("write", index + 1).await;
    }
    let [damaged, sound] = app.db.ids_in("running", 2).await.try_into().unwrap();
    app.daemon.kill();
    app.db.end_leases().await;
    app.db.execute(&format!("UPDATE hookgate_calls SET body = '{{' WHERE id = '{damaged}'")).await;
    app.restart().await;

    app.call("write", text("damaged")).await.has_code("store_unavailable");
    app.client().outcome_of(&sound).await.has_state("unknown");
    assert_eq!(app.n8n.hits("write"), 2);
    assert_contains(app.cli(&["calls", "list"]).await.ok(), &sound);
    let listed = app.cli(&["calls", "list", "--json"]).await;
    assert_contains(listed.ok(), &sound);
    assert_lacks(listed.ok(), &damaged);
    assert_contains(app.cli(&["calls", "show", &damaged]).await.failure(), &format!("{damaged} is damaged"));
    app.db.execute(&format!("UPDATE hookgate_calls SET state = '?' WHERE id = '{damaged}'")).await;
    assert_contains(app.cli(&["calls", "list"]).await.ok(), &sound);
}

async fn a_slow_failure_is_shared_by_all_that_wait(db: Db) {
    let app = TestApp::on(db, CATALOG).await;
    app.call("write", text("pattern")).await.ok();
    let (store, pattern) = (Store::new(Some(app.db.location())), app.db.records().await.remove(0));
    store.connect().await.unwrap();
    let copy = |_| Arc::new(Record { id: Store::new_id(store.now()), key: None, ..pattern.clone() });
    let records: Vec<_> = (0..600).map(copy).collect();

    let turn = app.db.block_writes().await;
    let mut claims: FuturesUnordered<_> = records.iter().map(|record| store.claim(record, &[], None)).collect();
    assert!(claims.next().await.unwrap().is_err());
    drop(turn);

    assert!(claims.all(async |claim| matches!(claim, Err(StoreError::Unavailable(_)))).await);
    assert_eq!(store.claim(&records[0], &[], None).await.unwrap(), Applied::Done);
}

#[tokio::test]
async fn a_file_that_is_no_store_stops_the_start_and_is_left_as_it_is() {
    let setup = Setup::new(CATALOG).await;
    let content = "This is a letter, and no database.\n".repeat(200);
    fs::write(setup.db.setting(), &content).unwrap();

    let mut daemon = setup.spawn();

    assert!(!daemon.exit().await.success());
    assert_contains(&daemon.log(), "not a database");
    assert_eq!(fs::read_to_string(setup.db.setting()).unwrap(), content);
}

#[tokio::test]
async fn a_file_that_another_program_has_locked_refuses_writes() {
    let app = TestApp::start(CATALOG).await;
    app.call("write", text("before")).await.ok();

    let turn = app.db.block_writes().await;
    assert_only_reads_work(&app).await;
    drop(turn);

    until_writes_work(&app).await;
}

#[cfg(unix)]
#[tokio::test]
async fn a_full_disk_refuses_writes_and_loses_none() {
    // A limit on the size of files, here 1 MiB, fails a write as a full disk does.
    let setup = Setup::new(CATALOG).await;
    setup.n8n.answers("write", Answer::json(json!({})));
    let mut app = setup.clone().under("trap '' XFSZ; ulimit -f 2048").start().await;
    let large = |n: usize| text(&format!("{n}{}", "x".repeat(50_000)));

    let mut taken = 0;
    while !app.call("write", large(taken)).await.is_error() {
        taken += 1;
        assert!(taken < 100, "the disk never filled");
    }
    app.call("write", large(1000)).await.has_code("store_unavailable");
    app.call("read", json!({})).await.ok();
    assert!(taken > 0 && app.n8n.hits("write") == taken);

    app.daemon.kill();
    let roomy = setup.start().await;
    roomy.db.end_leases().await;
    for n in 0..taken {
        assert_ne!(roomy.call("write", large(n)).await.code(), "store_unavailable");
    }
    assert!(roomy.n8n.requests("write")[taken..].iter().all(|request| request.arguments() == large(taken)));
}

#[cfg(unix)]
#[tokio::test]
async fn its_files_are_for_their_owner_only() {
    use std::os::unix::fs::PermissionsExt;
    let setup = Setup::new(CATALOG).await.env("HOOKGATE_STORE", "").under("umask 0");
    let app = setup.start().await;
    app.call("write", text("a")).await.ok();

    let folder = app.folder().join(".local/state/hookgate");
    let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    let modes: Vec<_> = fs::read_dir(&folder).unwrap().map(|entry| mode(entry.unwrap().path())).collect();
    assert_eq!((mode(folder), modes), (0o700, vec![0o600; 3]));
}

#[tokio::test]
async fn a_catalog_of_plain_reads_makes_none_until_it_needs_one() {
    let app = TestApp::start("tools: { read: { description: A read, webhook: read, read_only: true } }").await;
    app.call("read", json!({})).await.ok();
    assert!(!fs::exists(app.db.setting()).unwrap());

    app.reload(CATALOG).await;

    app.call("write", text("a")).await.has_state("succeeded");
}

#[tokio::test]
async fn a_server_that_refuses_or_says_nothing_holds_up_no_call() {
    let (closed, silent) = (ClosedPort::reserve(), tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap());
    let addresses = [closed.url().replace("http://", ""), silent.local_addr().unwrap().to_string()];
    for (address, cause) in addresses.into_iter().zip(["refused", "in time"]) {
        let store = format!("postgres://hookgate:store-password@{address}/calls");
        let app = Setup::new(CATALOG).await.env("HOOKGATE_STORE", &store).start().await;

        // Were each to wait for a connection in turn, the last would outlast the client.
        join_all((0..40).map(|_| assert_only_reads_work(&app))).await;

        assert_contains(app.daemon.line("call refused", 1).await["error"].as_str().unwrap(), cause);
        assert_lacks(&app.daemon.log(), "store-password");
    }
}

#[tokio::test]
#[ignore = "needs the server at HOOKGATE_TEST_POSTGRES"]
async fn postgres_connections_that_go_silent_are_replaced() {
    let db = Db::postgres().await;
    let Db::Postgres(url) = &db else { unreachable!() };
    let (proxy, mut url) = Proxy::before(url).await;
    url.query_pairs_mut().append_pair("sslmode", "disable");
    let store = Store::new(Some(StoreLocation::Postgres(Secret::new(url))));
    store.connect().await.unwrap();

    // More than the pool has connections.
    proxy.silence_at(b"count(*)");
    assert!(join_all((0..16).map(|_| store.count(State::Queued))).await.iter().all(Result::is_err));
    proxy.mend();

    assert_eq!(eventually("an answer", async || store.count(State::Queued).await.ok()).await, 0);
}

#[tokio::test]
#[ignore = "needs the server at HOOKGATE_TEST_POSTGRES"]
async fn postgres_keeps_no_session_waiting_for_a_write_that_was_given_up() {
    let db = Db::postgres().await;
    let store = Store::new(Some(db.location()));
    store.connect().await.unwrap();

    let _turn = db.block_writes().await;
    store.renew_lease().await.unwrap_err();

    let waiting = "SELECT query FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
    eventually("the wait to end", async || db.texts(waiting).await.is_empty().then_some(())).await;
}

#[tokio::test]
async fn a_restored_backup_knows_the_calls_before_it_and_none_after() {
    let mut app = TestApp::start(CATALOG).await;
    let backup = app.folder().join("backup.db").display().to_string();
    let before = app.call("write", text("before")).await;
    app.db.execute(&format!("VACUUM INTO '{backup}'")).await;
    app.call("write", text("after")).await.ok();

    app.setup = app.setup.clone().env("HOOKGATE_STORE", &backup);
    app.restart().await;

    assert_eq!(app.call("write", text("before")).await.ok(), before.ok());
    assert_eq!(app.call("write", text("after")).await.ok()["run"], 3);
}
