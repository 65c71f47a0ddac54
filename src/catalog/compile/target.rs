//! Where a tool runs: its upstream, and one of `webhook`, `api` and `mcp`.

use std::sync::Arc;

use http::{HeaderMap, Method};
use indexmap::IndexMap;

use super::{refuse_unfit, route};
use crate::{
    catalog::{
        report::{Place, Report},
        written::{Field, Named, ToolEntry, UpstreamEntry},
    },
    domain::{ResultMode, Route, Target, Upstream, UpstreamKind},
};

const DEFAULT_UPSTREAM: &str = "n8n";

pub struct Upstreams<'a> {
    pub written: &'a Field<Named<UpstreamEntry>>,
    pub compiled: IndexMap<String, Arc<Upstream>>,
}

impl Upstreams<'_> {
    /// The upstream that `named` names, or the default. `user` is the key that needs it to be of this `kind`.
    pub fn find(&self, named: &Field<String>, user: Place, kind: UpstreamKind, report: &mut Report) -> Arc<Upstream> {
        let name = named.get().map_or(DEFAULT_UPSTREAM, String::as_str);
        match self.compiled.get(name) {
            Some(upstream) if upstream.kind == kind => return upstream.clone(),
            _ if named.is_stated() && named.get().is_none() => {}
            Some(_) => {
                let (found, fits) = match kind {
                    UpstreamKind::N8n => ("an MCP server", "Use `mcp`"),
                    UpstreamKind::Mcp => ("not an MCP server", "Give it `type: mcp`"),
                };
                report.error(user, format!("The upstream {name:?} is {found}."), format!("{fits}, or name another."));
            }
            None => match named.at {
                Some(at) => report.unknown(at, "upstream", name, self.compiled.keys().map(String::as_str)),
                None => {
                    report.error(user, "No upstream is named n8n.", "Declare one, or name another with `upstream`.")
                }
            },
        }
        stand_in(kind)
    }

    fn entry(&self, upstream: &Upstream) -> Option<&UpstreamEntry> {
        self.compiled.get_index_of(&upstream.name).map(|index| &self.written.entries()[index].1)
    }
}

fn stand_in(kind: UpstreamKind) -> Arc<Upstream> {
    Arc::new(Upstream {
        name: String::new(),
        kind,
        url: String::new(),
        headers: HeaderMap::new(),
        signing_secret: None,
        api_key: None,
        callback_url: None,
        webhook_prefix: "webhook".into(),
        max_concurrent: 1,
    })
}

pub fn target(at: Place, entry: &ToolEntry, upstreams: &Upstreams, report: &mut Report) -> (Arc<Upstream>, Target) {
    let no_route = || Route { method: Method::POST, path: Vec::new() };
    let webhook_only =
        [("attached_tool", entry.attached_tool.given_at()), ("result", result_other_than_response(entry))];
    match (entry.webhook.given(), entry.api.given(), entry.mcp.given()) {
        (Some((at, text)), None, None) => {
            let upstream = upstreams.find(&entry.upstream, at, UpstreamKind::N8n, report);
            let route = report.accept(at, route::webhook(text, &upstream.webhook_prefix)).unwrap_or_else(no_route);
            if let Some(at) = entry.attached_tool.given_at()
                && upstreams.entry(&upstream).is_some_and(|upstream| !upstream.signing_secret.is_stated())
            {
                report.warn(
                    at,
                    "The Hookgate Trigger refuses unsigned calls.",
                    "Give the upstream a `signing_secret`.",
                );
            }
            (upstream, Target::Webhook { route, attached_tool: entry.attached_tool.value.clone() })
        }
        (None, Some((at, text)), None) => {
            refuse_unfit(&webhook_only, "an `api` tool", report);
            let upstream = upstreams.find(&entry.upstream, at, UpstreamKind::N8n, report);
            if upstreams.entry(&upstream).is_some_and(|upstream| !upstream.api_key.is_stated()) {
                report.error(
                    at,
                    format!("The upstream {:?} has no `api_key`.", upstream.name),
                    "Add one for `api` tools.",
                );
            }
            (upstream, Target::Api(report.accept(at, route::api(text)).unwrap_or_else(no_route)))
        }
        (None, None, Some((at, name))) => {
            refuse_unfit(&webhook_only, "an `mcp` tool", report);
            (upstreams.find(&entry.upstream, at, UpstreamKind::Mcp, report), Target::Mcp(name.clone()))
        }
        _ => {
            if [&entry.webhook, &entry.api, &entry.mcp].iter().filter(|key| key.is_stated()).count() != 1 {
                report.error(at, "A tool runs exactly one thing.", "Give it one of `webhook`, `api` and `mcp`.");
            }
            (stand_in(UpstreamKind::N8n), Target::Api(no_route()))
        }
    }
}

fn result_other_than_response(entry: &ToolEntry) -> Option<Place> {
    entry.result.given().filter(|(_, mode)| **mode != ResultMode::Response).map(|(at, _)| at)
}
