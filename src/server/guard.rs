//! Host and Origin checks, which keep web pages from reaching a server that trusts its network.

use std::net::IpAddr;

use axum::http::{
    HeaderMap, StatusCode,
    header::{HOST, ORIGIN},
    uri::Authority,
};

use super::Problem;
use crate::catalog::Settings;

pub struct Guard {
    /// Each with or without a port.
    hosts: Vec<String>,
    origins: Vec<String>,
}

impl Guard {
    pub fn new(settings: &Settings) -> Self {
        let public = settings.public_url.as_ref().and_then(|url| url::Url::parse(url).ok());
        let (mut hosts, mut origins) = (settings.allowed_hosts.clone(), settings.allowed_origins.clone());
        hosts.push("localhost".into());
        hosts.extend(public.as_ref().and_then(|url| url.host_str()).map(String::from));
        origins.extend(public.map(|url| url.origin().ascii_serialization()));
        Self { hosts, origins }
    }

    pub fn check(&self, headers: &HeaderMap) -> Result<(), Problem> {
        let refuse = |message| Err(Problem::new(StatusCode::FORBIDDEN, message));
        let host = headers.get(HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
        if !host.parse().is_ok_and(|host| self.allows_host(&host)) {
            return refuse("This Host is not allowed. Name it in `server.public_url` or `server.allowed_hosts`.");
        }
        let allows = |origin: &str| {
            let is_own = origin.split_once("://").is_some_and(|(_, authority)| authority.eq_ignore_ascii_case(host));
            is_own || self.origins.iter().any(|allowed| allowed.eq_ignore_ascii_case(origin))
        };
        if !headers.get_all(ORIGIN).iter().all(|origin| origin.to_str().is_ok_and(allows)) {
            return refuse("This Origin is not allowed. Name it in `server.allowed_origins`.");
        }
        Ok(())
    }

    /// Rebinding takes a name, so an address is always safe.
    fn allows_host(&self, host: &Authority) -> bool {
        let is_named =
            |allowed: &String| [host.host(), host.as_str()].iter().any(|it| allowed.eq_ignore_ascii_case(it));
        host.host().trim_matches(['[', ']']).parse::<IpAddr>().is_ok() || self.hosts.iter().any(is_named)
    }
}
