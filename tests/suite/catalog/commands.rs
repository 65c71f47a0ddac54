//! `init`, `keygen`, `validate` and `completions`.

use std::{fs, os::unix::fs::PermissionsExt, process::Command};

use hookgate::{catalog::Credential, domain::digest::sha256};

use super::{Folder, N8N, tool};
use crate::support::{Output, Value, assert_contains, assert_lacks};

#[tokio::test]
async fn init_gives_a_catalog_whose_printed_keys_work() {
    let folder = Folder::empty();
    let output = folder.run(&["init", "--n8n-url", "https://n8n.example.com/it's$a/"]).await;
    let printed = output.ok();
    let settings: Value =
        serde_json::from_str(&printed[printed.find('{').unwrap()..=printed.rfind('}').unwrap()]).unwrap();
    let header = settings["mcpServers"]["hookgate"]["headers"]["Authorization"].as_str().unwrap();
    let (client_key, operator_key) = (header.strip_prefix("Bearer ").unwrap(), printed.lines().last().unwrap());

    let catalog = folder.loaded();
    let Credential::Key { hashes, .. } = &catalog.clients["assistant"].credential else { panic!("no key") };
    assert_eq!(hashes, &[sha256(client_key.as_bytes())]);
    assert!(catalog.operator_with_key(operator_key).is_some());
    assert_contains(&folder.read(".env"), "N8N_URL='https://n8n.example.com/it%27s$a'");
    assert_lacks(&folder.read(".env"), operator_key);
    assert_lacks(&folder.read("hookgate.yaml"), "hg_");
    assert_eq!(fs::metadata(folder.path(".env")).unwrap().permissions().mode() & 0o777, 0o600);
    assert_contains(folder.run(&["validate", "--deny-warnings"]).await.ok(), "valid");
}

#[tokio::test]
async fn init_keeps_the_secrets_out_of_git() {
    for rules in ["", "target", "target\r\n", ".env\n", ".env\n!.e*\n", "# .env\n"] {
        let folder = Folder::empty().with("gate/.gitignore", rules);
        folder.git(&["init", "--quiet"]).await;
        assert_contains(folder.run(&["init", "-c", "gate"]).await.ok(), r#"hookgate serve -c "gate/hookgate.yaml""#);
        assert_eq!(folder.git(&["add", "--dry-run", "."]).await, "add 'gate/.gitignore'\nadd 'gate/hookgate.yaml'\n");
        assert!(folder.read("gate/.gitignore").starts_with(rules));
    }
}

#[tokio::test]
async fn init_overwrites_nothing_and_leaves_nothing_when_it_refuses() {
    for name in ["hookgate.yaml", "hookgate.toml", ".env"] {
        let folder = Folder::empty().with(name, "mine");
        assert_contains(folder.run(&["init"]).await.failure(), &format!("{name} exists"));
        assert_eq!((folder.read(name).as_str(), fs::read_dir(folder.path("")).unwrap().count()), ("mine", 1));
    }
    let folder = Folder::empty();
    assert_contains(folder.run(&["init", "--n8n-url", "n8n:5678"]).await.failure(), "not an HTTP URL");
    assert_contains(folder.run(&["init", "-c", "a.toml"]).await.failure(), "writes YAML");
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 0);
}

#[tokio::test]
async fn keygen_gives_a_new_key_and_the_line_that_admits_it() {
    let output = Folder::empty().run(&["keygen"]).await;
    let (key, line) = output.ok().strip_prefix("key: ").unwrap().split_once('\n').unwrap();
    assert!(Folder::of(format!("operators:\n  o:\n    {line}")).loaded().operator_with_key(key).is_some());
    let next = Folder::empty().run(&["keygen", "--json"]).await.json();
    assert_ne!(next["key"], key);
    assert_eq!(next["key_sha256"], hex::encode(sha256(next["key"].as_str().unwrap().as_bytes())));
}

#[tokio::test]
async fn validate_needs_no_secret_and_touches_nothing() {
    let clients = "clients: { c: { key: '${file:absent}', tools: [t] } }\nserver: { store: calls.db }";
    let folder = Folder::of(tool("").replace("http://localhost:5678", "${URL}") + clients);
    let result = folder.run(&["validate", "--json", "--deny-warnings"]).await.json();
    assert_eq!((&result["ok"], &result["tools"]), (&true.into(), &1.into()));
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 1);
}

#[tokio::test]
async fn the_default_catalog_is_the_only_one_of_its_names() {
    assert_contains(Folder::empty().run(&["validate"]).await.failure(), "hookgate init");
    let folder = Folder::empty().with("hookgate.toml", "server.name = 'a'");
    folder.run(&["validate"]).await.ok();
    assert_contains(
        folder.with("hookgate.yml", N8N).run(&["validate"]).await.failure(),
        "both hookgate.yml and hookgate.toml",
    );
}

#[tokio::test]
async fn bash_completes_commands_and_flags() {
    let folder = Folder::empty();
    let script = folder.run(&["completions", "bash"]).await.ok().to_owned();
    let ask = "COMP_WORDS=(hookgate validate --de); COMP_CWORD=2; _hookgate hookgate --de validate; echo $COMPREPLY";
    let folder = folder.with("ask", format!("{script}\n{ask}"));
    let mut bash = Command::new("bash");
    bash.arg(folder.path("ask"));
    assert_eq!(Output::of(bash).await.ok(), "--deny-warnings\n");
    for shell in ["zsh", "fish", "powershell", "elvish"] {
        assert_contains(folder.run(&["completions", shell]).await.ok(), "deny-warnings");
    }
}
