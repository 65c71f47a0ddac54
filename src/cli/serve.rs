//! `hookgate serve`

use std::process::ExitCode;

use anyhow::Result;
use clap::{Arg, ArgMatches, Args, Command, FromArgMatches};
use tracing_subscriber::filter::LevelFilter;

use crate::{
    catalog::{SERVER_KEYS, Source},
    daemon::{self, LogFormat},
};

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    log: LogFlags,

    #[command(flatten)]
    server: ServerFlags,
}

#[derive(Args)]
pub struct LogFlags {
    #[arg(long, value_enum, default_value_t, env = "HOOKGATE_LOG_FORMAT", value_name = "FORMAT")]
    log_format: LogFormat,

    /// off, error, warn, info or debug
    #[arg(long, default_value = "info", env = "HOOKGATE_LOG_LEVEL", value_name = "LEVEL")]
    log_level: LevelFilter,
}

/// A flag for each key of `server`.
pub struct ServerFlags(pub Vec<(String, String)>);

impl Options {
    pub async fn run(self, source: Source) -> Result<ExitCode> {
        let _log = self.log.start();
        let _traces = daemon::start_traces()?;
        daemon::serve(Source { flags: self.server.0, ..source }, daemon::stop_on_signal()?, drop).await?;
        Ok(ExitCode::SUCCESS)
    }
}

impl LogFlags {
    /// Dropping the result writes the last lines.
    pub fn start(&self) -> impl Sized + use<> {
        daemon::start_log(self.log_format, self.log_level)
    }
}

impl Args for ServerFlags {
    fn augment_args(command: Command) -> Command {
        command.args(SERVER_KEYS.iter().map(|key| {
            let flag = Arg::new(*key).long(&*key.replace('_', "-").leak()).value_name("VALUE").global(true);
            flag.help(format!("Overrides `server.{key}`")).help_heading("Server settings")
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for ServerFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = |key: &&str| Some(((*key).to_owned(), matches.get_one::<String>(key)?.clone()));
        Ok(Self(SERVER_KEYS.iter().filter_map(given).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}
