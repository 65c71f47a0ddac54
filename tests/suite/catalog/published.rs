//! The examples and the docs cannot drift from the code. `UPDATE_DOCS=1 cargo test published` rewrites what is generated.

use std::{
    fs,
    path::{Path, PathBuf},
};

use hookgate::catalog::json_schema;
use regex::{Captures, Regex};

use super::{Folder, repository};
use crate::support::Value;

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path())
}

fn catalogs_below(folder: &Path) -> Vec<PathBuf> {
    let below = |path: PathBuf| if path.is_dir() { catalogs_below(&path) } else { vec![path] };
    entries(folder).flat_map(below).filter(|path| path.ends_with("hookgate.yaml")).collect()
}

/// It passes `validate` without a warning, and an editor that has the schema marks nothing in it.
async fn assert_valid(origin: &Path, language: &str, text: &str) {
    let output =
        Folder::empty().with(&format!("hookgate.{language}"), text).run(&["validate", "--deny-warnings"]).await;
    assert_eq!(output.code, Some(0), "{}:\n{}", origin.display(), output.stderr);
    let value: Value =
        if language == "toml" { toml::from_str(text).unwrap() } else { serde_saphyr::from_str(text).unwrap() };
    assert_eq!(jsonschema::validate(&json_schema(), &value).map_err(|error| error.to_string()), Ok(()), "{origin:?}");
}

#[tokio::test]
async fn every_example_is_valid() {
    let examples = catalogs_below(&repository().join("examples"));
    assert!(examples.len() >= 5, "{examples:?}");
    for path in examples {
        assert_valid(&path, "yaml", &fs::read_to_string(&path).unwrap()).await;
    }
}

#[tokio::test]
async fn every_whole_catalog_in_the_docs_is_valid() {
    let block = Regex::new(r"(?ms)^( *)```(yaml|toml)\n(.*?)^ *```").unwrap();
    let pages = entries(repository()).chain(entries(&repository().join("docs")));
    let mut found = 0;
    for page in pages.filter(|path| path.extension().is_some_and(|extension| extension == "md")) {
        for (_, [indent, language, text]) in
            block.captures_iter(&fs::read_to_string(&page).unwrap()).map(|found| found.extract())
        {
            let lines: Vec<_> = text.lines().map(|line| line.strip_prefix(indent).unwrap_or(line)).collect();
            let has = |name| {
                lines.iter().any(|line| line.starts_with(&format!("{name}:")) || line.starts_with(&format!("[{name}.")))
            };
            if has("upstreams") && has("tools") {
                assert_valid(&page, language, &lines.join("\n")).await;
                found += 1;
            }
        }
    }
    assert!(found >= 2, "only {found} catalogs were found");
}

#[test]
fn an_editor_marks_an_unknown_key() {
    let catalog = serde_json::json!({ "tools": { "t": { "description": "d", "readonly": true } } });
    assert!(!jsonschema::is_valid(&json_schema(), &catalog));
}

#[track_caller]
fn assert_current(path: &str, current: &str) {
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(repository().join(path), current).unwrap();
    }
    let is_current = fs::read_to_string(repository().join(path)).unwrap() == current;
    assert!(is_current, "{path} is stale. Run: UPDATE_DOCS=1 cargo test published");
}

#[tokio::test]
async fn the_committed_schema_is_current() {
    assert_current("docs/hookgate.schema.json", Folder::empty().run(&["schema"]).await.ok());
}

/// Each table follows a comment that names its section of the schema.
#[test]
fn the_reference_has_every_key_as_the_schema_describes_it() {
    let schema = json_schema();
    let mut sections = schema["definitions"].as_object().unwrap().clone();
    sections.retain(|_, section| section["properties"].is_object());
    sections.insert("Document".into(), schema);
    let page = fs::read_to_string(repository().join("docs/catalog.md")).unwrap();
    let current = Regex::new(r"<!-- keys of (\w+) -->\n(\|.*\n)*").unwrap().replace_all(&page, |found: &Captures| {
        let section = sections.remove(&found[1]).unwrap_or_else(|| panic!("the schema has no {}", &found[1]));
        let row = |(key, about): (&String, &Value)| {
            let is_needed = section["required"].as_array().is_some_and(|needed| needed.contains(&key.as_str().into()));
            format!(
                "| `{key}` | {}{} |\n",
                if is_needed { "**Needed.** " } else { "" },
                about["description"].as_str().unwrap()
            )
        };
        let rows: String = section["properties"].as_object().unwrap().iter().map(row).collect();
        format!("<!-- keys of {} -->\n| Key | Meaning |\n|---|---|\n{rows}", &found[1])
    });
    assert_eq!(Vec::from_iter(sections.keys()), Vec::<&String>::new(), "docs/catalog.md lacks these sections");
    assert_current("docs/catalog.md", &current);
}
