//! Files as people save them give the clean file's result, or a message that names the cause.

use std::{fs, time::Duration};

use hookgate::{
    catalog::{Catalog, Diff, Version},
    domain::digest::sha256,
};

use super::{Folder, N8N, object, repository, tool};
use crate::support::{Value, assert_contains, json};

fn utf16(text: &str, bytes_of: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(bytes_of).collect()
}

/// What editors and shells do to any text.
fn saved_forms(text: &str) -> Vec<(&'static str, Vec<u8>)> {
    let crlf = text.replace('\n', "\r\n");
    vec![
        ("CRLF", crlf.clone().into()),
        ("CR", text.replace('\n', "\r").into()),
        ("a BOM", format!("\u{feff}{text}").into()),
        ("a BOM and CRLF", format!("\u{feff}{crlf}").into()),
        ("UTF-16 from PowerShell", utf16(&crlf, u16::to_le_bytes)),
        ("big-endian UTF-16", utf16(text, u16::to_be_bytes)),
        ("no last line end", text.trim_end().into()),
        ("blank lines around", format!("\n\n{text}\n \n\n").into()),
        ("a comment in other scripts", format!("# Größe, 在庫, مخزون\n{text}").into()),
    ]
}

fn examples() -> impl Iterator<Item = String> {
    let read = |name| fs::read_to_string(repository().join("examples").join(name).join("hookgate.yaml")).unwrap();
    ["erp", "orders", "shim"].into_iter().map(read)
}

#[track_caller]
fn assert_same(clean: &str, form: &str, name: &str, saved: impl AsRef<[u8]>) {
    let load = |folder: Folder| Version::load(&folder.source("")).unwrap_or_else(|errors| panic!("{form}: {errors}"));
    let (clean, saved) = (load(Folder::of(clean)), load(Folder::empty().with(name, saved)));
    assert_eq!(Diff::between(&clean, &saved).to_text(), "No change in effect.", "{form}");
    assert!(clean.catalog.tools.keys().eq(saved.catalog.tools.keys()), "{form}");
}

#[test]
fn the_examples_in_yaml() {
    for clean in examples() {
        let yaml_forms = [
            ("---", format!("---\n{clean}").into()),
            ("a directive and an end", format!("%YAML 1.2\n---\n{clean}...\n").into()),
            ("--- at the end", format!("{clean}---\n").into()),
            ("two documents", clean.replace("\ntools:", "\n---\ntools:").into()),
            ("a tab after a colon", clean.replace("webhook: ", "webhook:\t").into()),
            ("tabs at line ends", clean.replace("true\n", "true\t\n").into()),
            ("True", clean.replace(": true", ": True").into()),
        ];
        for (form, saved) in saved_forms(&clean).into_iter().chain(yaml_forms) {
            assert_same(&clean, form, "hookgate.YML", saved);
        }
        let indented_with_tabs = Folder::of(clean.replace("\n  ", "\n\t"));
        assert_contains(&indented_with_tabs.errors(), "Indent with spaces, not tabs.");
    }
}

#[test]
fn the_examples_in_toml_and_json() {
    for clean in examples() {
        let value: Value = serde_saphyr::from_str(&clean).unwrap();
        assert_same(&clean, "JSON", "hookgate.yaml", value.to_string());
        let toml = toml::to_string(&value).unwrap();
        let tabs = ("tabs", toml.replace('\n', "\n\t").replace(" = ", "\t=\t").into());
        for (form, saved) in saved_forms(&toml).into_iter().chain([tabs]) {
            assert_same(&clean, form, "hookgate.toml", saved);
        }
    }
}

fn with_key(written: &str) -> Folder {
    Folder::of(format!("operators: {{ o: {{ key: '{written}' }} }}"))
}

fn has_key(catalog: &Catalog, key: &str) -> bool {
    catalog.operators["o"].key_hashes == [sha256(key.as_bytes())]
}

#[test]
fn dotenv() {
    let lines = ["A_KEY=k#1=", "export A_KEY=k#1=", "A_KEY = k#1= ", "\tA_KEY=\"k#1=\"", "A_KEY='k#1=' # the key"];
    for line in lines {
        for (form, saved) in saved_forms(&format!("{line}\nOTHER=größe\n")) {
            assert!(has_key(&with_key("${A_KEY}").with(".env", saved).loaded(), "k#1="), "{line} with {form}");
        }
    }
    assert!(has_key(&with_key("${A_KEY}").with(".env", "A_KEY='$ab$cd'").loaded(), "$ab$cd"));
    let unclear = [
        ("A_KEY=ab$cd", "holds a $"),
        ("A_KEY=a#b$cd", "holds a $"),
        ("A_KEY=\"ab$cd\"", "holds a $"),
        ("A_KEY=ab${CATALOG_TEST_UNSET}", "that is not set"),
        ("B=1\nA_KEY=two words", "Line 2 cannot be read"),
        ("A_KEY: k", "Line 1 cannot be read"),
        ("A_KEY=“k”", "characters that a header cannot carry"),
    ];
    for (line, cause) in unclear {
        assert_contains(&with_key("${A_KEY}").with(".env", line).errors(), cause);
    }
    assert!(has_key(&with_key("${A_KEY}").with(".env", "PART=cd\nA_KEY=ab${PART}").loaded(), "abcd"));
}

#[test]
fn a_secret_file_with_a_line_end() {
    for content in ["k".into(), "k\n".into(), "k\r\n".into(), "\u{feff}k\n\n".into(), utf16("k\r\n", u16::to_le_bytes)]
    {
        assert!(has_key(&with_key("${file:secrets/key}").with("secrets/key", content).loaded(), "k"));
    }
    assert_contains(&with_key("${file:key}").with("key", "k \n").errors(), "ends with a space");
}

#[test]
fn other_scripts_stay_as_written_and_other_encodings_are_named() {
    let catalog = tool("title: Größe 在庫 📦, input: { größe: { enum: [groß, 小] } }");
    let loaded = Folder::of(&catalog).loaded();
    assert_eq!(loaded.tools["t"].title.as_deref(), Some("Größe 在庫 📦"));
    assert!(loaded.tools["t"].input.admit(object(json!({ "größe": "小" }))).is_ok());
    assert_contains(
        &Folder::of(catalog.replace("webhook", "größe")).errors(),
        r#"hookgate.yaml:4: tools.t: There is no key "größe""#,
    );
    let windows = encoding_rs::WINDOWS_1252.encode(&catalog).0.into_owned();
    assert_contains(&Folder::of(windows).errors(), "Line 4 of the file is not UTF-8");
}

#[test]
fn text_pasted_from_a_page_or_a_chat() {
    assert_contains(&Folder::of(format!("```yaml\n{N8N}```\n")).errors(), "Markdown fence");
    for pasted in ["server:\n  name:\u{a0}shop", "server:\n\u{a0}\u{a0}name: shop", "server:\n  name\u{200b}: shop"] {
        assert_contains(&Folder::of(pasted).errors(), "no-break or zero-width space");
    }
}

#[test]
fn anchors_and_merge_keys() {
    let plain = "tools:
  a: { description: d, webhook: a, read_only: true, timeout: 5s }
  b: { description: d, webhook: b, read_only: true, timeout: 5s }
  c: { description: d, webhook: c, read_only: false, timeout: 5s }";
    let merged = "tools:
  a: &read { description: d, webhook: a, read_only: true, timeout: 5s }
  b: { <<: *read, webhook: b }
  c: { webhook: c, <<: [{ read_only: false }, *read] }";
    assert_same(&format!("{N8N}{plain}"), "merge keys", "hookgate.yaml", format!("{N8N}{merged}"));
}

#[test]
fn words_and_numbers_that_yaml_is_known_to_misread() {
    let listed = |schema: &str| {
        let catalog = Folder::of(tool(&format!("input: {{ a: {schema} }}"))).loaded();
        catalog.tools["t"].input.schema()["properties"]["a"].clone()
    };
    assert_eq!(listed("{ enum: [yes, no, on, off, NO, y] }")["enum"], json!(["yes", "no", "on", "off", "NO", "y"]));
    assert_eq!(listed("{ type: string, enum: [007, 1.10, 1e3, true] }")["enum"], json!(["007", "1.10", "1e3", "true"]));
    assert_eq!(listed("{ enum: [22:30, 2026-01-02, 1.2.3] }")["enum"], json!(["22:30", "2026-01-02", "1.2.3"]));
    assert_eq!(listed("{ type: number, default: 1.10 }")["default"], json!(1.1));
    assert_eq!(listed("{ default: { title: 5, required: true } }")["default"], json!({ "title": 5, "required": true }));
    for keys in [
        "fixed: { a: 007 }",
        "fixed: { a: 1.10 }",
        "fixed: { a: 12345678901234567890 }",
        "input: { a: { enum: [007] } }",
    ] {
        assert_contains(&Folder::of(tool(keys)).errors(), "could be text or a number");
    }
    assert_contains(&Folder::of(tool("read_only: yes")).errors(), "Write true or false.");
    assert!(has_key(&Folder::of("operators: { o: { key: 007 } }").loaded(), "007"));
}

#[test]
fn durations_sizes_and_rates() {
    let loaded = |keys: String| Folder::of(tool(&keys)).loaded().tools["t"].clone();
    for (text, seconds) in [("30 s", 30), ("5min", 300), ("5 minutes", 300), ("1h 30m", 5400), ("1.5h", 5400)] {
        assert_eq!(loaded(format!("timeout: {text}")).timeout, Duration::from_secs(seconds));
    }
    for (text, bytes) in [("100KB", 100_000), ("100 kb", 100_000), ("1.5MiB", 1_572_864), ("500", 500)] {
        assert_eq!(loaded(format!("max_result_size: {text}")).max_result_size, Some(bytes));
    }
    for text in ["10/min", "10 / minute", "10/60s"] {
        let rate = loaded(format!("rate_limit: {text}")).rate_limit.unwrap();
        assert_eq!((rate.calls.get(), rate.per.as_secs()), (10, 60));
    }
}

#[test]
fn urls_and_webhook_paths() {
    let catalog = |url, webhook| {
        format!("upstreams: {{ n8n: {{ url: '{url}' }} }}\ntools: {{ t: {{ description: d, webhook: '{webhook}' }} }}")
    };
    let clean = catalog("http://localhost:5678/n8n", "erp/stock");
    for url in ["http://localhost:5678/n8n/", "HTTP://Localhost:5678/n8n", " http://localhost:5678/n8n "] {
        for webhook in ["/erp/stock", "erp/stock/", "post  /erp/stock"] {
            assert_same(&clean, webhook, "hookgate.yaml", catalog(url, webhook));
        }
    }
    for pasted in [
        "http://localhost:5678/webhook/erp/stock",
        "GET https://a.example.com/webhook-test/erp/stock",
        "/webhook/erp/stock",
    ] {
        assert_contains(&Folder::of(catalog("http://localhost", pasted)).errors(), "from the Webhook node: erp/stock");
    }
    for pasted in [
        "http://localhost:5678/webhook",
        "http://localhost:5678/webhook/erp/stock",
        "http://localhost:5678/home/workflows",
        "http://localhost:5678/api/v1/",
    ] {
        let (_, diagnostics) = Folder::of(catalog(pasted, "erp/stock")).source("").check();
        assert_contains(&diagnostics.to_string(), "n8n's own address");
    }
}
