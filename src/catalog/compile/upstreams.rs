//! `upstreams`.

use http::{HeaderMap, HeaderName, HeaderValue, header::AUTHORIZATION};

use super::{refuse_unfit, route};
use crate::{
    catalog::{
        masking::names_a_credential,
        report::{Flaw, Report, flaw},
        written::{BaseUrl, HeaderText, UpstreamEntry},
    },
    domain::{Secret, Upstream, UpstreamKind},
};

/// Hookgate or HTTP itself sets these.
const OWN_HEADERS: [&str; 6] =
    ["content-length", "content-type", "transfer-encoding", "connection", "traceparent", "idempotency-key"];

/// What a URL that was copied from n8n holds after its base.
const PATHS_OF_N8N: [&str; 5] = ["/webhook/", "/webhook-test/", "/workflow/", "/home/workflows/", "/api/v1/"];

pub fn upstream(name: &str, entry: &UpstreamEntry, secrets: &mut Vec<Secret>, report: &mut Report) -> Upstream {
    let kind = entry.kind.value.unwrap_or(UpstreamKind::N8n);
    if kind == UpstreamKind::Mcp {
        let for_n8n = [
            ("signing_secret", entry.signing_secret.at),
            ("api_key", entry.api_key.at),
            ("callback_url", entry.callback_url.at),
            ("webhook_prefix", entry.webhook_prefix.at),
        ];
        refuse_unfit(&for_n8n, "an MCP upstream, whose credentials go in `headers`", report);
    }
    let url = entry.url.given().and_then(|(at, url)| match kind {
        UpstreamKind::N8n => {
            let path = format!("{}/", url.0.path());
            if let Some(part) = PATHS_OF_N8N.iter().find(|part| path.contains(**part)) {
                let fix = format!("Write n8n's own address, which ends before {part}.");
                report.warn(at, "This looks like the URL of a webhook, the editor or the API.", fix);
            }
            report.accept(at, BaseUrl::of(&url.0)).map(|url| url.0)
        }
        UpstreamKind::Mcp => {
            let credentials = url.0.query_pairs().filter(|(name, value)| names_a_credential(name) && !value.is_empty());
            secrets.extend(credentials.map(|(_, value)| Secret::new(value)));
            Some(url.0.to_string())
        }
    });
    if let Some((at, _)) = entry.api_key.given().filter(|(_, key)| HeaderValue::from_str(key.expose()).is_err()) {
        report.error(at, "`api_key` holds a line break or a control character.", "Copy it from n8n again.");
    }
    secrets.extend(entry.signing_secret.get().into_iter().chain(entry.api_key.get()).cloned());
    let prefix = entry.webhook_prefix.given().and_then(|(at, prefix)| report.accept(at, route::plain_path(prefix)));
    Upstream {
        name: name.to_owned(),
        kind,
        url: url.unwrap_or_default(),
        headers: headers(entry, secrets, report),
        signing_secret: entry.signing_secret.value.clone(),
        api_key: entry.api_key.value.clone(),
        callback_url: entry.callback_url.get().map(|url| url.0.clone()),
        webhook_prefix: prefix.unwrap_or_else(|| "webhook".into()),
        max_concurrent: entry.max_concurrent.get().map_or(64, |count| count.0),
    }
}

fn headers(entry: &UpstreamEntry, secrets: &mut Vec<Secret>, report: &mut Report) -> HeaderMap {
    let mut headers = HeaderMap::new();
    let read = entry.headers.entries().iter().map(|(name, text)| (name, Some(text)));
    let unread = entry.headers.get().into_iter().flat_map(|headers| &headers.unread).map(|name| (name, None));
    for (written, text) in read.chain(unread) {
        let Some(name) = report.accept(written.at, header_name(written)) else { continue };
        if name == AUTHORIZATION && entry.signing_secret.is_stated() {
            let fix = "Keep one of them, or have the Webhook node check another header.";
            report.error(written.at, "`signing_secret` uses the Authorization header too.", fix);
        }
        if headers.contains_key(&name) {
            report.error(written.at, format!("The header {name} is defined twice."), "Remove one.");
        }
        let value = text.and_then(|text| report.accept(written.at, header_value(&name, text, secrets)));
        if headers.try_insert(name, value.unwrap_or(HeaderValue::from_static(""))).is_err() {
            report.error(written.at, "There are too many headers.", "Remove some.");
        }
    }
    headers
}

pub fn header_name(text: &str) -> Result<HeaderName, Flaw> {
    let name: HeaderName =
        text.parse().map_err(|_| flaw("This is not a header's name.", "Write one such as X-Key."))?;
    if OWN_HEADERS.contains(&name.as_str()) || name.as_str().starts_with("x-hookgate-") {
        return Err(flaw(format!("Hookgate needs the header {name} for itself."), "Choose another."));
    }
    Ok(name)
}

fn header_value(name: &HeaderName, written: &HeaderText, secrets: &mut Vec<Secret>) -> Result<HeaderValue, Flaw> {
    let text = written.text.expose();
    let unfit = |_| flaw(format!("The header {name} holds a line break or a control character."), "Remove that.");
    let mut value = HeaderValue::from_str(text).map_err(unfit)?;
    if written.from_variable || names_a_credential(name.as_str()) {
        value.set_sensitive(true);
        let is_scheme = |word: &str| ["bearer", "basic", "token"].iter().any(|known| known.eq_ignore_ascii_case(word));
        let token = text.split_once(' ').filter(|(scheme, _)| is_scheme(scheme)).map(|(_, token)| token.trim());
        secrets.extend([text].into_iter().chain(token).map(Secret::new));
    }
    Ok(value)
}
