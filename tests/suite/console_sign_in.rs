//! Only operators get into the console, and a stranger cannot keep them out.

use crate::support::*;

#[tokio::test]
async fn a_link_leads_through_the_sign_in_to_its_page() {
    let app = TestApp::start(REFUNDS).await;
    let (id, stranger) = (app.waiting_refund("secret-order").await, app.browser());

    for page in ["approvals", "calls", "tools", "catalog", &format!("calls/{id}"), &format!("calls/{id}/json")] {
        let answer = stranger.get(page).await;
        assert_eq!((answer.status, answer.body.as_str()), (303, ""), "{page}");
    }

    let page = format!("calls/{id}");
    assert_eq!(stranger.get(&page).await.header("location"), format!("../sign-in?next=calls%2F{id}"));
    assert_contains(&stranger.page(&format!("sign-in?next={page}")).await, &format!("value=\"{page}\""));
    let signed_in = stranger.post("sign-in", &[("key", OPERATOR_KEY), ("next", &page)]).await;
    assert_eq!(signed_in.header("location"), format!("./{page}"));
}

#[tokio::test]
async fn the_sign_in_leads_nowhere_else() {
    let app = TestApp::start(REFUNDS).await;

    for next in ["//elsewhere.example", "https://elsewhere.example", "../mcp", "calls/../../x", "calls?a\r\nb: c"] {
        let answer = app.browser().post("sign-in", &[("key", OPERATOR_KEY), ("next", next)]).await;
        assert_eq!(answer.header("location"), "./", "{next}");
    }
}

#[tokio::test]
async fn the_cookie_is_for_the_browser_alone() {
    let app = TestApp::start(&format!("server: {{ public_url: 'https://example.com' }}{REFUNDS}")).await;
    let sign_in = |origin: &str| app.browser().form("sign-in", &[("key", OPERATOR_KEY)]).header("origin", origin);

    let public = Exchange::of(sign_in("https://example.com")).await.unwrap();
    let direct = Exchange::of(sign_in(&app.url(""))).await.unwrap();

    assert_contains(public.header("set-cookie"), "; HttpOnly; SameSite=Lax; Secure; Max-Age=43200");
    assert_contains(direct.header("set-cookie"), "; HttpOnly; SameSite=Lax; Max-Age=43200");
    assert_lacks(&app.daemon.log(), OPERATOR_KEY);
}

#[tokio::test]
async fn a_session_works_on_every_replica_and_dies_with_the_operators_entry() {
    let app = TestApp::start(REFUNDS).await;
    let (supervisor, finance) = (app.signed_in(OPERATOR_KEY).await, app.signed_in(FINANCE_KEY).await);
    let id = app.waiting_refund("A").await;

    assert_eq!(supervisor.at(&app.replica().await).press(&id, "deny", "").await.status, 303);
    assert_eq!(app.state_of(&id).await, "denied");
    assert_eq!(supervisor.at(&TestApp::start(REFUNDS).await).get("calls").await.status, 303);

    app.reload(&REFUNDS.replace(&format!("  finance: {{ key: {FINANCE_KEY} }}\n"), "")).await;
    assert_eq!((supervisor.get("calls").await.status, finance.get("calls").await.status), (200, 303));
    app.reload(&REFUNDS.replace("${OPERATOR_KEY}", "a-new-key-4be07a19c6d35f82e1a9c4d7")).await;
    assert_eq!(supervisor.get("calls").await.status, 303);
}

#[tokio::test]
async fn signing_out_takes_the_sessions_own_form() {
    let app = TestApp::start(REFUNDS).await;
    let browser = app.signed_in(OPERATOR_KEY).await;

    assert_eq!(browser.post("sign-out", &[]).await.status, 403);
    assert_contains(browser.post("sign-out", &[("csrf", &browser.csrf)]).await.header("set-cookie"), "Max-Age=0");
}

#[tokio::test]
async fn guessing_is_limited_and_locks_out_no_session_and_no_long_key() {
    const SHORT_KEY: &str = "a-short-key-4be07a19";
    let app = TestApp::start(&REFUNDS.replace(FINANCE_KEY, SHORT_KEY)).await;
    let (session, stranger) = (app.signed_in(SHORT_KEY).await, app.browser());

    for guess in 0..5 {
        stranger.post("sign-in", &[("key", &format!("guess {guess}"))]).await.is(401, "not an operator's key");
        app.api(&format!("guess-{guess}"), "calls").await.is(401, "not an operator's key");
    }

    stranger.post("sign-in", &[("key", "guess")]).await.is(429, "Too many");
    let right_guess = app.api(SHORT_KEY, "calls").await;
    assert_eq!((right_guess.status, right_guess.header("retry-after")), (429, "60"));
    session.page("approvals").await;
    app.signed_in(OPERATOR_KEY).await;
    app.api(OPERATOR_KEY, "calls").await.is(200, "calls");
}
