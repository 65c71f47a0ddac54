//! The steps of the example check, run as GitHub runs them, on a repository of two commits.

use std::{fs, path::Path, process::Command};

use super::{Folder, diff::BASE, repository};
use crate::support::{Output, Value, assert_contains};

/// Whether the check passes, and its summary.
async fn check(base: Option<&str>, head: &str, is_accepted: bool) -> (bool, String) {
    let (checkout, runner) = (Folder::empty(), Folder::empty().with("summary", ""));
    checkout.git(&["init"]).await;
    for catalog in [base, Some(head)] {
        catalog.inspect(|text| fs::write(checkout.path("hookgate.yaml"), text).unwrap());
        checkout.git(&["add", "."]).await;
        checkout.git(&["commit", "--allow-empty", "--message", "Edit"]).await;
    }
    let workflow = fs::read_to_string(repository().join("examples/pull-request/catalog-check.yml")).unwrap();
    let workflow: Value = serde_saphyr::from_str(&workflow).unwrap();
    let after_install = &workflow["jobs"]["check"]["steps"].as_array().unwrap()[2..];
    let script: Vec<_> = after_install.iter().map(|step| step["run"].as_str().unwrap()).collect();
    let binaries = Path::new(env!("CARGO_BIN_EXE_hookgate")).parent().unwrap();
    let mut bash = Command::new("bash");
    bash.args(["-eo", "pipefail", "-c", &script.join("\n")]).current_dir(checkout.path("")).env_clear();
    bash.env("PATH", format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap()));
    bash.env("CATALOG", workflow["env"]["CATALOG"].as_str().unwrap()).env("ACCEPTED", is_accepted.to_string());
    bash.env("RUNNER_TEMP", runner.path("")).env("GITHUB_STEP_SUMMARY", runner.path("summary"));
    (Output::of(bash).await.code == Some(0), runner.read("summary"))
}

#[tokio::test]
async fn a_harmless_change_passes() {
    let (passes, summary) = check(Some(BASE), &BASE.replace("description: Note", "description: A note"), false).await;
    assert!(passes);
    assert_contains(&summary, "changes description");
}

#[tokio::test]
async fn a_weaker_approval_or_a_first_catalog_needs_the_label() {
    let weaker = BASE.replace("maximum: 100", "maximum: 500");
    for (base, finding) in [(Some(BASE), "without approval"), (None, "gains writes")] {
        for is_accepted in [false, true] {
            let (passes, summary) = check(base, &weaker, is_accepted).await;
            assert_eq!(passes, is_accepted);
            assert_contains(&summary, finding);
        }
    }
}

#[tokio::test]
async fn no_label_lets_an_invalid_catalog_pass() {
    assert!(!check(Some(BASE), &BASE.replace("approvals:", "aprovals:"), true).await.0);
}
