//! `clients`.

use std::sync::Arc;

use http::header::{AUTHORIZATION, HOST, ORIGIN};
use indexmap::IndexMap;

use super::{
    keys::Keys,
    object, public_key, refuse_unfit, scopes,
    selection::{Selector, Writes},
    upstreams::header_name,
};
use crate::catalog::{
    Client, Credential, Endpoint, Jwt, JwtKeys,
    report::{Place, Report},
    syntax::Spanned,
    written::{ClientEntry, JwtEntry, web_url},
};

pub fn client(
    name: &Spanned<String>,
    entry: &ClientEntry,
    endpoints: &IndexMap<String, Arc<Endpoint>>,
    selector: &mut Selector,
    keys: &mut Keys,
    report: &mut Report,
) -> Client {
    if !entry.tools.is_stated() && !entry.endpoints.is_stated() {
        report.error(
            name.at,
            "The client may use nothing.",
            "Add `tools` or `endpoints`; tools: [\"*\"] is every tool.",
        );
    }
    for endpoint in entry.endpoints.items().iter().filter(|endpoint| !endpoints.contains_key(endpoint.as_str())) {
        report.unknown(endpoint.at, "endpoint", endpoint, endpoints.keys().map(String::as_str));
    }
    let writes = if entry.read_only.is_true() { Writes::None } else { Writes::Any };
    let list = entry.tools.is_stated().then(|| entry.tools.items());
    Client {
        name: name.value.clone(),
        credential: credential(name, entry, keys, report),
        tools: selector.granted(list, entry.except.items(), writes, report),
        endpoints: entry.endpoints.is_stated().then(|| entry.endpoints.values()),
        scopes: scopes(&entry.scopes, report),
        claims: object(&entry.claims),
        rate_limit: entry.rate_limit.value,
    }
}

fn credential(name: &Spanned<String>, entry: &ClientEntry, keys: &mut Keys, report: &mut Report) -> Credential {
    if let Some((at, written)) = entry.jwt.given() {
        let for_keys = [
            ("key", entry.key.at),
            ("key_sha256", entry.key_sha256.at),
            ("header", entry.header.at),
            ("scopes", entry.scopes.at),
            ("claims", entry.claims.at),
        ];
        refuse_unfit(&for_keys, "a client with `jwt`, which is known by its token alone", report);
        keys.secrets.extend(written.secret.get().cloned());
        return Credential::Jwt(jwt(at, written, report));
    }
    if !entry.key.is_stated() && !entry.key_sha256.is_stated() && !entry.jwt.is_stated() {
        report.error(name.at, "The client has no credential.", "Add `key`, `key_sha256` or `jwt`.");
    }
    let header = entry.header.given().and_then(|(at, text)| {
        let header = report.accept(at, header_name(text))?;
        if header == HOST || header == ORIGIN || header.as_str().starts_with("mcp-") {
            report.error(at, format!("The header {header} cannot carry a key."), "Choose one such as X-API-Key.");
        }
        Some(header).filter(|header| header != AUTHORIZATION)
    });
    let hashes = keys.claim(format!("the client {}", name.value), &entry.key, &entry.key_sha256, report);
    Credential::Key { hashes, header }
}

fn jwt(at: Place, entry: &JwtEntry, report: &mut Report) -> Jwt {
    let requires_something = entry.require.is_stated() && entry.require.get().is_none_or(|claims| !claims.is_empty());
    let is_unknown = entry.any_subject.is_stated() && entry.any_subject.get().is_none();
    if requires_something && entry.any_subject.is_true() {
        report.error(at, "There is both `require` and `any_subject`.", "Keep one.");
    } else if !requires_something && !entry.any_subject.is_true() && !is_unknown {
        let fix = "Name a claim under `require`, or write `any_subject: true` if that is meant.";
        report.error(at, "Everyone with a token of this issuer would be this client.", fix);
    }
    Jwt {
        issuer: entry.issuer.value.clone().unwrap_or_default(),
        keys: jwt_keys(at, entry, report),
        audience: entry.audience.value.clone(),
        require: object(&entry.require),
    }
}

fn jwt_keys(at: Place, entry: &JwtEntry, report: &mut Report) -> JwtKeys {
    match [entry.jwks_url.at, entry.public_key.at, entry.secret.at].iter().flatten().count() {
        0 if entry.issuer.get().is_some_and(|issuer| web_url(issuer).is_err()) => {
            let fix = "Write its URL, or add `jwks_url`, `public_key` or `secret`.";
            report.error(entry.issuer.at.unwrap_or(at), "The issuer is no URL, so its keys cannot be discovered.", fix);
        }
        0 | 1 => {}
        _ => {
            report.error(at, "There are several sources of keys.", "Keep one of `jwks_url`, `public_key` and `secret`.")
        }
    }
    if let Some((at, pem)) = entry.public_key.given() {
        report.accept(at, public_key::check(pem));
        return JwtKeys::PublicKey(pem.clone());
    }
    // Anyone with a token can test guesses offline, and then sign their own. RFC 7518 sets this length.
    if let Some((at, _)) = entry.secret.given().filter(|(_, secret)| secret.expose().len() < 32) {
        report.error(at, "The secret is shorter than 32 bytes.", "Make one with `hookgate keygen`.");
    }
    let from_url = entry.jwks_url.get().map(|url| JwtKeys::JwksUrl(url.0.to_string()));
    from_url.or(entry.secret.value.clone().map(JwtKeys::Secret)).unwrap_or(JwtKeys::Discovery)
}
