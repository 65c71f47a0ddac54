//! Variables, `.env`, secret files and overrides.

use hookgate::{catalog::Source, domain::StoreLocation};

use super::{Folder, N8N, tool};
use crate::support::{Output, assert_contains};

fn name_with(written: &str, dotenv: &str) -> String {
    Folder::of(format!("server: {{ name: '{written}' }}")).with(".env", dotenv).loaded().server.name
}

#[test]
fn variables_fill_values_and_nothing_else() {
    assert_eq!(name_with("${A_NAME}-${B_NAME:-b}", "A_NAME=a"), "a-b");
    assert_eq!(name_with("${A_NAME:-b}", "A_NAME="), "b");
    assert_eq!(name_with("$${A_NAME}", "A_NAME=a"), "${A_NAME}");
    assert_eq!(name_with("${A_NAME}", "A_NAME='${file:.env}'"), "${file:.env}");
    assert_eq!(name_with("${A_NAME}", "A_NAME='x, listen: y }'"), "x, listen: y }");
}

#[test]
fn a_tool_cannot_read_a_variable() {
    let catalog = Folder::of(tool("title: '${A_NAME}', fixed: { a: '${A_NAME}' }")).with(".env", "A_NAME=a").loaded();
    assert_eq!(catalog.tools["t"].title.as_deref(), Some("${A_NAME}"));
    assert_eq!(catalog.tools["t"].fixed["a"], "${A_NAME}");
}

#[test]
fn an_empty_or_missing_secret_is_an_error() {
    let with_key = |key| Folder::of(format!("operators: {{ o: {{ key: '{key}' }} }}"));
    assert_contains(&with_key("${A_KEY}").with(".env", "A_KEY=").errors(), "A_KEY is empty");
    assert_contains(&with_key("${file:key}").with("key", "\n").errors(), "It is empty");
    assert_contains(&with_key("${file:key}").errors(), "cannot be read");
}

#[tokio::test]
async fn the_environment_wins_over_dotenv_and_other_hookgate_variables_are_ignored() {
    let folder = Folder::of(N8N).with(".env", "HOOKGATE_LISTEN=nowhere");
    assert_contains(folder.run(&["validate"]).await.failure(), "HOOKGATE_LISTEN: server.listen");
    let mut command = folder.command(&["validate"]);
    command.envs([("HOOKGATE_LISTEN", "127.0.0.1:1"), ("HOOKGATE_PORT", "tcp://127.0.0.1:1"), ("HOOKGATE_TOOLS", "x")]);
    assert_contains(Output::of(command).await.ok(), "valid");
}

#[test]
fn flags_win_over_variables_which_win_over_the_file() {
    let dotenv = "HOOKGATE_NAME=variable\nHOOKGATE_RETENTION=2d\nHOOKGATE_ALLOWED_HOSTS=a.example.com,b.example.com";
    let folder = Folder::of("server: { name: file, retention: 1d, reply_within: 9s }").with(".env", dotenv);
    let server = Source { flags: vec![("name".into(), "flag".into())], ..folder.source("") }.load().unwrap().server;
    assert_eq!((&*server.name, server.retention.as_secs(), server.reply_within.as_secs()), ("flag", 2 * 86_400, 9));
    assert_eq!(server.allowed_hosts, ["a.example.com", "b.example.com"]);
}

#[test]
fn each_catalog_has_its_own_default_store_and_a_stated_one_starts_from_its_folder() {
    let (one, other) = (Folder::of(N8N), Folder::of(N8N));
    let store = |folder: &Folder, path| folder.source(path).load().unwrap().server.store.unwrap();
    assert_eq!(store(&one, "hookgate.yaml"), store(&one, "./hookgate.yaml"));
    assert_ne!(store(&one, "hookgate.yaml"), store(&other, "hookgate.yaml"));
    let stated = Folder::of("server: { store: data/calls.db }");
    assert_eq!(store(&stated, "hookgate.yaml"), StoreLocation::Sqlite(stated.path("data/calls.db")));
}

#[test]
fn the_revision_follows_the_files_and_not_the_secrets() {
    let revision = |catalog: &str, dotenv| Folder::of(catalog).with(".env", dotenv).loaded().revision;
    let catalog = "operators: { o: { key: '${A_KEY}' } }";
    assert_eq!(revision(catalog, "A_KEY=one"), revision(catalog, "A_KEY=two"));
    assert_ne!(revision(catalog, "A_KEY=one"), revision(&catalog.replace("o:", "p:"), "A_KEY=one"));
}

#[test]
fn a_variable_cannot_stand_for_a_map_even_while_it_is_unset() {
    for text in
        ["server: ${A_MAP}", "clients: ${A_MAP}", "clients:\n  c: ${A_MAP}", "clients:\n  c:\n    jwt: ${A_MAP}"]
    {
        assert_contains(&Folder::of(text).source("").check().1.to_string(), "must be a map");
    }
}
