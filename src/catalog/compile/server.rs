//! `server`.

use std::{
    net::{Ipv4Addr, SocketAddr},
    path::{Path, PathBuf},
    time::Duration,
};

use percent_encoding::percent_decode_str;
use url::Url;

use crate::{
    catalog::{
        Settings,
        files::absolute,
        report::{Flaw, Report, flaw},
        written::{Field, ServerSection, Span},
    },
    domain::{Secret, StoreLocation},
};

const DEFAULT_LISTEN: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 8787);

pub fn settings(
    section: &ServerSection,
    default_store: Option<PathBuf>,
    secrets: &mut Vec<Secret>,
    report: &mut Report,
) -> Settings {
    let span = |field: &Field<Span>, seconds| field.get().map_or(Duration::from_secs(seconds), |span| span.0);
    let listen = section.listen.get().map_or(DEFAULT_LISTEN, |address| address.0);
    if let Some((at, _)) =
        section.metrics_listen.given().filter(|(_, metrics)| metrics.0 == listen && listen.port() != 0)
    {
        report.error(at, "`metrics_listen` is the same as `listen`.", "Give it a port of its own.");
    }
    let store = match section.store.given() {
        Some((at, text)) => {
            let store = store(text, &report.origins[at.origin].folder, secrets);
            report.accept(at, store)
        }
        None => default_store.filter(|_| listen.ip().is_loopback()).map(StoreLocation::Sqlite),
    };
    let hosts = section.allowed_hosts.items().iter();
    let origins = section.allowed_origins.items().iter();
    Settings {
        name: section.name.get().map_or("hookgate", String::as_str).to_owned(),
        listen,
        public_url: section.public_url.get().map(|url| url.0.clone()),
        allowed_hosts: hosts.filter_map(|text| report.accept(text.at, host(text))).collect(),
        allowed_origins: origins.filter_map(|url| report.accept(url.at, origin(&url.0))).collect(),
        store,
        retention: span(&section.retention, 30 * 24 * 3600),
        reply_within: span(&section.reply_within, 45),
        shutdown_grace: span(&section.shutdown_grace, 25),
        max_request_size: section.max_request_size.get().map_or(16 << 20, |size| size.0),
        metrics_listen: section.metrics_listen.get().map(|address| address.0),
    }
}

fn store(text: &str, folder: &Path, secrets: &mut Vec<Secret>) -> Result<StoreLocation, Flaw> {
    if text.starts_with("postgres://") || text.starts_with("postgresql://") {
        let unsound = |_| flaw("The store's URL does not parse.", "Percent-encode any symbols in its password.");
        let url = Url::parse(text).map_err(unsound)?;
        let written = url.password().into_iter();
        let decoded = written.clone().map(|password| percent_decode_str(password).decode_utf8_lossy());
        let in_query = url.query_pairs().filter(|(name, _)| name == "password").map(|(_, password)| password);
        secrets.extend(
            written.map(Into::into).chain(decoded).chain(in_query).filter(|text| !text.is_empty()).map(Secret::new),
        );
        return Ok(StoreLocation::Postgres(Secret::new(text)));
    }
    if text.contains("://")
        || text.contains("password=")
        || ["sqlite:", "file:", ":memory:", "~"].iter().any(|start| text.starts_with(start))
    {
        return Err(flaw("This is neither a file nor PostgreSQL.", "Write a plain path without ~, or postgres://…."));
    }
    Ok(StoreLocation::Sqlite(absolute(&folder.join(text))))
}

fn host(text: &str) -> Result<String, Flaw> {
    match text.parse::<http::uri::Authority>() {
        Ok(_) if !text.contains(['*', '@', ',']) => Ok(text.to_ascii_lowercase()),
        _ => Err(flaw(format!("{text:?} is not a host."), "Name each in full, without a scheme: mcp.example.com.")),
    }
}

fn origin(url: &Url) -> Result<String, Flaw> {
    if url.path() != "/" || url.query().is_some() || url.as_str().contains('*') {
        return Err(flaw("An origin has no path and no wildcard.", "Name each in full: https://app.example.com."));
    }
    Ok(url.origin().ascii_serialization())
}
