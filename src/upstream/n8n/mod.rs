//! Looking at an n8n without running anything in it.

mod hook;
mod pauses;
mod reads;
mod rows;
mod scan;
mod script;
mod tools;
mod workflow;

use std::collections::HashSet;

use bytes::Bytes;
use http::{
    Method, Request, Response,
    header::{ACCESS_CONTROL_ALLOW_METHODS, ACCESS_CONTROL_REQUEST_METHOD, ORIGIN},
    request::Builder,
};
use http_body_util::Full;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

pub use self::{
    hook::{Hook, Responds},
    reads::Reads,
    tools::AttachedTool,
    workflow::{Node, Workflow},
};
use super::{
    Redactor, Trouble,
    http::{exchange, headers_for},
    request::API_KEY,
    route::in_path,
    trouble::in_time,
};
use crate::domain::{Piece, Route, Upstream};

/// A workflow comes with its draft and its published version, and a page must stay within the limit of an answer.
const PAGE_SIZE: usize = 25;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    data: Vec<Workflow>,
    next_cursor: Option<String>,
}

/// Every workflow that the upstream's `api_key` may read, published or not.
pub async fn workflows(upstream: &Upstream, redactor: &Redactor) -> Result<Vec<Workflow>, Trouble> {
    let first = format!("workflows?limit={PAGE_SIZE}&excludePinnedData=true");
    let (mut workflows, mut cursors, mut path) = (Vec::new(), HashSet::new(), first.clone());
    loop {
        let page: Page = ask_api(upstream, &path, redactor).await?;
        workflows.extend(page.data);
        match page.next_cursor {
            Some(cursor) if cursors.insert(cursor.clone()) => path = format!("{first}&cursor={}", in_path(&cursor)),
            Some(_) => return Err(Trouble::WrongServer("Its list of workflows goes round in a circle.".into())),
            None => break,
        }
    }
    // Pages are cut by position, so a workflow saved in between shifts another onto two of them.
    let mut ids = HashSet::new();
    workflows.retain(|workflow: &Workflow| ids.insert(workflow.id.clone()));
    let mut running: Vec<_> = workflows.into_iter().map(Workflow::into_running).collect();
    pauses::pass_up(&mut running);
    Ok(running)
}

/// The list of workflows leaves it out.
pub async fn workflow_description(
    upstream: &Upstream,
    id: &str,
    redactor: &Redactor,
) -> Result<Option<String>, Trouble> {
    let path = format!("workflows/{}?excludePinnedData=true", in_path(id));
    let workflow: Value = ask_api(upstream, &path, redactor).await?;
    Ok(workflow["description"].as_str().map(str::to_owned))
}

/// The methods on which n8n serves a route's path, as its answer to a CORS preflight tells.
pub async fn methods_at(upstream: &Upstream, route: &Route) -> Result<Vec<String>, Trouble> {
    let sample = route.path.iter().map(|piece| if let Piece::Literal(text) = piece { text } else { "0" });
    let url = format!("{}/{}/{}", upstream.url, upstream.webhook_prefix, sample.collect::<String>());
    preflight(upstream, url, &route.method).await
}

async fn ask_api<T: DeserializeOwned>(upstream: &Upstream, path: &str, redactor: &Redactor) -> Result<T, Trouble> {
    let key = upstream.api_key.as_ref().ok_or_else(|| Trouble::Unauthorized("It has no `api_key`.".into()))?;
    let url = format!("{}/api/v1/{path}", upstream.url);
    let response = look(request(upstream, Method::GET, url).header(API_KEY, key.expose())).await?;
    let no_api = |status| Trouble::WrongServer(format!("What answers under /api/v1 (with {status}) is not n8n's API."));
    match response.status().as_u16() {
        200 => {
            let mut json = serde_json::from_slice(response.body()).map_err(|_| no_api(200))?;
            redactor.json(&mut json, response.body());
            serde_json::from_value(json).map_err(|_| no_api(200))
        }
        401 => Err(Trouble::Unauthorized("n8n refused the `api_key` (401).".into())),
        403 => Err(Trouble::Forbidden("The `api_key` may not read workflows (403).".into())),
        status => Err(no_api(status)),
    }
}

pub(super) async fn preflight(upstream: &Upstream, url: String, method: &Method) -> Result<Vec<String>, Trouble> {
    // n8n looks the webhook up by the method that is named.
    let preflight = request(upstream, Method::OPTIONS, url)
        .header(ORIGIN, "http://hookgate.invalid")
        .header(ACCESS_CONTROL_REQUEST_METHOD, method.as_str());
    let response = look(preflight).await?;
    let allowed = response.headers().get(ACCESS_CONTROL_ALLOW_METHODS).and_then(|value| value.to_str().ok());
    // Only the handler of webhooks puts OPTIONS first. The rest of n8n, and many a proxy, allow any preflight.
    let listed = allowed.and_then(|allowed| allowed.strip_prefix("OPTIONS"));
    match (response.status().as_u16(), listed) {
        // For a path with parameters, the list has just one of the methods.
        (204, Some(_)) => Ok(vec![method.to_string()]),
        (404 | 500, Some(listed)) => {
            Ok(listed.split(',').map(str::trim).filter(|name| !name.is_empty()).map(String::from).collect())
        }
        (status @ (401 | 403), _) => Err(Trouble::Forbidden(format!("A proxy refused the preflight ({status})."))),
        (status, _) => Err(Trouble::WrongServer(format!(
            "What answers under /{}/ (with {status}) is not n8n's handler of webhooks.",
            upstream.webhook_prefix
        ))),
    }
}

async fn look(request: Builder) -> Result<Response<Bytes>, Trouble> {
    let unfit = |error| Trouble::WrongServer(format!("No request can be built from its settings: {error}."));
    let request = request.body(Full::default()).map_err(unfit)?;
    let response = in_time(async { Ok(exchange(request).await?) }).await?;
    Trouble::of_any(&response).map_or(Ok(response), Err)
}

fn request(upstream: &Upstream, method: Method, url: String) -> Builder {
    let mut request = Request::builder().method(method).uri(url);
    if let Some(headers) = request.headers_mut() {
        *headers = headers_for(upstream);
    }
    request
}
