//! A changed catalog is served whole or not at all, however it was saved.
#![cfg(unix)]

use std::{
    cell::Cell,
    fs,
    io::Write,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use crate::support::*;

/// The two bound arguments show a catalog that is half one edition and half another.
fn edition(number: usize) -> String {
    let tool = |read_only| {
        format!("{{ description: A tool, webhook: hook, read_only: {read_only}, fixed: {{ a: {number}, b: {number} }}")
    };
    Setup::completed(&format!("tools:\n  read: {} }}\n  write: {}, dedupe: false }}\n", tool(true), tool(false)))
}

async fn served(app: &TestApp, tool: &str) -> usize {
    let reply = app.call(tool, json!({})).await;
    let got = &reply.ok()["got"];
    assert_eq!(got["a"], got["b"]);
    got["a"].as_u64().unwrap() as usize
}

async fn until_served(app: &TestApp, number: usize) {
    eventually(&format!("edition {number}"), async || (served(app, "read").await == number).then_some(())).await;
}

fn rename_onto(path: &Path, text: &str) {
    let draft = path.with_file_name(".draft");
    fs::write(&draft, text).unwrap();
    fs::rename(draft, path).unwrap();
}

/// Points `link` at a new folder and removes the old one, as the kubelet and git-sync do.
fn flip(link: &Path, text: &str) {
    let (old, name) = (fs::canonicalize(link), format!("..{}", uuid::Uuid::new_v4()));
    fs::create_dir_all(link.with_file_name(&name)).unwrap();
    fs::write(link.with_file_name(&name).join("hookgate.yaml"), text).unwrap();
    symlink(name, link.with_file_name("..next")).unwrap();
    fs::rename(link.with_file_name("..next"), link).unwrap();
    old.into_iter().for_each(|old| fs::remove_dir_all(old).unwrap());
}

/// Edition 0 in a ConfigMap's layout, and its `..data` link.
async fn config_map() -> (Setup, PathBuf) {
    let mut setup = Setup::new("").await;
    let mount = setup.folder().join("mount");
    flip(&mount.join("..data"), &edition(0));
    setup.config = mount.join("hookgate.yaml");
    symlink("..data/hookgate.yaml", &setup.config).unwrap();
    (setup, mount.join("..data"))
}

#[tokio::test]
async fn as_editors_save() {
    let app = TestApp::start(&edition(0)).await;

    rename_onto(&app.config, &edition(1));
    until_served(&app, 1).await;
    fs::write(&app.config, edition(2)).unwrap();
    until_served(&app, 2).await;
    fs::rename(&app.config, app.config.with_extension("yaml~")).unwrap();
    fs::write(&app.config, edition(3)).unwrap();
    until_served(&app, 3).await;

    let loads = [app.daemon.line("catalog loaded", 3).await, app.daemon.line("catalog loaded", 4).await];
    assert_ne!(loads[0]["revision"], loads[1]["revision"]);
}

#[tokio::test]
async fn as_a_config_map_swaps_whether_its_file_or_its_folder_is_named() {
    let (mut setup, data) = config_map().await;
    let by_file = setup.start().await;
    setup.config.pop();
    let by_folder = setup.start().await;

    for number in 1..=2 {
        flip(&data, &edition(number));
        until_served(&by_file, number).await;
        until_served(&by_folder, number).await;
    }
}

#[tokio::test]
async fn as_git_sync_flips_a_link() {
    let mut setup = Setup::new("").await;
    let current = setup.folder().join("repository/current");
    flip(&current, &edition(0));
    setup.config = current.join("hookgate.yaml");
    let app = setup.start().await;

    for number in 1..=2 {
        flip(&current, &edition(number));
        until_served(&app, number).await;
    }
}

#[tokio::test]
async fn when_a_file_joins_or_leaves_the_folder() {
    let mut setup = Setup::new("").await;
    setup.config = setup.folder().join("catalog");
    fs::create_dir(&setup.config).unwrap();
    fs::write(setup.config.join("a.yaml"), edition(0)).unwrap();
    let app = setup.start().await;
    let is_listed = async || app.client().tool_names().await.contains(&"extra".into());

    fs::write(app.config.join("b.toml"), "[tools.extra]\ndescription = 'More'\nwebhook = 'extra'\n").unwrap();
    eventually("the tool to come", async || is_listed().await.then_some(())).await;
    fs::remove_file(app.config.join("b.toml")).unwrap();
    eventually("the tool to go", async || (!is_listed().await).then_some(())).await;
}

#[tokio::test]
async fn on_a_mount_without_events_by_itself_and_on_sighup() {
    let setup = Setup::new(&edition(0)).await;
    // A write through a hard link in another folder sends the catalog's folder no event.
    let elsewhere = tempfile::TempDir::new().unwrap();
    let twin = elsewhere.path().join("twin");
    fs::hard_link(&setup.config, &twin).unwrap();
    let app = setup.start().await;

    fs::write(&twin, edition(1)).unwrap();
    until_served(&app, 1).await;
    fs::write(&twin, edition(2)).unwrap();
    app.daemon.signal("HUP");
    until_served(&app, 2).await;
}

#[tokio::test]
async fn when_a_secret_file_changes_the_old_key_stops_working() {
    let setup = Setup::new(
        "
clients:
  agent: { key: '${file:key.txt}', tools: ['*'] }
tools:
  read: { description: A read, webhook: read, read_only: true }
",
    )
    .await;
    fs::write(setup.folder().join("key.txt"), format!("{CLIENT_KEY}\n")).unwrap();
    let app = setup.start().await;
    let status = async |key| app.client().key(key).rpc("tools/list", json!({})).await.status;
    assert_eq!([status(CLIENT_KEY).await, status(OTHER_KEY).await], [200, 401]);

    rename_onto(&app.folder().join("key.txt"), OTHER_KEY);
    app.daemon.line("catalog loaded", 2).await;

    assert_eq!([status(CLIENT_KEY).await, status(OTHER_KEY).await], [401, 200]);
}

#[tokio::test]
async fn a_bad_edit_changes_nothing_and_the_log_says_why() {
    let app = TestApp::start(&edition(0)).await;
    let misspelled = edition(1).replace("dedupe", "dedup");

    for (index, text) in [misspelled.as_str(), "tools: [", ""].into_iter().enumerate() {
        rename_onto(&app.config, text);
        app.daemon.line("reload refused", index + 1).await;
        assert_eq!(served(&app, "write").await, 0);
    }
    fs::remove_file(&app.config).unwrap();
    app.daemon.line("reload refused", 4).await;
    assert_eq!((served(&app, "read").await, app.get("/readyz").await.status), (0, 200));
    assert_contains(&app.daemon.logged("reload refused")[0].to_string(), "dedup");

    rename_onto(&app.config, &edition(2));
    until_served(&app, 2).await;
}

#[tokio::test]
async fn an_unchanged_catalog_is_not_loaded_again() {
    let app =
        TestApp::start("tools: { read: { description: A read, webhook: read, read_only: true, cache: 1h } }").await;
    app.call("read", json!({})).await.ok();

    app.daemon.signal("HUP");
    // Longer than a poll and its wait for steady content. A reload would empty the cache.
    tokio::time::sleep(std::time::Duration::from_millis(3500)).await;

    assert_eq!(app.call("read", json!({})).await.ok()["run"], 1);
}

#[tokio::test]
async fn a_running_call_keeps_the_catalog_it_began_with() {
    let shaped =
        |name: &str| format!("tools: {{ {name}: {{ description: A write, webhook: hook, jq: '{{{name}: .run}}' }} }}");
    let app = TestApp::start(&shaped("old")).await;
    let hold = app.n8n.hold("hook");
    let calling = tokio::spawn(app.call("old", json!({})));
    app.n8n.request("hook", 1).await;

    app.reload(&shaped("new")).await;
    hold.release();

    assert_eq!(*calling.await.unwrap().ok(), json!({ "old": 1 }));
    assert_eq!(*app.call("new", json!({})).await.ok(), json!({ "new": 2 }));
}

#[tokio::test]
async fn a_changed_server_setting_is_logged_as_needing_a_restart() {
    let app = TestApp::start(&edition(0)).await;

    app.reload(&format!("server: {{ name: renamed }}\n{}", edition(1))).await;

    until_served(&app, 1).await;
    eventually("the warning", async || app.daemon.log().contains("restart").then_some(())).await;
}

#[tokio::test]
async fn two_hundred_reloads_under_constant_calls_fail_none() {
    let (setup, data) = config_map().await;
    let (app, file, is_over) = (setup.start().await, data.join("hookgate.yaml"), Cell::new(false));

    let edit = async {
        for number in 1..=200 {
            let (text, refusals) = (edition(number), app.daemon.logged("reload refused").len());
            match number % 5 {
                0 => rename_onto(&file, &text),
                1 => fs::write(&file, text).unwrap(),
                2 => flip(&data, &text),
                3 => {
                    let (mut writer, (start, end)) =
                        (fs::File::create(&file).unwrap(), text.split_at(text.find("  write").unwrap()));
                    writer.write_all(start.as_bytes()).unwrap();
                    served(&app, "write").await;
                    writer.write_all(end.as_bytes()).unwrap();
                }
                _ => {
                    rename_onto(&file, &text.replace("webhook", "webhok"));
                    app.daemon.line("reload refused", refusals + 1).await;
                    continue;
                }
            }
            until_served(&app, number).await;
        }
        is_over.set(true);
    };
    let call = async |tool| {
        let mut latest = 0;
        while !is_over.get() {
            let number = served(&app, tool).await;
            assert!(number >= latest, "edition {number} came after {latest}");
            latest = number;
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
        }
    };
    tokio::join!(edit, call("read"), call("write"));
}
