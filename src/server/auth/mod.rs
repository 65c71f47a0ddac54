//! Who a request comes from.

use axum::{
    http::{
        HeaderMap, StatusCode,
        header::{AUTHORIZATION, WWW_AUTHENTICATE},
    },
    response::{IntoResponse, Response},
};

use super::Problem;
use crate::{
    catalog::{Catalog, Client, Credential},
    domain::{Caller, Identity, digest::sha256},
};

pub enum Refusal {
    Unauthenticated,
    /// Told only to a client, so that others cannot learn which endpoints exist.
    NoSuchEndpoint,
    OtherEndpoints(Vec<String>),
}

pub fn authenticate(catalog: &Catalog, headers: &HeaderMap, endpoint: Option<String>) -> Result<Caller, Refusal> {
    let served = endpoint.as_ref().map(|name| catalog.endpoints.get(name));
    let client = client_with_key(catalog, headers);
    let identity = match client {
        Some(client) if client.works_on(endpoint.as_deref()) && !matches!(served, Some(None)) => {
            Identity::Key { client: client.name.clone() }
        }
        Some(_) if matches!(served, Some(None)) => return Err(Refusal::NoSuchEndpoint),
        // A wrong credential is an error even here, or its owner would wonder where their tools went.
        None if headers.contains_key(AUTHORIZATION) => return Err(Refusal::Unauthenticated),
        _ if served.flatten().is_some_and(|served| served.anonymous) => Identity::Anonymous,
        Some(client) => return Err(Refusal::OtherEndpoints(client.endpoints.clone().unwrap_or_default())),
        None => return Err(Refusal::Unauthenticated),
    };
    Ok(Caller { identity, endpoint })
}

/// Hashes are compared, so the time taken tells nothing of a key.
fn client_with_key<'a>(catalog: &'a Catalog, headers: &HeaderMap) -> Option<&'a Client> {
    let bearer = bearer(headers).map(|key| sha256(key.as_bytes()));
    catalog.clients.values().map(|client| &**client).find(|client| match &client.credential {
        Credential::Key { hashes, header: None } => bearer.is_some_and(|hash| hashes.contains(&hash)),
        Credential::Key { hashes, header: Some(name) } => {
            headers.get(name).is_some_and(|key| hashes.contains(&sha256(key.as_bytes())))
        }
        Credential::Jwt(_) => false,
    })
}

pub fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = str::from_utf8(headers.get(AUTHORIZATION)?.as_bytes()).ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        match self {
            Self::Unauthenticated => {
                let problem = Problem::new(StatusCode::UNAUTHORIZED, "The credential is missing or not valid.");
                ([(WWW_AUTHENTICATE, "Bearer")], problem).into_response()
            }
            Self::NoSuchEndpoint => Problem::new(StatusCode::NOT_FOUND, "There is no such endpoint.").into_response(),
            Self::OtherEndpoints(names) => {
                let message = format!("This credential works only at /mcp/{}.", names.join(" and /mcp/"));
                Problem::new(StatusCode::FORBIDDEN, message).into_response()
            }
        }
    }
}
