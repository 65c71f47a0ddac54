//! Letting pages from `allowed_origins` read the answers.

use std::time::Duration;

use axum::{
    Router,
    http::{
        HeaderValue, Method,
        header::{RETRY_AFTER, WWW_AUTHENTICATE},
    },
};
use tower_http::cors::{AllowHeaders, CorsLayer};

/// Any header may be asked for, since a client's key and a tool's arguments can each name their own.
pub fn allow(router: Router, origins: &[String]) -> Router {
    if origins.is_empty() {
        return router;
    }
    let origins: Vec<HeaderValue> = origins.iter().filter_map(|origin| origin.parse().ok()).collect();
    let cors = (CorsLayer::new().allow_origin(origins).allow_methods([Method::GET, Method::POST, Method::DELETE]))
        .allow_headers(AllowHeaders::mirror_request())
        .allow_private_network(true)
        .expose_headers([WWW_AUTHENTICATE, RETRY_AFTER])
        .max_age(Duration::from_secs(600));
    router.route_layer(cors)
}
