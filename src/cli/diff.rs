//! `hookgate diff`.

use std::{path::PathBuf, process::ExitCode};

use clap::{Args, ValueEnum};

use super::output::print;
use crate::catalog::{Diff, Impact, Source, Version};

/// As with diff(1), 1 is a finding and 2 is trouble.
const CANNOT_COMPARE: u8 = 2;

#[derive(Args)]
pub struct Options {
    /// The catalog as it is: a file or a folder
    old: PathBuf,

    /// The catalog as it will be
    new: PathBuf,

    /// Exit with 1 if there are changes of these kinds
    #[arg(long, value_delimiter = ',', value_name = "KINDS")]
    fail_on: Vec<Concern>,

    /// Print the changes as JSON
    #[arg(long, conflicts_with = "markdown")]
    json: bool,

    /// Print the changes as Markdown, for a pull request
    #[arg(long)]
    markdown: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Concern {
    /// A call that works today may fail
    Breaking,
    /// Someone can do or see more, or an approval or another guard is weaker
    Wider,
}

pub fn run(options: Options, source: Source) -> anyhow::Result<ExitCode> {
    if !source.paths.is_empty() {
        eprintln!(
            "`diff` compares OLD and NEW, and takes no --config. For a catalog of several files, name its folder."
        );
        return Ok(CANNOT_COMPARE.into());
    }
    let load = |path: PathBuf| {
        let version = Version::load(&Source { paths: vec![path.clone()], flags: Vec::new() });
        version.inspect_err(|errors| eprintln!("{errors}\n\n{} has errors, so it cannot be compared.", path.display()))
    };
    let (Ok(old), Ok(new)) = (load(options.old), load(options.new)) else { return Ok(CANNOT_COMPARE.into()) };
    let diff = Diff::between(&old, &new);
    print(match (options.json, options.markdown) {
        (true, _) => format!("{:#}", diff.to_json()),
        (_, true) => diff.to_markdown(),
        _ => diff.to_text(),
    })?;
    let impacts = options.fail_on.iter().map(|concern| match concern {
        Concern::Breaking => Impact::Breaking,
        Concern::Wider => Impact::Wider,
    });
    let found: Vec<_> = impacts.filter(|impact| diff.count(*impact) > 0).map(|impact| impact.to_string()).collect();
    if found.is_empty() {
        return Ok(ExitCode::SUCCESS);
    }
    eprintln!("There are {} changes, which --fail-on refuses.", found.join(" and "));
    Ok(ExitCode::FAILURE)
}
