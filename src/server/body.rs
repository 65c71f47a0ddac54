//! Reading a request's body, within limits of size and time.

use std::{collections::HashMap, time::Duration};

use axum::{
    body::{Body, Bytes, HttpBody},
    http::StatusCode,
};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use serde::de::DeserializeOwned;

use super::Problem;

const ARRIVE_WITHIN: Duration = Duration::from_secs(60);

/// For the bodies that hold a few words.
const SMALL: usize = 64 << 10;

pub async fn read(body: Body, limit: usize) -> Result<Bytes, Problem> {
    let too_large = || Problem::new(StatusCode::PAYLOAD_TOO_LARGE, format!("The body is larger than {limit} bytes."));
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    match tokio::time::timeout(ARRIVE_WITHIN, Limited::new(body, limit).collect()).await {
        Ok(Ok(whole)) => Ok(whole.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_large()),
        Ok(Err(_)) => Err(Problem::new(StatusCode::BAD_REQUEST, "The body broke off.")),
        Err(_) => Err(Problem::new(StatusCode::REQUEST_TIMEOUT, "The body took more than a minute to arrive.")),
    }
}

/// An empty body counts as `{}`. `expected` shows the form to a sender who got it wrong.
pub async fn json<T: DeserializeOwned>(body: Body, expected: &str) -> Result<T, Problem> {
    let bytes = read(body, SMALL).await?;
    serde_json::from_slice(if bytes.is_empty() { b"{}" } else { &bytes }).map_err(|error| {
        Problem::new(StatusCode::BAD_REQUEST, format!("The body must be JSON like {expected}: {error}."))
    })
}

/// The fields of an HTML form.
pub async fn form(body: Body) -> Result<HashMap<String, String>, Problem> {
    Ok(url::form_urlencoded::parse(&read(body, SMALL).await?).into_owned().collect())
}
