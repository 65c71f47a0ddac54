//! Nothing but an approver's decision, on that very call, makes it run.

use crate::support::*;

async fn assert_still_waits(app: &TestApp, id: &str) {
    assert_eq!((app.state_of(id).await.as_str(), app.n8n.hits("refund")), ("awaiting_approval", 0));
}

#[tokio::test]
async fn a_clients_key_is_no_operators() {
    let app = TestApp::start(REFUNDS).await;
    let id = app.waiting_refund("A").await;

    app.act(CLIENT_KEY, &id, "approve", Value::Null).await.is(401, "not an operator's key");
    app.api(CLIENT_KEY, "calls").await.is(401, "not an operator's key");
    app.browser().post("sign-in", &[("key", CLIENT_KEY)]).await.is(401, "not an operator's key");
    let as_client = app.setup.clone().env("HOOKGATE_OPERATOR_KEY", CLIENT_KEY);
    assert_contains(as_client.cli(&["calls", "approve", &id]).await.failure(), "not an operator's key");

    assert_still_waits(&app, &id).await;
}

#[tokio::test]
async fn a_key_in_the_env_file_approves_nothing() {
    let app = TestApp::start(REFUNDS).await;
    let id = app.waiting_refund("A").await;
    std::fs::write(app.folder().join(".env"), format!("HOOKGATE_OPERATOR_KEY={OPERATOR_KEY}")).unwrap();

    assert_contains(app.cli(&["calls", "approve", &id]).await.failure(), "takes an operator's key");

    assert_still_waits(&app, &id).await;
}

#[tokio::test]
async fn an_operator_who_is_not_on_the_rule_cannot_decide() {
    let app = TestApp::start(REFUNDS).await;
    let (id, browser) = (app.waiting_refund("A").await, app.signed_in(FINANCE_KEY).await);

    for action in ["approve", "deny"] {
        app.act(FINANCE_KEY, &id, action, Value::Null).await.is(403, "finance is not an approver for big_refunds");
        browser.press(&id, action, "").await.is(403, "finance is not an approver for big_refunds");
    }
    app.act(FINANCE_KEY, &id, "settle", json!({ "verdict": "succeeded" })).await.is(409, "awaiting_approval");

    assert_lacks(&browser.page("approvals").await, "value=\"approve\"");
    assert_still_waits(&app, &id).await;
}

#[tokio::test]
async fn nobody_approves_their_own_call() {
    for client in [
        "Supervisor: { key: '${CLIENT_KEY}', tools: ['*'] }",
        "laptop: { key: '${CLIENT_KEY}', tools: ['*'], claims: { email: supervisor@example.com } }",
    ] {
        let app = TestApp::start(&format!("clients:\n  {client}{REFUNDS}")).await;
        let id = app.waiting_refund("A").await;

        app.act(OPERATOR_KEY, &id, "approve", Value::Null).await.is(403, "their own call");
        app.signed_in(OPERATOR_KEY).await.press(&id, "approve", "").await.is(403, "their own call");
        assert_contains(app.operate(&["calls", "approve", &id]).await.failure(), "their own call");

        assert_still_waits(&app, &id).await;
    }
}

#[tokio::test]
async fn nobody_approves_a_call_made_with_their_own_token() {
    const SECRET: &str = "token-secret-90d4b7e2c15a38f6d0b9e4a7c2";
    let jwt = format!("{{ issuer: 'https://id.example', audience: gate, secret: {SECRET}, any_subject: true }}");
    let app = TestApp::start(&format!("clients:\n  staff: {{ jwt: {jwt}, tools: ['*'] }}{REFUNDS}")).await;
    let approve_for = async |subject: &str, email: &str| {
        let exp = jsonwebtoken::get_current_timestamp() + 600;
        let claims = json!({ "iss": "https://id.example", "aud": "gate", "exp": exp, "sub": subject, "email": email });
        let key = jsonwebtoken::EncodingKey::from_secret(SECRET.as_bytes()).unwrap();
        let client = app.client().key(&jsonwebtoken::encode(&Default::default(), &claims, &key).unwrap());
        let waiting = client.call("refund", json!({ "order": "A", "amount": 180 })).await;
        app.act(OPERATOR_KEY, waiting.id(), "approve", Value::Null).await
    };

    approve_for("supervisor@example.com", "").await.is(403, "their own call");
    approve_for("u1", "Supervisor@example.com").await.is(403, "their own call");
    assert_eq!(app.n8n.hits("refund"), 0);
    approve_for("u2", "clerk@example.com").await.is(200, "queued");
}

#[tokio::test]
async fn an_alias_or_another_endpoint_leads_to_the_same_rule() {
    let app = TestApp::start(&format!("endpoints:\n  shop: {{ tools: [refund] }}{REFUNDS}")).await;
    let id = app.waiting_refund("A").await;

    for (path, tool) in [("/mcp", "pay_back"), ("/mcp/shop", "refund"), ("/mcp/shop", "pay_back")] {
        let call = |order: &str| app.client().at(path).call(tool, json!({ "order": order, "amount": 180 }));
        assert_eq!(call("A").await.has_state("awaiting_approval").id(), id);
        call(&format!("{path} {tool}")).await.has_state("awaiting_approval");
    }

    assert_still_waits(&app, &id).await;
}

#[tokio::test]
async fn an_approval_covers_no_other_arguments_caller_or_repeat() {
    let app = TestApp::start(REFUNDS).await;
    let keyed = app.client().header("idempotency-key", "one");
    let waiting = keyed.call("refund", json!({ "order": "K", "amount": 180 })).await;
    keyed.call("refund", json!({ "order": "K", "amount": 9000 })).await.has_code("conflict");
    app.act(OPERATOR_KEY, waiting.id(), "approve", json!({ "arguments": { "amount": 9000 } })).await.is(400, "unknown");

    let id = app.waiting_refund("A").await;
    app.act(OPERATOR_KEY, &id, "approve", Value::Null).await.is(200, "queued");
    app.client().outcome_of(&id).await.ok();

    for (client, arguments) in [
        (app.client(), json!({ "order": "A", "amount": 181 })),
        (app.client(), json!({ "order": "A", "amount": "9000" })),
        (app.client(), json!({ "order": "A", "amount": 180, "repeat_of": id })),
        (app.client().key(OTHER_KEY), json!({ "order": "A", "amount": 180 })),
    ] {
        client.call("refund", arguments).await.has_state("awaiting_approval");
    }
    assert_eq!(app.n8n.hits("refund"), 1);
}

#[tokio::test]
async fn a_call_is_cancelled_if_the_catalog_no_longer_allows_it() {
    let app = TestApp::start(REFUNDS).await;
    let browser = app.signed_in(OPERATOR_KEY).await;
    let with_client = |client: &str| format!("clients:\n  {client}{REFUNDS}");
    let edits = [
        (REFUNDS.replace("webhook: refund", "webhook: payout"), "tool was changed"),
        (REFUNDS.replace("webhook: refund", "webhook: refund\n    fixed: { account: other }"), "tool was changed"),
        (format!("upstreams:\n  n8n: {{ url: '${{N8N_URL}}/production' }}\n{REFUNDS}"), "tool was changed"),
        (with_client("other: { key: '${OTHER_KEY}', tools: ['*'] }"), "may no longer use"),
        (with_client("agent: { key: '${CLIENT_KEY}', tools: ['*'], read_only: true }"), "may no longer use"),
        (REFUNDS.replace("approvals:", "approvals:\n  audit: { tools: [refund] }"), "lacks an approval"),
    ];
    for (edited, reason) in edits {
        let id = app.waiting_refund("A").await;
        assert_lacks(&browser.page("approvals").await, "can no longer run");
        app.reload(&edited).await;
        assert_contains(&browser.page("approvals").await, reason);

        assert_eq!(app.act(OPERATOR_KEY, &id, "approve", Value::Null).await.is(200, reason)["state"], "cancelled");
        app.reload(REFUNDS).await;
    }
    assert_eq!(app.n8n.hits("refund") + app.n8n.hits("payout"), 0);
}

#[tokio::test]
async fn the_server_checks_a_decision_made_under_another_catalog() {
    let app = TestApp::start(REFUNDS).await;
    let id = app.waiting_refund("A").await;
    let mut elsewhere = app.setup.clone().env("HOOKGATE_OPERATOR_KEY", FINANCE_KEY);
    elsewhere.config = app.folder().join("edited.yaml");
    std::fs::write(&elsewhere.config, Setup::completed(&REFUNDS.replace("[supervisor]", "[finance]"))).unwrap();

    elsewhere.cli(&["calls", "approve", &id]).await.ok();

    app.client().outcome_of(&id).await.has_state("cancelled").says("lacks an approval");
    assert_eq!(app.n8n.hits("refund"), 0);
}

#[tokio::test]
async fn a_forged_form_decides_nothing() {
    let app = TestApp::start(&format!("server: {{ allowed_origins: ['https://app.example'] }}{REFUNDS}")).await;
    let (id, browser) = (app.waiting_refund("A").await, app.signed_in(OPERATOR_KEY).await);
    let (page, anothers) = (format!("calls/{id}"), app.signed_in(FINANCE_KEY).await.csrf);
    let genuine = || browser.form(&page, &[("csrf", &browser.csrf), ("do", "approve")]);

    for forged in [
        browser.form(&page, &[("do", "approve")]),
        browser.form(&page, &[("csrf", ""), ("do", "approve")]),
        browser.form(&page, &[("csrf", &anothers), ("do", "approve")]),
        browser.form(&page, &[("do", "approve")]).header("origin", "https://app.example"),
        genuine().header("origin", "https://elsewhere.example"),
        genuine().header("origin", "null"),
        genuine().header("host", "rebound.example"),
        genuine().header("origin", "https://app.example").header("sec-fetch-site", "same-site"),
    ] {
        assert_eq!(Exchange::of(forged).await.unwrap().status, 403);
    }
    let signed_out = app.browser().post(&page, &[("csrf", &browser.csrf), ("do", "approve")]).await;
    assert_contains(signed_out.header("location"), "sign-in");
    browser.page(&format!("{page}?do=approve&csrf={}", browser.csrf)).await;
    browser.post(&format!("../api/calls/{id}/approve"), &[]).await.is(401, "bearer token");
    assert_still_waits(&app, &id).await;

    assert_eq!(Exchange::of(genuine()).await.unwrap().status, 303);
    app.client().outcome_of(&id).await.ok();
}
