//! `hookgate diff` as a pull request's check runs it.

use insta::assert_snapshot;

use super::{Folder, diff::BASE, tool};
use crate::support::{Output, assert_contains, assert_lacks};

fn versions(old: &str, new: &str) -> Folder {
    Folder::empty().with("old/hookgate.yaml", old).with("new/hookgate.yaml", new)
}

async fn diff(folder: &Folder, options: &[&str]) -> Output {
    folder.run(&[&["diff", "old", "new/hookgate.yaml"], options].concat()).await
}

#[tokio::test]
async fn text_markdown_and_json() {
    let new = BASE
        .replace("maximum: 100", "maximum: 500")
        .replace("page: {", "warehouse: string, page: {")
        .replace("  note:", "  get_salary: { description: d, webhook: salary, read_only: true }\n  note:");
    let folder = versions(BASE, &new);
    assert_snapshot!("text", diff(&folder, &[]).await.ok());
    assert_snapshot!("markdown", diff(&folder, &["--markdown"]).await.ok());
    assert_snapshot!("json", diff(&folder, &["--json"]).await.ok());
}

#[tokio::test]
async fn the_exit_code_tells_a_finding_from_trouble() {
    let wider = versions(BASE, &BASE.replace("maximum: 100", "maximum: 500"));
    for (kinds, code) in [("breaking", 0), ("wider", 1), ("breaking,wider", 1), ("wide", 2)] {
        assert_eq!(diff(&wider, &["--fail-on", kinds]).await.code, Some(code), "{kinds}");
    }
    let broken = diff(&versions(BASE, &BASE.replace("maximum", "max")), &[]).await;
    assert_eq!((broken.code, broken.stdout.as_str()), (Some(2), ""));
    assert_contains(&broken.stderr, "new/hookgate.yaml:17");
    assert_eq!(diff(&Folder::empty(), &[]).await.code, Some(2));
}

#[tokio::test]
async fn only_the_files_count() {
    let catalog = BASE.replace("store: calls.db", "listen: '0.0.0.0:80'").replace("kiosk-key", "'${file:key}'");
    let dotenv = "AGENT_KEY=k\nN8N_URL=http://localhost\nHOOKGATE_NAME=other";
    let folder = versions(&catalog, &catalog).with("new/.env", dotenv).with("new/key", "k2");
    assert_eq!(diff(&folder, &["--fail-on", "breaking,wider"]).await.ok(), "No change in effect.\n");
}

#[tokio::test]
async fn no_secret_is_shown() {
    let new = BASE.replace("kiosk-key", "s3cr3t").replace("{AGENT_KEY}", "{AGENT_KEY:-s3cr3t2}");
    let new = new.replace("calls.db", "'postgres://u:s3cr3t@db/calls'").replace("URL}' }", "URL}', api_key: s3cr3t }");
    assert_lacks(diff(&versions(BASE, &new), &["--json"]).await.ok(), "s3cr3t");
}

#[tokio::test]
async fn a_name_stays_text_in_markdown() {
    let new = tool("") + r#"operators: { "<!-- [a](b) |# c": { key: k } }"#;
    let output = diff(&versions(&tool(""), &new), &["--markdown"]).await;
    assert_contains(output.ok(), "| operators.\\<!-- \\[a\\](b) \\|\\# c | is new |");
}
