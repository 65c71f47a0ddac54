//! `hookgate doctor`: the catalog against the live upstreams. It sends nothing that runs a workflow.

mod finding;
mod hook;
mod mcp;
mod n8n;

use std::{fmt::Write, process::ExitCode};

use clap::Args;
use futures::future::join_all;
use serde_json::json;

use self::finding::{Finding, Level};
pub use self::hook::{Calling, check as check_hook};
use super::output::{counted, one_line, print};
use crate::{
    catalog::{Catalog, Source},
    domain::{Upstream, UpstreamKind},
    upstream::Redactor,
};

#[derive(Args)]
pub struct Options {
    /// Exit with 1 on warnings too, and on what could not be checked
    #[arg(long)]
    deny_warnings: bool,

    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

/// What the checks of one upstream work with.
struct Visit<'a> {
    catalog: &'a Catalog,
    upstream: &'a Upstream,
    redactor: &'a Redactor,
}

pub async fn run(options: Options, source: Source) -> anyhow::Result<ExitCode> {
    let catalog = &source.load()?;
    let redactor = &Redactor::new(&catalog.secrets);
    let visits = catalog.upstreams.values().map(async |upstream| {
        let visit = Visit { catalog, upstream, redactor };
        match upstream.kind {
            UpstreamKind::N8n => n8n::check(&visit).await,
            UpstreamKind::Mcp => mcp::check(&visit).await,
        }
    });
    let findings = join_all(visits).await.concat();

    let count = |level| findings.iter().filter(|finding| finding.level == level).count();
    let (faults, warnings, unchecked) = (count(Level::Fault), count(Level::Warning), count(Level::Unchecked));
    let passes = if options.deny_warnings { findings.is_empty() } else { faults == 0 };
    if options.json {
        let result = json!({
            "ok": passes,
            "tools": catalog.tools.len(),
            "faults": faults,
            "warnings": warnings,
            "unchecked": unchecked,
            "findings": findings,
        });
        print(format_args!("{result:#}"))?;
    } else {
        let mut text = String::new();
        for Finding { level, subject, message, fix, .. } in &findings {
            writeln!(text, "{level}: {subject}: {}\n  {}\n", one_line(message), one_line(fix))?;
        }
        let (tools, upstreams) = (counted(catalog.tools.len(), "tool"), counted(catalog.upstreams.len(), "upstream"));
        let (faults, warnings) = (counted(faults, "fault"), counted(warnings, "warning"));
        print(format_args!("{text}{tools} on {upstreams}: {faults}, {warnings}, {unchecked} unchecked."))?;
    }
    Ok(if passes { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl Visit<'_> {
    fn tools(&self) -> impl Iterator<Item = &crate::catalog::Tool> {
        self.catalog.tools.values().map(|tool| &**tool).filter(|tool| tool.upstream.name == self.upstream.name)
    }

    fn subject(&self) -> String {
        format!("upstreams.{}", self.upstream.name)
    }
}
