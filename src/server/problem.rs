//! The one form of an HTTP error.

use axum::{
    Json,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use serde_json::json;
use tracing::warn;

use crate::{call::Declined, store::StoreError};

pub struct Problem {
    pub status: StatusCode,
    pub message: String,
}

impl Problem {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into() }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        (self.status, Json(json!({ "message": self.message }))).into_response()
    }
}

impl From<Declined> for Problem {
    fn from(declined: Declined) -> Self {
        let status = match &declined {
            Declined::NoSuchCall => StatusCode::NOT_FOUND,
            Declined::Forbidden(_) => StatusCode::FORBIDDEN,
            Declined::WrongState(_) | Declined::Decided => StatusCode::CONFLICT,
            // The cause may name a host or a path.
            Declined::Store(error) => {
                warn!(%error, "request refused");
                return Self::new(StatusCode::SERVICE_UNAVAILABLE, "The store is unavailable. Try again.");
            }
        };
        Self::new(status, declined.to_string())
    }
}

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        Declined::Store(error).into()
    }
}
