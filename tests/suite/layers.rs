//! Each folder of `src/` imports only from those below it, and keeps to its own crates.

use std::{
    fs,
    path::{Path, PathBuf},
};

use regex::Regex;

const LAYERS: [&[&str]; 6] =
    [&["domain"], &["upstream", "store", "catalog"], &["call"], &["server"], &["daemon"], &["cli"]];

fn height(folder: &str) -> Option<usize> {
    LAYERS.iter().position(|peers| peers.contains(&folder))
}

fn files_below(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_below(&path) } else { vec![path] }).collect()
}

/// The folder, path and text of each source file that is in a folder.
fn sources() -> Vec<(String, String, String)> {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let described = |file: PathBuf| {
        let path = file.strip_prefix(&src).unwrap().to_str()?.to_owned();
        let (folder, _) = path.strip_suffix(".rs")?.split_once('/')?;
        Some((folder.to_owned(), path, fs::read_to_string(file).unwrap()))
    };
    files_below(&src).into_iter().filter_map(described).collect()
}

/// The first segment of each path that begins with `crate::`, also within braces.
fn imports(source: &str) -> Vec<String> {
    let token = Regex::new(r"\w+|[{},]").unwrap();
    let mut found = Vec::new();
    for rest in source.split("crate::").skip(1) {
        let (mut depth, mut is_first) = (0, true);
        for token in token.find_iter(rest).map(|token| token.as_str()) {
            match token {
                "{" => depth += 1,
                "}" => depth -= 1,
                "," => is_first = depth == 1,
                name => found.extend(std::mem::take(&mut is_first).then(|| name.to_owned())),
            }
            if depth == 0 {
                break;
            }
        }
    }
    found
}

#[test]
fn imports_are_found_in_every_form() {
    let source = "use crate::{call::{a, b}, store::C}; fn f() { crate::server::g(h, i) }";
    assert_eq!(imports(source), ["call", "store", "server"]);
}

#[test]
fn each_folder_imports_only_from_those_below() {
    for (folder, path, source) in sources() {
        let own = height(&folder).unwrap_or_else(|| panic!("src/{folder} has no place among the layers"));
        for imported in imports(&source).into_iter().filter(|imported| *imported != folder) {
            assert!(height(&imported).is_some_and(|theirs| theirs < own), "src/{path} imports {imported}");
        }
    }
}

#[test]
fn sql_stays_in_the_store_and_serving_in_the_server() {
    for (folder, path, source) in sources() {
        for (used, home) in
            [("sqlx::", "store"), ("rusqlite::", "store"), ("axum::", "server"), ("ServerHandler", "server")]
        {
            assert!(folder == home || !source.contains(used), "src/{path} uses {used}");
        }
    }
}
