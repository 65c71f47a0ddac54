//! Who a request comes from.

mod fetch;
mod jwks;
mod oauth;
mod refusal;
mod signature;
mod token;
mod verified;

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use axum::http::{HeaderMap, header::AUTHORIZATION};
use tracing::info;

pub use self::refusal::Refusal;
use self::{jwks::KeySets, verified::VerifiedTokens};
use crate::{
    call::{Calls, Live},
    catalog::{Catalog, Client, Credential},
    domain::{Caller, Identity, digest::sha256},
};

/// A stream makes no requests, so this is how it learns that its issuer has withdrawn a key.
const CHECK_AGAIN_AFTER: Duration = Duration::from_secs(60);

pub struct Auth {
    calls: Arc<Calls>,
    key_sets: KeySets,
    verified: VerifiedTokens,
}

/// A caller whose credential holds.
#[derive(Clone)]
pub struct Pass {
    pub caller: Arc<Caller>,
    expires: Option<SystemTime>,
}

impl Auth {
    pub fn new(calls: Arc<Calls>) -> Self {
        Self { calls, key_sets: KeySets::default(), verified: VerifiedTokens::default() }
    }

    pub async fn authenticate(&self, headers: &HeaderMap, endpoint: Option<&str>) -> Result<Pass, Refusal> {
        let live = self.calls.live();
        let catalog = &live.catalog;
        // A name that a sender made up must not fill the log or the cache.
        let endpoint = endpoint.map(|name| if catalog.endpoints.contains_key(name) { name } else { "(unknown)" });
        let pass = self.identify(&live, headers, endpoint).await?;
        let client = pass.as_ref().and_then(|pass| catalog.clients.get(pass.caller.client()?));
        let served = endpoint.map(|name| catalog.endpoints.get(name));
        match (pass, client) {
            (Some(_), _) if matches!(served, Some(None)) => Err(Refusal::NoSuchEndpoint),
            (Some(pass), Some(client)) if client.works_on(endpoint) => Ok(pass),
            _ if served.flatten().is_some_and(|served| served.anonymous) => {
                Ok(Pass::lasting(Identity::Anonymous, endpoint))
            }
            (_, Some(client)) => Err(Refusal::OtherEndpoints(client.endpoints.clone().unwrap_or_default())),
            (_, None) => Err(Refusal::NoCredential),
        }
    }

    /// Returns once these headers no longer stand for `caller`.
    pub async fn lapse(&self, headers: &HeaderMap, caller: &Caller) {
        let mut reloads = self.calls.reloads();
        while let Ok(pass) = self.authenticate(headers, caller.endpoint.as_deref()).await
            && *pass.caller == *caller
        {
            let left = pass.expires.map(|expires| expires.duration_since(SystemTime::now()).unwrap_or_default());
            let _ = tokio::time::timeout(left.unwrap_or(Duration::MAX).min(CHECK_AGAIN_AFTER), reloads.changed()).await;
        }
    }

    /// A wrong credential is an error even where none is needed, or its owner would wonder where their tools went.
    async fn identify(
        &self,
        live: &Arc<Live>,
        headers: &HeaderMap,
        endpoint: Option<&str>,
    ) -> Result<Option<Pass>, Refusal> {
        let catalog = &live.catalog;
        let bearer = bearer(headers).map(|text| (text, sha256(text.as_bytes())));
        if let Some(client) = client_with_key(catalog, headers, bearer.map(|(_, hash)| hash)) {
            return Ok(Some(Pass::lasting(Identity::Key { client: client.name.clone() }, endpoint)));
        }
        match bearer {
            Some((token, hash)) if token.contains('.') => {
                Box::pin(self.holder_of(token, hash, live, endpoint)).await.map(Some)
            }
            _ if offers_credential(catalog, headers) => {
                info!(reason = "no client has this key in this header", endpoint, "credential refused");
                Err(Refusal::BadCredential)
            }
            _ => Ok(None),
        }
    }
}

impl Pass {
    fn lasting(identity: Identity, endpoint: Option<&str>) -> Self {
        Self { caller: Arc::new(Caller { identity, endpoint: endpoint.map(String::from) }), expires: None }
    }
}

/// Hashes are compared, so the time taken tells nothing of a key.
fn client_with_key<'a>(catalog: &'a Catalog, headers: &HeaderMap, bearer: Option<[u8; 32]>) -> Option<&'a Client> {
    catalog.clients.values().map(|client| &**client).find(|client| match &client.credential {
        Credential::Key { hashes, header: None } => bearer.is_some_and(|hash| hashes.contains(&hash)),
        Credential::Key { hashes, header: Some(name) } => {
            headers.get(name).is_some_and(|key| hashes.contains(&sha256(key.as_bytes())))
        }
        Credential::Jwt(_) => false,
    })
}

fn offers_credential(catalog: &Catalog, headers: &HeaderMap) -> bool {
    let mut credentials = catalog.clients.values().map(|client| &client.credential);
    headers.contains_key(AUTHORIZATION)
        || credentials.any(|it| matches!(it, Credential::Key { header: Some(name), .. } if headers.contains_key(name)))
}

pub fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = str::from_utf8(headers.get(AUTHORIZATION)?.as_bytes()).ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}
