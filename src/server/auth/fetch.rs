//! Asking an issuer for its keys.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use reqwest::{Client, redirect::Policy};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use url::Url;

use super::signature::Key;

/// For discovery and the keys together.
const FETCH_WITHIN: Duration = Duration::from_secs(8);
const MAX_DOCUMENT: usize = 1 << 20;

#[derive(Deserialize)]
struct Provider {
    issuer: String,
    jwks_uri: String,
}

#[derive(Deserialize)]
struct Published {
    /// Read one by one, so that a key of a new kind does not spoil the others.
    keys: Vec<Value>,
}

/// A list with no usable key is no failure: the issuer has withdrawn them all.
pub async fn keys(issuer: &str, url: Option<&str>) -> Result<Vec<Key>> {
    let fetch = async {
        let url = match url {
            Some(url) => url.parse()?,
            None => discover(issuer).await.context("discovery failed")?,
        };
        let Published { keys } = get(url).await.context("the JWKS was not read")?;
        Ok(keys.into_iter().filter_map(|key| Key::published(serde_json::from_value(key).ok()?)).collect())
    };
    tokio::time::timeout(FETCH_WITHIN, fetch).await.map_err(|_| anyhow!("no answer within {FETCH_WITHIN:?}"))?
}

/// By OpenID Connect's path, or else by RFC 8414's.
async fn discover(issuer: &str) -> Result<Url> {
    let base: Url = issuer.parse()?;
    let path = base.path().trim_end_matches('/');
    let at = |path: String| {
        let mut url = base.clone();
        url.set_path(&path);
        get::<Provider>(url)
    };
    let provider = match at(format!("{path}/.well-known/openid-configuration")).await {
        Ok(provider) => provider,
        Err(first) => at(format!("/.well-known/oauth-authorization-server{path}")).await.map_err(|_| first)?,
    };
    ensure!(provider.issuer == issuer, "the provider calls itself \"{:.200}\"", provider.issuer);
    let url: Url = provider.jwks_uri.parse().context("its `jwks_uri` is no URL")?;
    ensure!(["https", base.scheme()].contains(&url.scheme()), "its `jwks_uri` is not https");
    Ok(url)
}

async fn get<T: DeserializeOwned>(url: Url) -> Result<T> {
    let mut client = Client::builder().redirect(Policy::none()).user_agent("hookgate");
    if url.scheme() == "http" {
        // A provider next door needs neither a proxy nor certificates, which a small image may lack.
        client = client.no_proxy().tls_certs_only([]);
    }
    // Building one reads the system's certificates from disk.
    let client = tokio::task::spawn_blocking(|| client.build()).await??;
    let request = client.get(url).header("accept", "application/json, application/jwk-set+json");
    let mut answer = request.send().await.map_err(reqwest::Error::without_url)?;
    ensure!(answer.status().is_success(), "the answer is {}", answer.status());
    let mut body = Vec::new();
    while let Some(chunk) = answer.chunk().await.map_err(reqwest::Error::without_url)? {
        ensure!(body.len() + chunk.len() <= MAX_DOCUMENT, "the answer is larger than {MAX_DOCUMENT} bytes");
        body.extend_from_slice(&chunk);
    }
    serde_json::from_slice(&body).map_err(|error| anyhow!("the answer is not as expected: {:.200}", error.to_string()))
}
