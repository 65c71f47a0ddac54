//! `hookgate calls`

use std::{
    env,
    io::{IsTerminal, stdin},
    process::ExitCode,
    sync::Arc,
};

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand, builder::PossibleValuesParser, builder::TypedValueParser};
use strum::VariantArray;

use super::{output, records, serve::ServerFlags};
use crate::{
    call::{Act, Calls, Role},
    catalog::{Catalog, Operator, Source},
    domain::{Record, State, Verdict, view::View},
    store::Filter,
};

/// Read from the real environment only: an agent that can run commands beside a `.env` must not become an approver.
const KEY_VARIABLE: &str = "HOOKGATE_OPERATOR_KEY";

#[derive(Args)]
pub struct Options {
    #[command(subcommand)]
    action: Action,

    /// Print JSON, for scripts
    #[arg(long, global = true)]
    json: bool,

    #[command(flatten)]
    server: ServerFlags,
}

#[derive(Subcommand)]
enum Action {
    /// List calls, newest first
    List {
        #[arg(long, value_parser = PossibleValuesParser::new(State::VARIANTS.iter().map(|state| state.as_str()))
            .try_map(|name| name.parse::<State>()))]
        state: Option<State>,
        #[arg(long)]
        tool: Option<String>,
        /// As the list shows it
        #[arg(long)]
        caller: Option<String>,
        /// Only calls older than this one
        #[arg(long, value_name = "ID")]
        before: Option<String>,
        #[arg(long, default_value_t = 50)]
        limit: u32,
    },
    /// Show a call's arguments, outcome and timeline
    Show { id: String },
    /// Approve a call, which a running server then sends
    Approve(Target),
    /// Deny a call
    Deny(Target),
    /// Cancel a call that has not been sent
    Cancel(Target),
    /// Say what became of an unknown call, or free a finished call's key
    Settle {
        #[command(flatten)]
        target: Target,
        /// What you found in n8n. `not_sent` lets the same call be made again
        #[arg(required_unless_present = "free_key", value_parser = PossibleValuesParser::new(["succeeded", "failed", "not_sent"])
            .try_map(|name| name.parse::<Verdict>()))]
        verdict: Option<Verdict>,
        /// Let the same call run again although this one ran
        #[arg(long)]
        free_key: bool,
    },
}

#[derive(Args)]
struct Target {
    id: String,
    /// Kept in the call's timeline, and shown to its caller
    #[arg(long, visible_alias = "note")]
    reason: Option<String>,
}

impl Options {
    pub async fn run(self, source: Source) -> Result<ExitCode> {
        let catalog = Source { flags: self.server.0, ..source }.load()?;
        let address = catalog.server.listen;
        let calls = Calls::new(catalog, Role::Command, address);
        let text = self.action.run(&calls, self.json).await;
        calls.close().await;
        output::print(text?)?;
        Ok(ExitCode::SUCCESS)
    }
}

impl Action {
    async fn run(self, calls: &Arc<Calls>, as_json: bool) -> Result<String> {
        let act = async |target: Target, act| -> Result<Arc<Record>> {
            let by = operator(&calls.live().catalog)?;
            Ok(calls.act(&target.id, &by, act, target.reason.as_deref()).await?)
        };
        let record = match self {
            Self::List { state, tool, caller, before, limit } => {
                let filter = Filter { state, tool, caller, before };
                let found = calls.store.list(&filter, limit as usize).await?;
                if !as_json {
                    return Ok(records::table(&found.calls));
                }
                let records = calls.store.records_of(&filter, found.calls).await?;
                let views: Vec<_> = records.iter().map(|record| View::of(record)).collect();
                return Ok(serde_json::to_string_pretty(&views)?);
            }
            Self::Show { id } => calls.record(&id).await?,
            Self::Approve(target) => act(target, Act::Approve).await?,
            Self::Deny(target) => act(target, Act::Deny).await?,
            Self::Cancel(target) => act(target, Act::Cancel).await?,
            Self::Settle { target, verdict, free_key } => act(target, Act::Settle { verdict, free_key }).await?,
        };
        Ok(if as_json { serde_json::to_string_pretty(&View::of(&record))? } else { records::page(&record) })
    }
}

fn operator(catalog: &Catalog) -> Result<Arc<Operator>> {
    ensure!(!catalog.operators.is_empty(), "This takes an operator, and the catalog has no `operators`.");
    let key = match env::var(KEY_VARIABLE).ok().filter(|key| !key.is_empty()) {
        Some(key) => key,
        None if stdin().is_terminal() => rpassword::prompt_password("Operator key: ")?,
        None => anyhow::bail!("This takes an operator's key. Set {KEY_VARIABLE}, or run it in a terminal."),
    };
    catalog.operator_with_key(key.trim()).cloned().context("This is not an operator's key.")
}
