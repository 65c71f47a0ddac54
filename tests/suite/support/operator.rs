//! What operators use: the API, and a browser without scripts.

use reqwest::RequestBuilder;
use serde_json::{Value, json};
use url::Url;

use super::{Exchange, TestApp, http};

pub const FINANCE_KEY: &str = "finance-key-7c1e9b40d2a86f35e0b7a4c9";

/// The operator `finance` is not on the rule.
pub const REFUNDS: &str = "
operators:
  supervisor: { key: '${OPERATOR_KEY}', identities: [supervisor@example.com] }
  finance: { key: finance-key-7c1e9b40d2a86f35e0b7a4c9 }
approvals:
  big_refunds:
    tools: [refund]
    unless: { amount: { maximum: 100 } }
    approvers: [supervisor]
    expires: 24h
tools:
  refund:
    description: Pays money back.
    aliases: [pay_back]
    webhook: refund
    input: { order: string, amount: number }
";

impl TestApp {
    /// Calls `refund` for an amount that needs approval, and gives the call's id.
    pub async fn waiting_refund(&self, order: &str) -> String {
        self.call("refund", json!({ "order": order, "amount": 180 })).await.has_state("awaiting_approval").id().into()
    }

    pub async fn api(&self, key: &str, path: &str) -> Exchange {
        Exchange::of(http().get(self.url(&format!("/api/{path}"))).bearer_auth(key)).await.unwrap()
    }

    pub async fn act(&self, key: &str, id: &str, action: &str, body: Value) -> Exchange {
        let request = http().post(self.url(&format!("/api/calls/{id}/{action}"))).bearer_auth(key);
        Exchange::of(if body.is_null() { request } else { request.json(&body) }).await.unwrap()
    }

    pub async fn state_of(&self, id: &str) -> String {
        self.db.texts(&format!("SELECT state FROM hookgate_calls WHERE id = '{id}'")).await.remove(0)
    }

    /// A browser that has not signed in.
    pub fn browser(&self) -> Browser {
        Browser { console: self.url("/console/").parse().unwrap(), cookie: String::new(), csrf: String::new() }
    }

    pub async fn signed_in(&self, key: &str) -> Browser {
        let mut browser = self.browser();
        let answer = browser.post("sign-in", &[("key", key)]).await;
        browser.cookie = answer.header("set-cookie").split(';').next().unwrap().into();
        let page = browser.page("catalog").await;
        browser.csrf = page.split("name=\"csrf\" value=\"").nth(1).unwrap().split('"').next().unwrap().into();
        browser
    }
}

/// Pages are named from the console's folder.
#[derive(Clone)]
pub struct Browser {
    pub console: Url,
    pub cookie: String,
    pub csrf: String,
}

impl Browser {
    /// The same browser, sent to another replica.
    pub fn at(&self, app: &TestApp) -> Self {
        Self { console: app.browser().console, ..self.clone() }
    }

    pub async fn get(&self, page: &str) -> Exchange {
        Exchange::of(http().get(self.console.join(page).unwrap()).header("cookie", &self.cookie)).await.unwrap()
    }

    pub async fn page(&self, page: &str) -> String {
        let answer = self.get(page).await;
        assert_eq!(answer.status, 200, "{answer:#?}");
        answer.body
    }

    pub fn form(&self, page: &str, fields: &[(&str, &str)]) -> RequestBuilder {
        let body = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        let request = http().post(self.console.join(page).unwrap()).header("cookie", &self.cookie);
        request.header("content-type", "application/x-www-form-urlencoded").body(body)
    }

    pub async fn post(&self, page: &str, fields: &[(&str, &str)]) -> Exchange {
        Exchange::of(self.form(page, fields)).await.unwrap()
    }

    /// Presses a button on a call's page.
    pub async fn press(&self, id: &str, button: &str, reason: &str) -> Exchange {
        self.post(&format!("calls/{id}"), &[("csrf", &self.csrf), ("do", button), ("reason", reason)]).await
    }
}

impl Exchange {
    /// Empty if it is absent.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    /// Asserts the status, and that the body has this text.
    #[track_caller]
    pub fn is(&self, status: u16, part: &str) -> &Value {
        assert!(self.status == status && self.body.contains(part), "not {status} with {part:?}: {self:#?}");
        &self.message
    }
}
