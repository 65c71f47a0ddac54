//! Why a request is turned away, as far as its sender may know.

use axum::{
    http::{
        StatusCode,
        header::{RETRY_AFTER, WWW_AUTHENTICATE},
    },
    response::{IntoResponse, Response},
};

use super::{Auth, jwks::FETCH_EVERY};
use crate::server::Problem;

pub enum Refusal {
    NoCredential,
    BadCredential,
    /// A sound token that fits no client. Signing in again would not help.
    NoClient,
    /// The tool needs all of these.
    LacksScope(Vec<String>),
    /// The token may well be sound, so its holder must not be told to drop it.
    IssuerOutOfReach,
    /// Told only to a client, so that others cannot learn which endpoints exist.
    NoSuchEndpoint,
    OtherEndpoints(Vec<String>),
}

impl Auth {
    pub fn refuse(&self, refusal: Refusal, endpoint: Option<&str>) -> Response {
        let challenge = |error, scopes| [(WWW_AUTHENTICATE, self.challenge(endpoint, error, scopes))];
        let unauthorized = || Problem::new(StatusCode::UNAUTHORIZED, "The credential is missing or not valid.");
        match refusal {
            Refusal::NoCredential => (challenge(None, None), unauthorized()).into_response(),
            Refusal::BadCredential => (challenge(Some("invalid_token"), None), unauthorized()).into_response(),
            Refusal::NoClient => {
                Problem::new(StatusCode::FORBIDDEN, "This credential gives no access here.").into_response()
            }
            Refusal::LacksScope(scopes) => {
                let message = format!("This tool needs a token with more scopes: {}.", scopes.join(" "));
                let problem = Problem::new(StatusCode::FORBIDDEN, message);
                (challenge(Some("insufficient_scope"), Some(scopes)), problem).into_response()
            }
            Refusal::IssuerOutOfReach => {
                let problem = Problem::new(StatusCode::SERVICE_UNAVAILABLE, "Tokens cannot be checked now. Try again.");
                ([(RETRY_AFTER, FETCH_EVERY.as_secs())], problem).into_response()
            }
            Refusal::NoSuchEndpoint => {
                Problem::new(StatusCode::NOT_FOUND, "There is no such endpoint.").into_response()
            }
            Refusal::OtherEndpoints(names) => {
                let message = format!("This credential works only at /mcp/{}.", names.join(" and /mcp/"));
                Problem::new(StatusCode::FORBIDDEN, message).into_response()
            }
        }
    }
}
