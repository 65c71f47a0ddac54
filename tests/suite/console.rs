//! The console shows what is so, and shows text from outside as text.

use regex::Regex;

use crate::support::*;

const MARKUP: &str = "\"></textarea><img src=x onerror=alert(1)>";
const ESCAPED: &str = "&quot;&gt;&lt;/textarea&gt;&lt;img src=x onerror=alert(1)&gt;";

const READS: &str = "
clients:
  agent: { key: '${CLIENT_KEY}', tools: ['*'] }
  kiosk: { key: '${OTHER_KEY}', tools: ['*'] }
  payroll: { key: payroll-key-7c1e9b40d2a86f35e0b7, tools: [get_salary], scopes: [hr] }
endpoints:
  public: { tools: [get_stock], anonymous: true }
tools:
  get_stock: { description: Stock., webhook: stock, read_only: true }
  get_salary: { description: Pay., webhook: salary, read_only: true, scopes: [hr] }
";

/// A page's words, without its tags.
fn words(page: &str) -> String {
    Regex::new("<[^>]*>").unwrap().replace_all(page, " ").split_whitespace().collect::<Vec<_>>().join(" ")
}

#[tokio::test]
async fn markup_in_an_argument_a_result_or_a_reason_is_text() {
    let app = TestApp::start(&REFUNDS.replace("order: string", "order: { type: object }")).await;
    let browser = app.signed_in(OPERATOR_KEY).await;
    let shows = |page: &str, times| {
        assert_lacks(page, "<img src=x");
        assert_eq!(page.matches(ESCAPED).count(), times, "{page}");
    };
    let order = json!({ MARKUP: [MARKUP, { "deep": { "deeper": MARKUP } }] });
    let call = async |amount: u32| app.call("refund", json!({ "order": order, "amount": amount })).await;

    let waiting = call(180).await;
    shows(&browser.page("approvals").await, 3);
    assert_lacks(&browser.page("calls").await, "<img src=x");
    browser.press(waiting.id(), "deny", MARKUP).await;
    shows(&browser.page(&format!("calls/{}", waiting.id())).await, 3 + 2);
    shows(&browser.press(waiting.id(), "approve", MARKUP).await.body, 3 + 2 + 1);

    let answers = [
        (Answer::json(json!({ MARKUP: MARKUP })), 2),
        (Answer::of_type("text/html", MARKUP), 1),
        (Answer::json(json!({ "message": MARKUP })).status(422), 2),
    ];
    for (amount, (answer, times)) in (1..).zip(answers) {
        app.n8n.answers("refund", answer);
        shows(&browser.page(&format!("calls/{}", call(amount).await.id())).await, 3 + times);
    }
    shows(&browser.page(&format!("calls?tool={MARKUP}&caller={MARKUP}")).await, 2);
    shows(&browser.page(&format!("tools?name={MARKUP}")).await, 1);
}

#[tokio::test]
async fn hidden_characters_are_spelled_out() {
    let app = TestApp::start(REFUNDS).await;
    let browser = app.signed_in(OPERATOR_KEY).await;
    let id = app.waiting_refund("A\u{202e}01\u{200b}\u{e0041}\u{a0}\nB").await;

    for page in ["approvals", &format!("calls/{id}")] {
        assert_contains(&words(&browser.page(page).await), "A U+202E 01 U+200B U+E0041 U+00A0 ↵ B");
    }
    assert_contains(&browser.page("calls").await, r"A\u{202e}01");
}

#[tokio::test]
async fn arguments_that_a_list_cannot_show_whole_are_not_approved_there() {
    let app = TestApp::start(REFUNDS).await;
    let browser = app.signed_in(OPERATOR_KEY).await;
    for length in [5_000, 100_000] {
        let id = app.waiting_refund(&("x".repeat(length) + "the end")).await;
        assert_contains(&browser.page(&format!("calls/{id}")).await, "the end");
    }
    let huge = app.waiting_refund(&("\u{200b}".repeat(300_000) + "the end")).await;

    let list = browser.page("approvals").await;
    assert_eq!(list.matches("Read all of it").count(), 3);
    assert_lacks(&list, "value=\"approve\"");
    let page = browser.page(&format!("calls/{huge}")).await;
    assert!(page.len() < 1 << 20 && page.contains("too long to show whole"));
    browser.get(&format!("calls/{huge}/json")).await.is(200, "the end");
}

#[tokio::test]
async fn every_page_has_a_strict_policy_and_only_relative_links() {
    let app = TestApp::start(REFUNDS).await;
    let (browser, id) = (app.signed_in(OPERATOR_KEY).await, app.waiting_refund("A").await);
    let link = Regex::new(r#"(?:href|src|action)="([^"]*)""#).unwrap();

    for page in ["sign-in", "approvals", "calls", &format!("calls/{id}"), "tools", "catalog", "calls/0", "no/such/page"]
    {
        let answer = browser.get(page).await;
        assert_contains(answer.header("content-security-policy"), "default-src 'none'");
        assert_lacks(answer.header("content-security-policy"), "unsafe");
        assert_eq!(answer.header("cache-control"), "no-store");
        assert_lacks(&answer.body, "style=");
        for link in link.captures_iter(&answer.body).map(|found| found[1].to_owned()) {
            assert!(link.starts_with(['.', '#']), "{link} on {page}");
            let target = browser.console.join(page).unwrap().join(&link).unwrap();
            assert!(link.starts_with('#') || browser.get(target.as_str()).await.status != 404, "{link} on {page}");
        }
    }
}

#[tokio::test]
async fn calls_that_need_a_person_come_first_and_can_be_settled() {
    let app = TestApp::start(REFUNDS).await;
    let browser = app.signed_in(OPERATOR_KEY).await;
    let small = |order: u32| app.call("refund", json!({ "order": order.to_string(), "amount": 1 }));
    app.n8n
        .on("refund", |request| Answer::json(json!({ "paid": 1 })).status(if request.number == 1 { 504 } else { 200 }));
    let (unknown, waiting) = (small(0).await.has_state("unknown").id().to_owned(), app.waiting_refund("A").await);
    let done = small(1).await;

    let list = browser.page("calls").await;
    let places = [&unknown, &waiting, done.id()].map(|id| list.find(id).unwrap());
    assert!(places.is_sorted(), "{list}");
    let filtered = browser.page("calls?state=succeeded&tool=refund&caller=agent").await;
    assert_eq!([&unknown, &waiting, done.id()].map(|id| filtered.contains(id)), [false, false, true]);
    assert_contains(&browser.page("calls?caller=other").await, "No call matches");

    assert!(small(1).await.is_replayed());
    let counted = async || words(&browser.page(&format!("calls/{}", done.id())).await).find("Replays 1, last at");
    eventually("the replay to be counted", counted).await;

    assert_contains(&browser.page(&format!("calls/{unknown}")).await, "Settle this call");
    assert_eq!(browser.press(&unknown, "not_sent", "No execution").await.status, 303);
    assert_contains(&words(&browser.page(&format!("calls/{unknown}")).await), "Not sent by supervisor");
    small(0).await.ok();
}

#[tokio::test]
async fn a_catalog_of_plain_reads_has_a_console_and_no_store() {
    let app = TestApp::start(READS).await;
    let browser = app.signed_in(OPERATOR_KEY).await;
    app.n8n
        .on("stock", |request| Answer::json(json!({ "left": 3 })).status(if request.number == 1 { 422 } else { 200 }));
    for _ in 0..5 {
        app.call("get_stock", json!({})).await;
    }
    app.reload(&READS.replace("Stock.", "What is left.")).await;

    let stock = words(&browser.page("tools?name=stock").await);
    assert_contains(
        &stock,
        "get_stock read-only idempotent What is left. Callers anyone at /mcp/public agent kiosk Target",
    );
    assert!(Regex::new(r"Calls 5 Errors 1 p50 [\d.]+ m?s p95 [\d.]+ m?s p99").unwrap().is_match(&stock), "{stock}");
    let salary = words(&browser.page("tools?name=salary").await);
    assert_contains(&salary, "Callers payroll Scopes hr");
    assert_contains(&salary, "No calls");

    assert_eq!(browser.get("../console").await.header("location"), "console/tools");
    assert_contains(&browser.page("calls").await, "keeps no records");
    assert_contains(&browser.page("approvals").await, "No call needs approval");
    assert_eq!((browser.get("calls/0a").await.status, browser.press("0a", "approve", "").await.status), (404, 404));
    app.api(OPERATOR_KEY, "calls").await.is(200, r#""calls":[]"#);
    browser.at(&app.replica().await).page("tools").await;
    assert!(!std::path::Path::new(&app.db.setting()).exists());
}

#[tokio::test]
async fn the_catalog_page_shows_the_revision_and_a_refused_reload() {
    let app = TestApp::start(REFUNDS).await;
    let browser = app.signed_in(OPERATOR_KEY).await;
    let revision = app.daemon.line("catalog loaded", 1).await["revision"].as_str().unwrap().to_owned();

    std::fs::write(&app.config, Setup::completed(&REFUNDS.replace("[refund]", "[refnd] # <b>"))).unwrap();
    app.daemon.line("reload refused", 1).await;

    let page = browser.page("catalog").await;
    for part in ["A reload was refused", &revision, "hookgate.yaml", "Did you mean", "[refnd] # &lt;b&gt;"] {
        assert_contains(&page, part);
    }
    assert_lacks(&page, FINANCE_KEY);
    app.waiting_refund("A").await;

    app.reload(REFUNDS).await;
    assert_lacks(&browser.page("catalog").await, "reload was refused");
}
