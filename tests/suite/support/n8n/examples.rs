//! The workflows of `examples/erp` and `examples/orders`.

use std::time::Duration;

use serde_json::{Value, json};

use super::{Answer, N8n, Request, Row, http};

type Workflow = fn(&Request, Value) -> Answer;

const WORKFLOWS: [(&str, Workflow); 9] = [
    ("erp/articles/search", search_articles),
    ("erp/article", get_article),
    ("erp/stock", get_stock),
    ("erp/order-status", get_order_status),
    ("orders/refund-quote", quote_refund),
    ("orders/refund", refund),
    ("orders/note", add_note),
    ("orders/report", build_report),
    ("orders/approval", |_, _| Answer::receipt()),
];

impl N8n {
    /// Like the real ones, each checks the token first.
    pub fn play_examples(&self, signing_secret: &str) {
        for (path, workflow) in WORKFLOWS {
            let secret = signing_secret.to_owned();
            self.on(path, move |request| match request.claims(&secret) {
                Some(_) => workflow(request, request.arguments()),
                None => Row::named("jwt_auth_wrong_secret").replay(request),
            });
        }
    }

    /// Fills in the form that "Orders: approval by form" shows for a call.
    pub async fn answer_approval_form(&self, id: &str, approved: bool) -> reqwest::Response {
        let asked =
            async || self.requests("orders/approval").iter().map(Request::arguments).find(|notice| notice["id"] == id);
        let notice = super::eventually("the approval's notice", asked).await;
        let decision = json!({ "approved": approved, "by": "supervisor" });
        http().post(notice["decision_url"].as_str().unwrap()).json(&decision).send().await.unwrap()
    }
}

fn articles() -> impl Iterator<Item = Value> {
    let rows = [
        ("A-100", "Hex bolt M8 x 40", "Fasteners", "box", 12.5, 7.1),
        ("A-101", "Hex bolt M10 x 60", "Fasteners", "box", 18.9, 11.4),
        ("A-200", "Ball bearing 6204", "Bearings", "piece", 4.75, 2.2),
        ("A-300", "V-belt SPZ 1000", "Drives", "piece", 9.2, 5.05),
    ];
    rows.into_iter().map(|(sku, name, category, unit, price, cost)| {
        json!({ "sku": sku, "name": name, "category": category, "unit": unit, "price": price, "purchase_price": cost })
    })
}

fn search_articles(_: &Request, given: Value) -> Answer {
    let query = text(&given["query"]).to_lowercase();
    let fits = |it: &Value| format!("{} {}", text(&it["name"]), text(&it["category"])).to_lowercase().contains(&query);
    Answer::json(articles().filter(fits).take(given["limit"].as_u64().unwrap() as usize).collect())
}

fn get_article(_: &Request, given: Value) -> Answer {
    found(articles().find(|article| article["sku"] == given["sku"]), "article", &given["sku"])
}

fn get_stock(_: &Request, given: Value) -> Answer {
    let stock = [
        ("A-100", "Hamburg", 120, 20),
        ("A-100", "Munich", 45, 3),
        ("A-101", "Hamburg", 8, 8),
        ("A-200", "Munich", 640, 40),
        ("A-300", "Hamburg", 17, 0),
    ];
    let row =
        |(sku, place, on_hand, held)| json!({ "sku": sku, "warehouse": place, "on_hand": on_hand, "reserved": held });
    let rows: Vec<_> = stock.into_iter().map(row).filter(|row| row["sku"] == given["sku"]).collect();
    found((!rows.is_empty()).then(|| rows.into()), "article", &given["sku"])
}

fn get_order_status(_: &Request, given: Value) -> Answer {
    let line = |sku, quantity| json!({ "sku": sku, "quantity": quantity });
    let orders = [
        ("ORD-1001", "shipped", Some("PKG-770011"), vec![line("A-100", 20)]),
        ("ORD-1002", "open", None, vec![line("A-101", 8), line("A-200", 40)]),
        ("ORD-1003", "delivered", Some("PKG-769854"), vec![line("A-300", 2)]),
    ];
    let order = orders.into_iter().find(|(id, ..)| given["order_id"] == *id);
    let row = |(id, status, tracking, lines)| json!({ "order_id": id, "status": status, "tracking": tracking, "lines": lines });
    found(order.map(row), "order", &given["order_id"])
}

fn quote_refund(_: &Request, given: Value) -> Answer {
    Answer::json(json!({ "order_id": given["order_id"], "refundable": 250, "currency": "EUR" }))
}

fn refund(request: &Request, given: Value) -> Answer {
    let (order, amount) = (text(&given["order_id"]), &given["amount"]);
    if amount.as_f64() > Some(250.0) {
        return Answer::json(json!({ "message": format!("Only 250 euros of {order} can be refunded.") })).status(422);
    }
    let id = format!("RF-{}", request.number);
    Answer::json(json!({ "refund_id": id, "order_id": order, "amount": amount, "currency": "EUR" }))
}

fn add_note(request: &Request, given: Value) -> Answer {
    let (id, author) = (format!("N-{}", request.number), request.header("x-hookgate-caller"));
    Answer::json(json!({ "note_id": id, "order_id": given["order_id"], "text": given["text"], "author": author }))
}

fn build_report(request: &Request, given: Value) -> Answer {
    let callback = request.callback_url().to_owned();
    tokio::spawn(async move {
        let progress = json!({ "message": "Adding up the orders" });
        http().post(format!("{callback}/progress")).json(&progress).send().await?;
        tokio::time::sleep(Duration::from_secs(given["seconds"].as_u64().unwrap())).await;
        let regions = json!([
            { "region": "North", "orders": 412, "revenue": 51230 },
            { "region": "South", "orders": 388, "revenue": 47910 },
        ]);
        let report = json!({ "month": given["month"], "revenue": 99140, "regions": regions });
        http().post(callback).json(&report).send().await
    });
    Answer::receipt()
}

fn found(body: Option<Value>, kind: &str, name: &Value) -> Answer {
    let missing = || Answer::json(json!({ "message": format!("There is no {kind} {}.", text(name)) })).status(404);
    body.map_or_else(missing, Answer::json)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}
