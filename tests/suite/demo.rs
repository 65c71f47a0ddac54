//! The demo and the examples do what they say.

#[path = "../../examples/demo/served.rs"]
mod served;
#[path = "../../examples/demo/tour.rs"]
mod tour;

use crate::support::*;

on_both_stores!(the_orders_example_asks_by_form_above_100_euros);

#[tokio::test]
async fn the_tour_runs_and_the_settings_that_it_prints_work() {
    let mut out = Vec::new();

    let examples = tour::run(&served::Workflows::stand_in().await, &mut out).await.unwrap();

    let printed = String::from_utf8(out).unwrap();
    for shown in [r#""available":142"#, "replay", "RF-2", r#""revenue":99140"#] {
        assert_contains(&printed, shown);
    }
    let settings = &printed[printed.find("{\n  \"mcpServers\"").unwrap()..];
    let settings: Value = serde_json::Deserializer::from_str(settings).into_iter().next().unwrap().unwrap();
    for name in ["erp", "orders"] {
        let server = &settings["mcpServers"][name];
        let request = http().post(server["url"].as_str().unwrap());
        let request = request.header("authorization", server["headers"]["Authorization"].as_str().unwrap());
        let list = request.json(&json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/list" }));
        assert!(Exchange::of(list).await.unwrap().result()["tools"][0].is_object());
    }
    for example in examples {
        example.stop().await.unwrap();
    }
}

async fn the_orders_example_asks_by_form_above_100_euros(db: Db) {
    let app = Setup::example(db, "orders").await.start().await;
    for (order_id, approved, state) in [("ORD-1", true, "succeeded"), ("ORD-2", false, "denied")] {
        app.call("get_refund_quote", json!({ "order_id": order_id })).await.ok();
        let waiting = app.call("refund_order", json!({ "order_id": order_id, "amount": 180 })).await;

        let decided = app.n8n.answer_approval_form(waiting.has_state("awaiting_approval").id(), approved).await;

        assert_eq!(decided.status(), 200);
        app.client().outcome_of(waiting.id()).await.has_state(state);
    }
    assert_eq!(app.n8n.hits("orders/refund"), 1);
}
