//! `/shim/tools`: the list that the Hookgate Trigger's picker shows, for a holder of a signing secret.

use std::sync::Arc;

use axum::{
    Json,
    extract::State,
    http::{HeaderMap, StatusCode},
};
use jsonwebtoken::{Algorithm, DecodingKey, Validation, get_current_timestamp};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Problem, auth::bearer};
use crate::{
    call::Calls,
    catalog::Tool,
    domain::{Secret, Target, Upstream},
};

/// Sets these tokens apart from those that Hookgate signs, which n8n saves with each execution.
const AUDIENCE: &str = "hookgate:catalog";
const LONGEST_LIFE_SECONDS: u64 = 600;

#[derive(Deserialize)]
struct Claims {
    exp: u64,
}

pub async fn tools(State(calls): State<Arc<Calls>>, headers: HeaderMap) -> Result<Json<Value>, Problem> {
    let (live, token) = (calls.live(), bearer(&headers).unwrap_or_default());
    let is_opened =
        |upstream: &&Arc<Upstream>| upstream.signing_secret.as_ref().is_some_and(|key| is_signed(token, key));
    let opened: Vec<_> = live.catalog.upstreams.values().filter(is_opened).map(|upstream| &upstream.name).collect();
    if opened.is_empty() {
        let message = "It must be the `signing_secret` of an upstream in the catalog, and the two clocks must agree.";
        return Err(Problem::new(StatusCode::UNAUTHORIZED, message));
    }
    let tools = live.catalog.tools.values().filter(|tool| opened.contains(&&tool.upstream.name));
    Ok(Json(json!({ "tools": tools.filter_map(|tool| entry(tool)).collect::<Vec<_>>() })))
}

fn is_signed(token: &str, secret: &Secret) -> bool {
    let mut validation = Validation::new(Algorithm::HS256);
    validation.set_audience(&[AUDIENCE]);
    validation.set_required_spec_claims(&["aud", "exp"]);
    let key = DecodingKey::from_secret(secret.expose().as_bytes());
    let verified = key.and_then(|key| jsonwebtoken::decode::<Claims>(token, &key, &validation));
    verified.is_ok_and(|verified| verified.claims.exp <= get_current_timestamp() + LONGEST_LIFE_SECONDS)
}

fn entry(tool: &Tool) -> Option<Value> {
    let Target::Webhook { route, attached_tool } = &tool.target else { return None };
    Some(json!({
        "name": tool.name,
        "title": tool.title,
        "description": tool.description,
        "method": route.method.as_str(),
        "path": route.template(),
        "result": tool.result,
        "attached_tool": attached_tool,
    }))
}
