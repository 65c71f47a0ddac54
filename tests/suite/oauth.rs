//! A client learns where to sign in and which scopes to ask for, in a browser too.

use http::Method;

use crate::support::*;

const CATALOG: &str = "
server:
  allowed_origins: ['https://app.example.com']
clients:
  agent: { key: '${CLIENT_KEY}', tools: ['*'] }
  staff: { jwt: { issuer: '${ISSUER}', any_subject: true }, endpoints: [erp], except: [get_salary] }
endpoints:
  erp: { tools: ['*'] }
  scripts: { tools: ['*'] }
tools:
  get_time: { description: Time, webhook: get_time, read_only: true }
  get_stock: { description: Stock, webhook: get_stock, read_only: true, scopes: [erp:read] }
  get_salary: { description: Salary, webhook: get_salary, read_only: true, scopes: [payroll] }
  refund: { description: Refund, webhook: refund, aliases: [pay_back], scopes: [erp:write] }
";

const METADATA: &str = "/.well-known/oauth-protected-resource";
const POINTER: &str = r#"resource_metadata="https://mcp.example.com/.well-known/oauth-protected-resource/mcp/erp""#;

fn holder(app: &TestApp, issuer: &Issuer, mut claims: Value) -> Client {
    claims["aud"] = json!(format!("{AUDIENCE}/erp"));
    app.client().at("/mcp/erp").key(&issuer.token(claims))
}

#[tokio::test]
async fn sign_in_is_offered_only_where_a_token_works() {
    let issuer = Issuer::start().await;
    let app = issuer.serve(CATALOG).await;
    let challenge = async |client: Client| {
        let refused = client.rpc("tools/list", json!({})).await;
        assert_eq!(refused.status, 401);
        refused.headers["www-authenticate"].to_str().unwrap().to_owned()
    };
    let metadata = json!({
        "resource": "https://mcp.example.com/mcp/erp",
        "resource_name": "hookgate",
        "authorization_servers": [issuer.url],
        "bearer_methods_supported": ["header"],
        "scopes_supported": ["erp:read", "erp:write"],
    });
    for path in ["/mcp/erp", "/mcp/erp/sse"] {
        assert_eq!(app.get(&format!("{METADATA}{path}")).await.message, metadata);
        let expected = format!(r#"Bearer realm="hookgate", scope="erp:read erp:write", {POINTER}"#);
        assert_eq!(challenge(app.client().at(path).anonymous()).await, expected);
        assert_contains(&challenge(app.client().at(path).key("wrong")).await, r#"error="invalid_token""#);
    }
    for path in ["/mcp", "/mcp/scripts", "/mcp/none"] {
        assert_eq!(app.get(&format!("{METADATA}{path}")).await.status, 404);
        assert_eq!(challenge(app.client().at(path).anonymous()).await, r#"Bearer realm="hookgate""#);
    }
}

#[tokio::test]
async fn a_missing_scope_is_asked_for_on_every_transport() {
    let issuer = Issuer::start().await;
    let app = issuer.serve(CATALOG).await;
    let reader = holder(&app, &issuer, json!({ "scope": "openid erp:read" }));
    assert_eq!(reader.tool_names().await, ["get_time", "get_stock"]);

    let mut session = SseSession::open(&reader).await;
    let refund = json!({ "name": "pay_back" });
    let disguised = reader.clone().header("mcp-name", "get_time");
    for client in [reader.clone(), reader.clone().modern(), disguised, reader.clone().at(&session.path)] {
        let refused = client.rpc("tools/call", refund.clone()).await;
        let expected =
            format!(r#"Bearer realm="hookgate", error="insufficient_scope", scope="erp:read erp:write", {POINTER}"#);
        assert_eq!((refused.status, refused.headers["www-authenticate"].to_str().unwrap()), (403, &*expected));
    }
    assert_eq!(app.n8n.hits("refund"), 0);

    let writer = holder(&app, &issuer, json!({ "scp": ["erp:write"] }));
    Reply(session.ask(&writer, "tools/call", refund).await["result"].take()).ok();
}

#[tokio::test]
async fn no_scope_is_asked_for_where_it_would_not_help() {
    let issuer = Issuer::start().await;
    let app = issuer.serve(CATALOG).await;
    for client in [app.client(), holder(&app, &issuer, json!({}))] {
        let unknown = client.try_call("get_salary", json!({})).await.unwrap();
        assert_eq!((unknown.status, unknown.error_code()), (200, -32602));
    }
}

#[tokio::test]
async fn only_an_allowed_origin_may_read_answers_and_challenges() {
    let app = Issuer::start().await.serve(CATALOG).await;
    let metadata = format!("{METADATA}/mcp/erp");
    let requests = [
        (Method::OPTIONS, "/mcp/erp", 200),
        (Method::POST, "/mcp/erp", 401),
        (Method::GET, "/sse", 401),
        (Method::POST, "/mcp/messages", 401),
        (Method::GET, &metadata, 200),
    ];
    for (method, path, status) in requests {
        let with = async |name, value| {
            let client = app.client().anonymous().at(path).header(name, value);
            let request = client.http(method.clone()).header("access-control-request-method", "POST");
            Exchange::of(request.header("access-control-request-headers", "authorization,x-api-key")).await.unwrap()
        };
        let allowed = with("origin", "https://app.example.com").await;
        assert_eq!(allowed.status, status);
        assert_eq!(allowed.headers["access-control-allow-origin"], "https://app.example.com");
        let foreign = with("origin", "https://other.example.com").await;
        assert!(!foreign.headers.contains_key("access-control-allow-origin"));
        if method == Method::OPTIONS {
            assert_eq!(allowed.headers["access-control-allow-headers"], "authorization,x-api-key");
        } else {
            assert_contains(allowed.headers["access-control-expose-headers"].to_str().unwrap(), "www-authenticate");
            assert_eq!((foreign.status, with("host", "other.example.com").await.status), (403, 403));
        }
    }
}
