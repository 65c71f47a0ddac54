//! No secret of the catalog leaves in a result, however a workflow spells it, and nothing else is touched.

use base64::{
    Engine,
    engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD},
};
use hookgate::{
    domain::{Object, Outcome, Payload, Secret},
    upstream::{Body, Redactor},
};
use proptest::prelude::*;

use crate::support::{sending::seeded, *};

const SECRET: &str = r#"[A-Z][A-Za-z0-9+/=_.~!'()*&<>"\\ äß€-]{10,30}[a-z]"#;
const PROSE: &str = "[a-z ,:=]{0,12}";

fn read(secret: &str, content_type: &str, bytes: &[u8]) -> Outcome {
    let headers = [(http::header::CONTENT_TYPE, content_type.parse().unwrap())].into_iter().collect();
    Body { headers: &headers, bytes, redactor: &Redactor::new(&[Secret::new(secret)]) }.outcome(&Object::new())
}

fn text_of(outcome: Outcome) -> String {
    match outcome {
        Outcome::Succeeded(Payload::Text(text)) => text,
        other => panic!("{other:?}"),
    }
}

fn json_of(secret: &str, text: &str) -> Value {
    match read(secret, "application/json", text.as_bytes()) {
        Outcome::Succeeded(Payload::Json(json)) => json,
        other => panic!("{other:?}"),
    }
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn a_secret_is_taken_out_of_text_in_each_spelling(secret in SECRET, before in PROSE, after in PROSE) {
        let in_json = json!(secret).to_string();
        let in_form: String = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
        let within = format!("{before}{secret}{after}");
        let in_base64 = [STANDARD.encode(&within), URL_SAFE_NO_PAD.encode(&within)];
        let spellings = [secret.clone(), in_json[1..in_json.len() - 1].into(), in_form, hex::encode(&secret)];
        let lines: Vec<_> = spellings.iter().chain(&in_base64).map(|it| format!("{before}| {it} |{after}")).collect();

        let cleared = text_of(read(&secret, "text/plain", lines.join("\n").as_bytes()));

        prop_assert_eq!(cleared, vec![format!("{before}| [redacted] |{after}"); lines.len()].join("\n"));
    }

    #[test]
    fn a_secret_is_taken_out_of_json_at_any_depth_and_under_any_escape(secret in SECRET, depth in 0..20_usize) {
        let escaped: String = secret.encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect();
        let nested = |inner: &str| format!("{}{inner}{}", r#"[{"a":"#.repeat(depth), "}]".repeat(depth));

        let cleared = json_of(&secret, &nested(&format!(r#"{{"{escaped}":"Bearer {escaped}"}}"#)));

        prop_assert_eq!(cleared.to_string(), nested(r#"{"[redacted]":"Bearer [redacted]"}"#));
    }

    #[test]
    fn a_secret_is_taken_out_of_a_file(secret in SECRET, around in any::<Vec<u8>>()) {
        let file = |inside: &str| [&around, &b"\xff"[..], inside.as_bytes(), b"\xff", &around].concat();

        let outcome = read(&secret, "application/pdf", &file(&secret));

        let (mime, base64) = ("application/pdf".into(), STANDARD.encode(file("[redacted]")));
        prop_assert_eq!(outcome, Outcome::Succeeded(Payload::File { mime, name: None, base64 }));
    }

    #[test]
    fn a_result_without_a_secret_is_untouched(secret in SECRET, texts in prop::collection::vec(r"\PC{0,40}", 0..8)) {
        let result = json!({ "texts": texts, "path": "lib/node.js: at noon", "escape": "\u{1}" });

        prop_assert_eq!(json_of(&secret, &result.to_string()), result);
    }
}

#[test]
fn an_echo_deep_in_a_result_loses_the_headers_that_a_proxy_added() {
    let item = json!({
        "headers": { "cookie": "proxy-session" },
        "body": { "sku": "A-100" },
        "webhookUrl": "http://n8n/webhook/x",
        "executionMode": "production",
    });

    let cleared = json_of("unrelated-secret", &json!({ "rows": [{ "request": item }] }).to_string());

    assert_eq!(cleared, json!({ "rows": [{ "request": { "body": { "sku": "A-100" } } }] }));
}

#[test]
fn json_within_a_text_stays_json_without_a_short_secret() {
    assert_eq!(text_of(read("k3y", "text/plain", br#"{"x-key":"k3y"}"#)), r#"{"x-key":"[redacted]"}"#);
}

#[test]
fn a_secret_is_known_under_the_escapes_of_other_languages() {
    let spellings = [
        r"Zm9v\/YmFy+cXV4&'bw==",
        r"Zm9v\\\/YmFy+cXV4&'bw==",
        r"Zm9v/YmFy\u002BcXV4\u0026\u0027bw\u003d\u003d",
        "Zm9v/YmFy%2BcXV4%26%27bw%3D%3D",
        "Zm9v%2fYmFy%2bcXV4%26%27bw%3d%3d",
        "Zm9v%252FYmFy%252BcXV4%2526%2527bw%253D%253D",
        "Zm9v&#x2F;YmFy+cXV4&amp;&#39;bw&#x3D;&#x3D;",
    ];

    for spelling in spellings {
        let cleared = text_of(read("Zm9v/YmFy+cXV4&'bw==", "text/html", format!("<{spelling}>").as_bytes()));
        assert_eq!(cleared, "<[redacted]>", "{spelling}");
    }
}

#[test]
fn a_secret_that_is_part_of_a_link_does_not_save_the_rest_of_it() {
    let link = b"http://hookgate:8787/callbacks/hookgate-link-0123-c-4567";

    assert_eq!(text_of(read("hookgate", "text/plain", link)), "[redacted]");
}

/// In each text, a search that starts anew after every find would read on to the end each time.
#[test]
fn a_text_full_of_finds_is_cleared_in_one_go() {
    for piece in ["at a.js:1:1 x ", "a+hookgate-link-+", "http:eyJpc3MiOiJob29rZ2F0ZSIs:", "a-secret-word-"] {
        let cleared = text_of(ends(move || read("secret-word", "text/plain", piece.repeat(100_000).as_bytes())));

        assert_eq!(cleared.matches('[').count(), 100_000, "{piece}");
    }
}

#[tokio::test]
async fn a_secret_stays_hidden_after_it_is_replaced() {
    const OLD: &str = "old-key-4e1b7a90c3d2";
    let catalog = |key: &str| {
        format!(
            "upstreams:\n  n8n: {{ url: '${{N8N_URL}}', headers: {{ X-Key: {key} }} }}\n\
             tools:\n  job: {{ description: A job, webhook: job, result: callback }}"
        )
    };
    let app = TestApp::start(&catalog(OLD)).await;
    app.n8n.answers("job", Answer::receipt());
    let calling = tokio::spawn(app.call("job", json!({})));
    let job = app.n8n.request("job", 1).await;

    app.reload(&catalog("new-key-8f02c6d1b5a7")).await;
    app.reload(&catalog("last-key-37d9e4a1f6c0")).await;
    app.post_to(job.callback_url(), json!({ "sent_with": job.header("x-key") })).await;

    assert_eq!(*calling.await.unwrap().ok(), json!({ "sent_with": "[redacted]" }));
}
