//! `hookgate stdio`

use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Args;

use super::{
    caller::CallerFlags,
    serve::{LogFlags, ServerFlags},
};
use crate::{
    catalog::{Source, Watcher},
    daemon,
};

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    caller: CallerFlags,

    #[command(flatten)]
    log: LogFlags,

    #[command(flatten)]
    server: ServerFlags,
}

impl Options {
    pub async fn run(self, source: Source) -> Result<ExitCode> {
        let _log = self.log.start();
        // The client hands down its own environment, whose OTEL_* variables may not be meant for Hookgate.
        let _traces = daemon::start_traces()
            .inspect_err(|error| tracing::warn!(error = format!("{error:#}"), "no traces are sent"));
        let (catalog, watcher) = Watcher::start(Source { flags: self.server.0, ..source })?;
        // A forgotten flag must not hand a model every tool.
        ensure!(
            self.caller.client.is_some() || catalog.clients.is_empty(),
            "The catalog has clients, so say with --client which one this is: {}.",
            catalog.clients.keys().cloned().collect::<Vec<_>>().join(", ")
        );
        let caller = self.caller.caller(&catalog)?;
        daemon::serve_stdio(watcher, catalog, caller, daemon::stop_on_signal()?).await?;
        Ok(ExitCode::SUCCESS)
    }
}
