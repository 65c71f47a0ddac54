//! The cookie. It is the operator's key and an expiry, sealed, so any replica can check it and none keeps a list.
//!
//! A signature alone would not do: without a store, replicas share only the key's hash, and that may be public.

use std::{sync::Arc, time::Duration};

use aws_lc_rs::aead::{AES_256_GCM, Aad, NONCE_LEN, Nonce, RandomizedNonceKey};
use axum::http::{HeaderMap, StatusCode, header::COOKIE};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use cookie::{Cookie, SameSite};

use crate::{
    call::Calls,
    catalog::{Catalog, Operator},
    domain::{
        Moment,
        digest::{Digest, sha256},
    },
    server::Problem,
};

const NAME: &str = "hookgate_session";
const LASTS: Duration = Duration::from_secs(12 * 3600);

pub struct Session {
    pub operator: Arc<Operator>,
    /// Every form carries it, and no other site can know it.
    pub csrf: String,
}

impl Session {
    pub async fn of(calls: &Calls, headers: &HeaderMap) -> Result<Option<Self>, Problem> {
        let live = calls.live();
        let lines = headers.get_all(COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
        let cookies = lines.flat_map(Cookie::split_parse).flatten().filter(|cookie| cookie.name() == NAME);
        for cookie in cookies.take(4).collect::<Vec<_>>() {
            let secret = shared_secret(calls, &live.catalog).await?;
            if let Some(operator) = open(cookie.value(), secret, &live.catalog, calls.store.now()) {
                return Ok(Some(Self { operator, csrf: Digest::new("csrf").text(cookie.value()).finish() }));
            }
        }
        Ok(None)
    }

    /// Hashes are compared, so the time taken tells nothing of the token.
    pub fn check_form(&self, token: Option<&String>) -> Result<(), Problem> {
        let message = "This form is not from your present sign-in, so nothing was done. Try again.";
        let is_own = token.is_some_and(|token| sha256(token.as_bytes()) == sha256(self.csrf.as_bytes()));
        is_own.then_some(()).ok_or_else(|| Problem::new(StatusCode::FORBIDDEN, message))
    }
}

/// A `Set-Cookie` value. With no `Path`, the browser scopes it to the console, wherever a proxy has put that.
pub async fn begin(calls: &Calls, key: &str, is_https: bool) -> Result<String, Problem> {
    let secret = shared_secret(calls, &calls.live().catalog).await?;
    let sealed = seal(key, secret, calls.store.now() + LASTS);
    let sealed = sealed.ok_or_else(|| Problem::new(StatusCode::INTERNAL_SERVER_ERROR, "No cookie could be made."))?;
    Ok(cookie(sealed, LASTS).secure(is_https).to_string())
}

pub fn end() -> String {
    cookie(String::new(), Duration::ZERO).to_string()
}

/// Lax, so that a link in a notice opens signed in.
fn cookie(value: String, lasts: Duration) -> cookie::CookieBuilder<'static> {
    Cookie::build((NAME, value)).http_only(true).same_site(SameSite::Lax).max_age(lasts.try_into().unwrap_or_default())
}

async fn shared_secret<'a>(calls: &'a Calls, catalog: &Catalog) -> Result<&'a [u8], Problem> {
    Ok(if catalog.needs_store() { calls.store.secret().await? } else { &[] })
}

fn cipher(key_hash: &[u8; 32], secret: &[u8]) -> Option<RandomizedNonceKey> {
    RandomizedNonceKey::new(&AES_256_GCM, &sha256(&[b"hookgate session", &key_hash[..], secret].concat())).ok()
}

fn seal(key: &str, secret: &[u8], until: Moment) -> Option<String> {
    let mut bytes = [&until.0.to_be_bytes(), key.as_bytes()].concat();
    let nonce = cipher(&sha256(key.as_bytes()), secret)?.seal_in_place_append_tag(Aad::empty(), &mut bytes).ok()?;
    Some(URL_SAFE_NO_PAD.encode([&nonce.as_ref()[..], &bytes].concat()))
}

fn open(cookie: &str, secret: &[u8], catalog: &Catalog, now: Moment) -> Option<Arc<Operator>> {
    let is_of = |operator: &&Arc<Operator>| operator.key_hashes.iter().any(|hash| is_valid(cookie, hash, secret, now));
    catalog.operators.values().find(is_of).cloned()
}

fn is_valid(cookie: &str, key_hash: &[u8; 32], secret: &[u8], now: Moment) -> bool {
    let check = || {
        let mut bytes = URL_SAFE_NO_PAD.decode(cookie).ok()?;
        let (nonce, sealed) = bytes.split_first_chunk_mut::<NONCE_LEN>()?;
        let opened = cipher(key_hash, secret)?.open_in_place(Nonce::from(&*nonce), Aad::empty(), sealed).ok()?;
        let (until, key) = opened.split_first_chunk()?;
        Some(now < Moment(i64::from_be_bytes(*until)) && sha256(key) == *key_hash)
    };
    check() == Some(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cookie_needs_its_key_its_store_and_its_time() {
        let (cookie, hash) = (seal("key", b"store", Moment(10)).unwrap(), sha256(b"key"));

        assert!(is_valid(&cookie, &hash, b"store", Moment(9)));
        assert!(!is_valid(&cookie, &hash, b"store", Moment(10)));
        assert!(!is_valid(&cookie, &hash, b"another store", Moment(9)));
        assert!(!is_valid(&cookie, &sha256(b"another key"), b"store", Moment(9)));
    }

    #[test]
    fn a_keys_hash_is_not_enough_to_make_one() {
        let (hash, mut bytes) = (sha256(b"key"), [&10i64.to_be_bytes()[..], b"guess"].concat());
        let nonce = cipher(&hash, b"").unwrap().seal_in_place_append_tag(Aad::empty(), &mut bytes).unwrap();
        let forged = URL_SAFE_NO_PAD.encode([&nonce.as_ref()[..], &bytes].concat());

        assert!(!is_valid(&forged, &hash, b"", Moment(9)));
    }
}
