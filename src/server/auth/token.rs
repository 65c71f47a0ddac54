//! From a JWT to the client that its holder is.

use std::{
    sync::Arc,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use jsonwebtoken::{Header, dangerous::insecure_decode};
use serde_json::Value;
use tracing::info;

use super::{
    Auth, Pass, Refusal,
    jwks::Edition,
    signature::{self, Flaw, Key},
};
use crate::{
    call::Live,
    catalog::{Catalog, Credential, Jwt, meets},
    domain::{Caller, Identity, Object},
};

const MAX_TOKEN: usize = 32 << 10;

/// Twice what OpenID Connect allows. It goes into headers, logs and the store's indexes.
const MAX_SUBJECT: usize = 512;

impl Auth {
    pub(super) async fn holder_of(
        &self,
        token: &str,
        hash: [u8; 32],
        live: &Arc<Live>,
        endpoint: Option<&str>,
    ) -> Result<Pass, Refusal> {
        let name = (hash, endpoint.map(String::from));
        if let Some(pass) = self.verified.get(&name, live).await {
            return Ok(pass);
        }
        match Box::pin(self.verify(token, &live.catalog, endpoint)).await {
            Ok((pass, edition)) => {
                Box::pin(self.verified.keep(name, token.len(), pass.clone(), live, edition)).await;
                Ok(pass)
            }
            Err(flaw) => {
                info!(reason = %flaw, endpoint, "credential refused");
                Err(match flaw {
                    Flaw::KeysOutOfReach => Refusal::IssuerOutOfReach,
                    Flaw::Unfit => Refusal::NoClient,
                    _ => Refusal::BadCredential,
                })
            }
        }
    }

    /// The first client that fits decides, even where it does not work: a later one may be a wider one.
    async fn verify(
        &self,
        token: &str,
        catalog: &Catalog,
        endpoint: Option<&str>,
    ) -> Result<(Pass, Option<Edition>), Flaw> {
        if token.len() > MAX_TOKEN {
            return Err(Flaw::TooLarge(MAX_TOKEN));
        }
        let unchecked = insecure_decode::<Object>(token).map_err(|_| Flaw::Malformed)?;
        let (header, claims, own_url) = (unchecked.header, unchecked.claims, self.resource(endpoint));
        let mut flaw = Flaw::Issuer;
        // Keys are tried once, or a fetch in between could let a token skip its own client for a later one.
        let mut not_signed_by = Vec::new();
        for client in catalog.clients.values() {
            let Credential::Jwt(jwt) = &client.credential else { continue };
            if claims.get("iss").is_none_or(|issuer| *issuer != jwt.issuer) || not_signed_by.contains(&&jwt.keys) {
                continue;
            }
            match self.check(token, &header, jwt, jwt.audience.as_ref().unwrap_or(&own_url), catalog).await {
                Ok(edition) if meets(&claims, &jwt.require) => {
                    return Ok((pass(&client.name, jwt, claims, endpoint)?, edition));
                }
                Ok(_) => flaw = Flaw::Unfit,
                Err(Flaw::KeysOutOfReach) => return Err(Flaw::KeysOutOfReach),
                Err(other) => {
                    not_signed_by.extend(other.is_about_the_key().then_some(&jwt.keys));
                    if !matches!(flaw, Flaw::Unfit) {
                        flaw = other;
                    }
                }
            }
        }
        Err(flaw)
    }

    /// Gives the edition of the published keys that the token rests on, if it rests on any.
    async fn check(
        &self,
        token: &str,
        header: &Header,
        jwt: &Jwt,
        audience: &str,
        catalog: &Catalog,
    ) -> Result<Option<Edition>, Flaw> {
        let against = |keys: &[Key]| signature::check(token, header, keys, audience);
        if let Some(key) = Key::stated(&jwt.keys) {
            return against(&[key]).map(|()| None);
        }
        let mut edition = self.key_sets.of(jwt, catalog).current().await;
        let mut verdict = against(edition.keys().ok_or(Flaw::KeysOutOfReach)?);
        // The issuer may have a new key, even under an old id.
        if verdict.as_ref().is_err_and(Flaw::is_about_the_key) {
            edition = edition.next().await;
            verdict = against(edition.keys().ok_or(Flaw::KeysOutOfReach)?);
        }
        match verdict {
            Err(Flaw::NoKey) if edition.is_left_over() => Err(Flaw::KeysOutOfReach),
            verdict => verdict.map(|()| Some(edition)),
        }
    }
}

fn pass(client: &str, jwt: &Jwt, claims: Object, endpoint: Option<&str>) -> Result<Pass, Flaw> {
    let subject = claims.get("sub").and_then(Value::as_str).filter(|it| (1..=MAX_SUBJECT).contains(&it.len()));
    let subject = subject.ok_or_else(|| Flaw::Claim("sub".into()))?.to_owned();
    let expires = |seconds: &Value| UNIX_EPOCH.checked_add(Duration::try_from_secs_f64(seconds.as_f64()?).ok()?);
    let expires = claims.get("exp").and_then(expires).ok_or_else(|| Flaw::Claim("exp".into()))?;
    // The allowance for clocks that differ does not stretch a token's life.
    if expires <= SystemTime::now() {
        return Err(Flaw::Expired);
    }
    let (client, issuer, scopes) = (client.to_owned(), jwt.issuer.clone(), scopes(&claims));
    let identity = Identity::Token { client, issuer, subject, scopes, claims };
    Ok(Pass { caller: Arc::new(Caller { identity, endpoint: endpoint.map(String::from) }), expires: Some(expires) })
}

/// RFC 9068 has `scope`, as one string. Entra and Okta have `scp`, the latter as a list.
fn scopes(claims: &Object) -> Vec<String> {
    match claims.get("scope").or_else(|| claims.get("scp")) {
        Some(Value::String(all)) => all.split(' ').filter(|scope| !scope.is_empty()).map(String::from).collect(),
        Some(Value::Array(all)) => all.iter().filter_map(Value::as_str).map(String::from).collect(),
        _ => Vec::new(),
    }
}
