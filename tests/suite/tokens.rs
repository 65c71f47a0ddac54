//! Only a sound JWT lets its holder in, and only while it and its key hold.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use futures::future::join_all;
use jsonwebtoken::{EncodingKey, Header};

use crate::support::*;

const DISCOVERY: &str = ".well-known/openid-configuration";
const SECRET: &str = "shared-secret-0123456789abcdef0123456789";

fn catalog(keys: &str) -> String {
    format!(
        "
clients:
  staff: {{ jwt: {{ issuer: '${{ISSUER}}', require: {{ groups: staff }}, {keys} }}, tools: ['*'] }}
endpoints:
  shop: {{ tools: ['*'] }}
tools:
  get_stock: {{ description: Stock, webhook: get_stock, read_only: true }}
  get_orders: {{ description: Orders, webhook: get_orders, read_only: true, from_claims: {{ tenant: org }}, cache: 1h }}
  refund: {{ description: Refund, webhook: refund }}
"
    )
}

async fn status(app: &TestApp, token: &str) -> u16 {
    app.client().key(token).try_call("get_stock", json!({})).await.unwrap().status
}

fn with_secret(secret: &str, claims: &Value) -> String {
    jsonwebtoken::encode(&Header::default(), claims, &EncodingKey::from_secret(secret.as_bytes()).unwrap()).unwrap()
}

#[tokio::test]
async fn a_flawed_token_is_refused_and_only_the_log_says_why() {
    let issuer = Issuer::start().await;
    let sound = issuer.claims(json!({}));
    let encoded = |part: &Value| URL_SAFE_NO_PAD.encode(part.to_string());
    let flawed = [
        (issuer.token(json!({ "aud": null })), "`aud` is missing"),
        (issuer.token(json!({ "aud": [] })), "audience is not https://mcp.example.com/mcp"),
        (issuer.token(json!({ "aud": "https://other.example.com/mcp" })), "audience is not"),
        (issuer.token(json!({ "aud": format!("{AUDIENCE}/shop") })), "audience is not"),
        (issuer.token(json!({ "iss": null })), "no client has its issuer"),
        (issuer.token(json!({ "iss": "https://other.example.com" })), "no client has its issuer"),
        (issuer.token(json!({ "exp": null })), "`exp` is missing"),
        (issuer.token(json!({ "exp": "never" })), "`exp` is missing or malformed"),
        (issuer.token(json!({ "exp": now() - 1 })), "has expired"),
        (issuer.token(json!({ "exp": 0 })), "has expired"),
        (issuer.token(json!({ "nbf": now() + 1800 })), "not yet valid"),
        (issuer.token(json!({ "sub": null })), "`sub` is missing"),
        (issuer.token(json!({ "sub": "" })), "`sub` is missing"),
        (issuer.token(json!({ "more": "x".repeat(40_000) })), "larger than"),
        (format!("{}.{}.", encoded(&json!({ "alg": "none" })), encoded(&sound)), "supported algorithm"),
        (with_secret(&issuer.signer.public_pem, &sound), "no key fits"),
        (Signer::new("first").sign(&sound), "signature is wrong"),
    ];
    for keys in ["", "public_key: '${PUBLIC_KEY}'"] {
        let app = issuer.serve(&catalog(keys)).await;
        let mut replies = Vec::new();
        for (number, (token, reason)) in flawed.iter().enumerate() {
            let refused = app.client().key(token).try_call("get_stock", json!({})).await.unwrap();
            assert_eq!(refused.status, 401, "{reason}");
            assert_contains(
                app.daemon.line("credential refused", number + 1).await["reason"].as_str().unwrap(),
                reason,
            );
            assert_lacks(&app.daemon.log(), token.split('.').nth(1).unwrap());
            replies.push((refused.body, refused.headers["www-authenticate"].clone()));
        }
        replies.dedup();
        assert_eq!(replies.len(), 1, "{replies:#?}");
        assert_eq!(app.n8n.hits("get_stock"), 0);
        assert_eq!(status(&app, &issuer.signer.sign(&sound)).await, 200);
        assert_eq!(status(&app, &issuer.token(json!({ "aud": ["account", AUDIENCE], "nbf": now() + 30 }))).await, 200);
    }
}

#[tokio::test]
async fn a_token_counts_in_its_header_and_on_its_endpoint_only() {
    let issuer = Issuer::start().await;
    let app = issuer.serve(&catalog("")).await;
    let token = issuer.token(json!({}));
    assert_eq!(status(&app, &token).await, 200);

    let in_query = app.client().anonymous().at(&format!("/mcp?access_token={token}"));
    for client in [in_query, app.client().key(&token).at("/mcp/shop")] {
        assert_eq!(client.try_call("get_stock", json!({})).await.unwrap().status, 401);
    }
    let made_up = app.client().key(&token).at("/mcp/made-up-name");
    assert_eq!(made_up.try_call("get_stock", json!({})).await.unwrap().status, 401);
    app.daemon.line("credential refused", 2).await;
    assert_lacks(&app.daemon.log(), "made-up-name");

    let for_shop = issuer.token(json!({ "aud": format!("{AUDIENCE}/shop") }));
    app.client().key(&for_shop).at("/mcp/shop").call("get_stock", json!({})).await.ok();
    assert_lacks(&format!("{:?}", app.n8n.requests("get_stock")), &token);
}

#[tokio::test]
async fn a_secret_a_jwks_url_and_rfc_8414_all_give_keys() {
    let issuer = Issuer::start().await;
    issuer.server.answers(DISCOVERY, Answer::json(json!({})).status(404));
    let app = issuer.serve(&catalog(&format!("secret: {SECRET}, audience: shop"))).await;
    let claims = issuer.claims(json!({ "aud": "shop" }));
    assert_eq!(status(&app, &with_secret(SECRET, &claims)).await, 200);
    assert_eq!(status(&app, &with_secret("another-secret-0123456789abcdef012345", &claims)).await, 401);
    assert_eq!(status(&app, &issuer.signer.sign(&claims)).await, 401);

    app.reload(&catalog("jwks_url: '${ISSUER}/jwks'")).await;
    assert_eq!(status(&app, &with_secret(SECRET, &claims)).await, 401, "a checked token outlived a reload");
    assert_eq!(status(&app, &issuer.token(json!({}))).await, 200);
    assert_eq!(issuer.server.hits(DISCOVERY), 0);

    issuer.server.answers("oauth-authorization-server/realm", issuer.description());
    app.reload(&catalog("")).await;
    assert_eq!(status(&app, &issuer.token(json!({}))).await, 200);
}

#[tokio::test]
async fn a_published_secret_or_encryption_key_signs_nothing_and_spoils_nothing() {
    let (issuer, encrypter) = (Issuer::start().await, Signer::new("encrypts"));
    let mut for_encryption = encrypter.jwk();
    for_encryption["use"] = json!("enc");
    let secret = json!({ "kty": "oct", "k": URL_SAFE_NO_PAD.encode(SECRET) });
    issuer.publish([json!({ "kty": "new" }), json!(7), secret, for_encryption, issuer.signer.jwk()]);
    let (app, claims) = (issuer.serve(&catalog("")).await, issuer.claims(json!({})));

    assert_eq!(status(&app, &issuer.signer.sign(&claims)).await, 200);
    assert_eq!(status(&app, &with_secret(SECRET, &claims)).await, 401);
    assert_eq!(status(&app, &encrypter.sign(&claims)).await, 401);
}

#[tokio::test]
async fn a_new_key_works_at_once_and_a_withdrawn_one_stops() {
    let (issuer, next) = (Issuer::start().await, Signer::new("second"));
    let app = issuer.serve(&catalog("")).await;
    let tokens: Vec<_> = (0..20).map(|number| issuer.token(json!({ "sub": format!("u{number}") }))).collect();
    assert_eq!(join_all(tokens.iter().map(|token| status(&app, token))).await, [200; 20]);
    assert_eq!(issuer.server.hits("jwks"), 1);

    issuer.publish([next.jwk()]);
    assert_eq!(status(&app, &next.sign(&issuer.claims(json!({})))).await, 200);
    assert_eq!(status(&app, &tokens[0]).await, 401);
}

#[tokio::test]
async fn a_key_that_arrives_midway_does_not_make_a_token_a_later_client() {
    let (issuer, next) = (Issuer::start().await, Signer::new("second"));
    let keys = [issuer.signer.jwk(), next.jwk()];
    issuer.server.on("jwks", move |fetch| Answer::json(json!({ "keys": [keys[usize::from(fetch.number > 2)]] })));
    let guests = "clients:\n  guests: { jwt: { issuer: '${ISSUER}', require: { groups: guest } }, tools: [get_stock] }";
    let app = issuer.serve(&catalog("").replace("clients:", guests)).await;
    let guest = app.client().key(&next.sign(&issuer.claims(json!({ "groups": ["guest", "staff"] }))));

    assert_eq!(guest.rpc("tools/list", json!({})).await.status, 401);
    assert_eq!(guest.tool_names().await, ["get_stock"]);
}

#[tokio::test]
async fn unknown_keys_cause_few_fetches() {
    let issuer = Issuer::start().await;
    let (app, started) = (issuer.serve(&catalog("")).await, now());
    for number in 0..100 {
        assert_eq!(status(&app, &Signer::new(&number.to_string()).sign(&issuer.claims(json!({})))).await, 401);
    }
    assert!(issuer.server.hits("jwks") as u64 <= 3 + (now() + 1 - started) / 10);
    assert_eq!(status(&app, &issuer.token(json!({}))).await, 200);
}

#[tokio::test]
async fn known_keys_outlast_an_outage_and_a_reload() {
    let issuer = Issuer::start().await;
    let app = issuer.serve(&catalog("")).await;
    assert_eq!(status(&app, &issuer.token(json!({}))).await, 200);

    issuer.server.answers("jwks", Answer::json(json!({})).status(500));
    assert_eq!(status(&app, &Signer::new("second").sign(&issuer.claims(json!({})))).await, 503);
    app.reload(&catalog("").replace("Stock", "Stock level")).await;
    assert_eq!(status(&app, &issuer.token(json!({ "sub": "u2" }))).await, 200);
}

#[tokio::test]
async fn an_issuer_that_misbehaves_gives_no_keys_and_the_log_says_how() {
    let cases = [
        ("jwks", Some(Answer::json(json!({ "keys": [], "more": "x".repeat(2 << 20) }))), "larger than"),
        ("jwks", Some(Answer::json(json!({})).status(302).header("location", "/realm/moved")), "302"),
        ("jwks", Some(Answer::of_type("text/html", "<html>")), "not as expected"),
        ("jwks", None, "no answer within"),
        (DISCOVERY, Some(Answer::json(json!({ "issuer": "another", "jwks_uri": "" }))), "calls itself \"another\""),
    ];
    let check = async |(path, answer, reason): (&str, Option<Answer>, &str)| {
        let issuer = Issuer::start().await;
        let _silence = answer.is_none().then(|| issuer.server.hold(path));
        answer.into_iter().for_each(|answer| issuer.server.answers(path, answer));
        let app = issuer.serve(&catalog("")).await;
        assert_eq!(status(&app, &issuer.token(json!({}))).await, 503);
        assert_contains(
            app.daemon.line("an issuer's keys were not fetched", 1).await["error"].as_str().unwrap(),
            reason,
        );
    };
    join_all(cases.map(check)).await;
}

#[tokio::test]
async fn arguments_come_from_claims_and_each_subject_is_a_caller() {
    let issuer = Issuer::start().await;
    let app = issuer.serve(&catalog("")).await;
    let holder = |claims| app.client().key(&issuer.token(claims));
    for org in ["acme", "globex"] {
        let orders = holder(json!({ "org": org })).call("get_orders", json!({})).await;
        assert_eq!(orders.ok()["got"], json!({ "tenant": org }));
    }
    let posing = holder(json!({ "org": "acme" })).call("get_orders", json!({ "tenant": "globex" })).await;
    posing.has_code("invalid_arguments");
    holder(json!({})).call("get_orders", json!({})).await.has_code("misconfigured").says("\"org\"");
    assert_eq!(app.n8n.hits("get_orders"), 2);

    let first = holder(json!({})).call("refund", json!({})).await;
    assert!(holder(json!({ "jti": "refreshed" })).call("refund", json!({})).await.is_replayed());
    assert!(!holder(json!({ "sub": "u2" })).call("refund", json!({})).await.is_replayed());
    holder(json!({ "sub": "u2" })).result_of(first.id()).await.has_code("invalid_arguments");
}

#[tokio::test]
async fn a_token_is_the_first_client_that_it_fits_and_never_a_later_wider_one() {
    let issuer = Issuer::start().await;
    let guests = "clients:
  guests: { jwt: { issuer: '${ISSUER}', audience: any, require: { groups: guest } }, tools: [get_stock], endpoints: [shop] }";
    let app = issuer.serve(&catalog("audience: any").replace("clients:", guests)).await;
    let member = |groups| app.client().key(&issuer.token(json!({ "aud": "any", "groups": groups })));

    assert_eq!(member(json!("staff")).tool_names().await.len(), 4);
    assert_eq!(member(json!(["staff", "guest"])).at("/mcp/shop").tool_names().await, ["get_stock"]);
    for groups in [json!(["staff", "guest"]), json!(["staffing"]), json!("staff guest"), Value::Null] {
        assert_eq!(member(groups).rpc("tools/list", json!({})).await.status, 403);
    }
}
