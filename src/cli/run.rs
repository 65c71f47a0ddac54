//! `hookgate run`

use std::{
    io::{read_to_string, stdin},
    process::ExitCode,
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result, bail};
use clap::Args;
use tokio::time::Instant;

use super::{caller::CallerFlags, output, serve::ServerFlags};
use crate::{
    call::{Calls, Reply, Request, Role, Unavailable},
    catalog::Source,
    daemon,
    domain::{Object, State, Target, text::visible},
};

#[derive(Args)]
pub struct Options {
    tool: String,

    /// A JSON object, or - to read one from stdin
    #[arg(default_value = "{}")]
    arguments: String,

    /// Use n8n's test URL, so that the call shows on the editor's canvas
    #[arg(long)]
    test: bool,

    /// Print the whole MCP result
    #[arg(long)]
    json: bool,

    /// As a client would send it
    #[arg(long, value_name = "KEY")]
    idempotency_key: Option<String>,

    #[command(flatten)]
    caller: CallerFlags,

    #[command(flatten)]
    server: ServerFlags,
}

impl Options {
    pub async fn run(self, source: Source) -> Result<ExitCode> {
        let text = if self.arguments == "-" { read_to_string(stdin())? } else { self.arguments.clone() };
        let arguments: Object = serde_json::from_str(&text)
            .context(r#"The arguments must be a JSON object, such as '{"sku": "A-100"}'"#)?;
        let catalog = Source { flags: self.server.0, ..source }.load()?;
        if self.test && catalog.tool(&self.tool).is_some_and(|tool| !matches!(tool.target, Target::Webhook { .. })) {
            bail!("Only a webhook has a test URL. Without --test, this call runs for real.");
        }
        let request = Request {
            test: self.test,
            idempotency_key: self.idempotency_key.map(Into::into),
            ..Request::new(Arc::new(self.caller.caller(&catalog)?), self.tool, arguments)
        };

        let (address, stop) = (catalog.server.listen, daemon::stop_on_signal()?);
        let calls = Calls::new(catalog, Role::Command, address);
        daemon::start(&calls).await?;
        let reply = stop.run_until_cancelled(to_the_end(&calls, request)).await;
        daemon::finish(&calls).await;

        let reply = reply.context("Interrupted. `hookgate calls list` shows what became of a write")??;
        print(&reply, self.json)?;
        Ok(if reply.is_error() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }
}

/// Waits past `reply_within`, since leaving would cut a running call off. It does not wait for a person.
async fn to_the_end(calls: &Arc<Calls>, request: Request) -> Result<Reply> {
    let (caller, name) = (request.caller.clone(), request.tool.clone());
    let mut reply = match calls.submit(request).await {
        Ok(reply) => reply,
        Err(Unavailable::NoSuchTool) if calls.live().catalog.tool(&name).is_none() => {
            bail!("The catalog has no tool {name:?}.")
        }
        Err(Unavailable::NoSuchTool) => bail!("This client or endpoint may not use {name:?}."),
        Err(Unavailable::LacksScope(scopes)) => bail!("{name:?} needs the scopes {}.", scopes.join(", ")),
    };
    while let Some(record) = reply.pending().filter(|record| record.state != State::AwaitingApproval) {
        eprintln!("Call {} is {}; waiting.", record.id, record.state);
        reply = calls.reply_for(&caller, &record.id, Instant::now() + Duration::from_secs(60)).await?;
    }
    Ok(reply)
}

/// Only the result goes to stdout, so that it can be piped; notes on it go to stderr.
fn print(reply: &Reply, as_json: bool) -> Result<()> {
    if as_json {
        return Ok(output::print(serde_json::to_string_pretty(&reply.result)?)?);
    }
    for (index, block) in reply.result.content.iter().enumerate() {
        match block.as_text() {
            Some(block) if index == 0 && !reply.is_error() => output::print(&block.text)?,
            Some(block) => block.text.lines().for_each(|line| eprintln!("{}", visible(line))),
            None => eprintln!("The result holds a file, which --json shows."),
        }
    }
    Ok(())
}
