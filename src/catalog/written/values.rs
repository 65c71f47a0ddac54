//! The kinds of value that keys take. No message here quotes a value that may be secret.

use std::{net::SocketAddr, sync::LazyLock, time::Duration};

use regex::Regex;
use serde_json::Value;
use url::Url;

use super::read::{Read, described};
use crate::{
    catalog::{
        Rate,
        report::{Flaw, Report, flaw},
        syntax::{Kind, Node},
    },
    domain::{ResultMode, Secret, UpstreamKind},
};

const LONGEST: Duration = Duration::from_secs(10 * 366 * 24 * 3600);

/// A value of one piece of text, with `parse` to make sense of it.
fn scalar<T>(node: &Node, report: &mut Report, parse: impl FnOnce(&str) -> Result<T, Flaw>) -> Option<T> {
    let text = match node.text() {
        Some(text) if text.trim().is_empty() => Err(flaw("The value is empty.", "Give it one, or remove the line.")),
        Some(text) => Ok(text),
        None => Err(flaw("This takes one value, not a list or a map.", "Put text that starts with [ or { in quotes.")),
    };
    report.accept(node.at, text.and_then(parse))
}

macro_rules! scalars {
    ($($type:ty: $parse:expr;)+) => {$(
        impl Read for $type {
            fn read(node: &Node, report: &mut Report) -> Option<Self> {
                scalar(node, report, $parse)
            }
        }
    )+};
}

pub struct Span(pub Duration);
pub struct Size(pub usize);
pub struct Count(pub usize);
pub struct Address(pub SocketAddr);
pub struct KeyHash(pub [u8; 32]);
pub struct WebUrl(pub Url);

scalars! {
    String: |text| Ok(text.trim().to_owned());
    bool: boolean;
    Span: |text| span(text).map(Span);
    Size: size;
    Count: count;
    Rate: rate;
    Address: address;
    KeyHash: key_hash;
    WebUrl: |text| web_url(text).map(WebUrl);
    ResultMode: |text| choice(text, &[("response", Self::Response), ("callback", Self::Callback), ("none", Self::None)]);
    UpstreamKind: |text| choice(text, &[("n8n", Self::N8n), ("mcp", Self::Mcp)]);
}

described!(for Span, |_| { "type": "string", "examples": ["30s", "5min", "24h"] });
described!(for Size, |_| { "type": ["string", "integer"], "examples": ["100KB", "16MiB"] });
described!(for Count, |_| { "type": ["integer", "string"], "minimum": 1 });
described!(for Rate, |_| { "type": "string", "examples": ["120/min"] });
described!(for Address, |_| { "type": "string", "examples": ["127.0.0.1:8787"] });
described!(for Secret, |_| { "type": "string" });
described!(for KeyHash, |_| { "type": "string" });
described!(for WebUrl, |_| { "type": "string" });
described!(for UpstreamKind, |_| { "enum": ["n8n", "mcp"] });

fn boolean(text: &str) -> Result<bool, Flaw> {
    let neither = |_| flaw(format!("{text:?} is neither true nor false."), "Write true or false.");
    text.to_ascii_lowercase().parse().map_err(neither)
}

fn choice<T: Copy>(text: &str, choices: &[(&str, T)]) -> Result<T, Flaw> {
    let fix = || crate::catalog::report::suggest(text, choices.iter().map(|(name, _)| *name));
    let chosen = choices.iter().find(|(name, _)| *name == text).map(|(_, value)| *value);
    chosen.ok_or_else(|| flaw(format!("{text:?} is not one of the choices."), fix()))
}

fn span(text: &str) -> Result<Duration, Flaw> {
    let problem = match humantime::parse_duration(text.trim()) {
        Err(_) => "is not a duration",
        Ok(_) if text.contains('M') => "could mean minutes or months",
        Ok(span) if span < Duration::from_millis(1) => "is no time at all",
        Ok(span) if span > LONGEST => "is more than ten years",
        Ok(span) => return Ok(span),
    };
    Err(flaw(format!("{text:?} {problem}."), "Write a number and a unit, such as 30s, 5min, 24h or 30d."))
}

fn size(text: &str) -> Result<Size, Flaw> {
    let bytes = text.trim().parse::<bytesize::ByteSize>().ok().filter(|size| (1..=1 << 30).contains(&size.0));
    let unfit = || flaw(format!("{text:?} is not a size between 1B and 1GiB."), "Write one such as 100KB or 16MiB.");
    bytes.map(|size| Size(size.0 as usize)).ok_or_else(unfit)
}

fn count(text: &str) -> Result<Count, Flaw> {
    let unfit = || flaw(format!("{text:?} is not a count."), "Write a whole number from 1 to 1000000.");
    text.trim().parse().ok().filter(|count| (1..=1_000_000).contains(count)).map(Count).ok_or_else(unfit)
}

fn rate(text: &str) -> Result<Rate, Flaw> {
    let parsed = text.split_once('/').and_then(|(calls, per)| {
        let per = per.trim();
        let per = if per.starts_with(|c: char| c.is_ascii_digit()) { span(per) } else { span(&format!("1{per}")) };
        Some(Rate { calls: calls.trim().parse().ok()?, per: per.ok()? })
    });
    // The limiter counts in nanoseconds between calls.
    let sound = parsed.filter(|rate| !(rate.per / rate.calls.get()).is_zero());
    sound.ok_or_else(|| flaw(format!("{text:?} is not a rate."), "Write calls per time, such as 120/min or 5/10s."))
}

fn address(text: &str) -> Result<Address, Flaw> {
    let fix = "Write an IP address and a port, such as 127.0.0.1:8787, or 0.0.0.0:8787 for every interface.";
    let address = text.trim().replace("localhost:", "127.0.0.1:").parse();
    address.map(Address).map_err(|_| flaw(format!("{text:?} is not an address to listen on."), fix))
}

impl Read for Secret {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        scalar(node, report, |text| secret(text, matches!(node.kind, Kind::Expanded(_))))
    }
}

fn secret(text: &str, from_variable: bool) -> Result<Secret, Flaw> {
    // How other tools write a variable or a blank to fill in. Anyone who reads the catalog would know such a key.
    static STAND_IN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(\w+ )?(\$\(?\w+\)?|[$#%]? ?\{+[\w.$ :]+\}+|%\w+%|<.*>|\$?env[:.]\w+)$|^=?\{\{")
            .expect("a valid pattern")
    });
    if !from_variable && STAND_IN.is_match(text) {
        return Err(flaw("This looks like a variable, but would be the secret itself.", "Write ${NAME}."));
    }
    if text.trim() != text {
        return Err(flaw("The secret starts or ends with a space or a line break.", "Remove that."));
    }
    Ok(Secret::new(text))
}

fn key_hash(text: &str) -> Result<KeyHash, Flaw> {
    let mut hash = [0; 32];
    let fix = "Give the 64 hex digits that `hookgate keygen` prints, or put the key itself under `key`.";
    hex::decode_to_slice(text.trim(), &mut hash).map_err(|_| flaw("This is not a SHA-256 hash.", fix))?;
    if [&b""[..], b"\n"].iter().any(|nothing| crate::domain::digest::sha256(nothing) == hash) {
        return Err(flaw("This is the hash of an empty key.", fix));
    }
    Ok(KeyHash(hash))
}

pub fn web_url(text: &str) -> Result<Url, Flaw> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https") && url.fragment().is_none());
    let url = url.ok_or_else(|| flaw("This is not an HTTP URL.", "Write one such as https://example.com:5678."))?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err(flaw("The URL holds a user name or password.", "Send credentials in `headers`."));
    }
    Ok(url)
}

/// A URL that paths are added to: no query, and no trailing slash.
#[derive(Clone)]
pub struct BaseUrl(pub String);

impl BaseUrl {
    pub fn of(url: &Url) -> Result<Self, Flaw> {
        match url.query() {
            Some(_) => Err(flaw("Paths are added to this URL, so it cannot have a query.", "Remove the ? part.")),
            None => Ok(Self(url.as_str().trim_end_matches('/').to_owned())),
        }
    }
}

/// A URL from the command line, checked as the catalog would check it.
pub fn base_url(text: &str) -> Result<String, String> {
    let url = web_url(text).and_then(|url| BaseUrl::of(&url));
    url.map(|url| url.0).map_err(|flaw| format!("{} {}", flaw.message, flaw.fix))
}

scalars! { BaseUrl: |text| BaseUrl::of(&web_url(text)?); }
described!(for BaseUrl, |_| { "type": "string" });

pub struct HeaderText {
    pub text: Secret,
    pub from_variable: bool,
}

impl Read for HeaderText {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        Some(Self { text: Secret::read(node, report)?, from_variable: matches!(node.kind, Kind::Expanded(_)) })
    }
}

described!(for HeaderText, |_| { "type": ["string", "number", "boolean"] });

pub struct Json(pub Value);

impl Read for Json {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        Some(Self(node.to_json(report)))
    }
}

described!(for Json, |_| {});

pub struct JsonSchemaText(pub Value);

impl Read for JsonSchemaText {
    fn read(node: &Node, report: &mut Report) -> Option<Self> {
        if !matches!(node.kind, Kind::Map(_)) {
            report.error(
                node.at,
                "This must be a JSON Schema.",
                "Write a map such as { const: EUR } or { maximum: 9 }.",
            );
            return None;
        }
        Some(Self(node.to_schema(report)))
    }
}

described!(for JsonSchemaText, |_| { "type": "object" });
