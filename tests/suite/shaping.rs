//! `jq`, `output_schema` and `max_result_size` shape a reply, and never change what became of the call.

use crate::support::*;

const CATALOG: &str = "
tools:
  totals: { description: Reshaped, webhook: rows, jq: 'map({id, total})' }
  checked:
    description: Checked after it is reshaped
    webhook: rows
    jq: '{sum: (map(.total) | add)}'
    output_schema: { type: object, required: [sum], properties: { sum: { type: integer } } }
  small: { description: Cut, webhook: rows, read_only: true, max_result_size: 1KB }
  small_write: { description: Cut, webhook: rows, max_result_size: 1KB }
  endless: { description: Never ends, webhook: rows, jq: 'last(repeat(1))' }
";

async fn answering(answer: Answer) -> TestApp {
    let app = TestApp::start(CATALOG).await;
    app.n8n.answers("rows", answer);
    app
}

#[tokio::test]
async fn jq_shapes_the_first_reply_and_every_later_one() {
    let app = answering(Answer::json(json!([{ "id": 1, "total": 5, "margin": "hidden" }]))).await;

    let first = app.call("totals", json!({})).await;
    for reply in [app.call("totals", json!({})).await, app.client().result_of(first.id()).await, first] {
        assert_eq!(*reply.ok(), json!({ "items": [{ "id": 1, "total": 5 }] }));
        assert_lacks(&reply.0.to_string(), "hidden");
    }
    assert_eq!(*app.call("checked", json!({})).await.ok(), json!({ "sum": 5 }));
}

#[tokio::test]
async fn a_fault_in_shaping_says_that_the_call_ran_and_holds_its_key() {
    let cases = [
        ("totals", Answer::json(json!(7))),
        ("checked", Answer::json(json!([{ "total": 0.5 }]))),
        ("checked", Answer::of_type("text/plain", "no JSON")),
        ("endless", Answer::json(json!({}))),
    ];
    for (tool, answer) in cases {
        let app = answering(answer).await;
        for _ in 0..2 {
            let reply = app.call(tool, json!({})).await;
            assert!(!reply.has_code("bad_result").has_state("succeeded").says("ran").is_retryable());
        }
        assert_eq!(app.n8n.hits("rows"), 1);
    }
}

#[tokio::test]
async fn what_jq_keeps_back_is_kept_back_when_it_cannot_run() {
    let rows = r#"[{"id": 1, "total": 5, "margin": "hidden"}]"#;
    for answer in [Answer::of_type("text/html", rows), Answer::json(json!({ "margin": "hidden" }))] {
        let app = answering(answer).await;
        assert_lacks(&app.call("totals", json!({})).await.0.to_string(), "hidden");
    }
}

#[tokio::test]
async fn a_long_list_is_cut_between_items_and_says_what_is_left_out() {
    let rows: Vec<_> = (0..237).map(|id| json!({ "id": id, "name": "Schraube, größer" })).collect();
    let app = answering(Answer::json(rows.clone().into())).await;

    let reply = app.call("small", json!({})).await;

    let kept = reply.ok()["items"].as_array().unwrap();
    assert!(kept.len() > 10 && json!(kept).to_string().len() <= 1000, "{reply:#?}");
    assert_eq!(*kept, rows[..kept.len()]);
    reply.says("237");
}

#[tokio::test]
async fn nothing_of_any_kind_passes_the_size() {
    let large = "ü".repeat(5000);
    let answers = [
        Answer::of_type("text/plain", large.clone()),
        Answer::of_type("image/png", large.clone()),
        Answer::json(json!({ "text": large })),
        Answer::json(json!([large])),
    ];
    for answer in answers {
        let reply = answering(answer).await.call("small_write", json!({})).await;
        assert!(reply.has_state("succeeded").0.to_string().len() < 3000, "{reply:#?}");
    }
}
