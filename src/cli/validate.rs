//! `hookgate validate`.

use std::process::ExitCode;

use clap::Args;
use serde_json::json;

use super::output::{counted, print};
use crate::catalog::{Severity, Source};

#[derive(Args)]
pub struct Options {
    /// Exit with 1 on warnings too
    #[arg(long)]
    deny_warnings: bool,

    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(options: Options, source: Source) -> anyhow::Result<ExitCode> {
    let (catalog, diagnostics) = source.check();
    let (errors, warnings) = (diagnostics.count(Severity::Error), diagnostics.count(Severity::Warning));
    let passes = catalog.is_some() && !(options.deny_warnings && warnings > 0);
    if options.json {
        let result = json!({
            "ok": passes,
            "errors": errors,
            "warnings": warnings,
            "revision": catalog.as_ref().map(|catalog| &catalog.revision),
            "tools": catalog.as_ref().map(|catalog| catalog.tools.len()),
            "diagnostics": diagnostics,
        });
        print(format_args!("{result:#}"))?;
    } else {
        if !diagnostics.items.is_empty() {
            eprintln!("{diagnostics}\n");
        }
        let warnings = counted(warnings, "warning");
        match catalog {
            Some(catalog) if passes => {
                let tools = counted(catalog.tools.len(), "tool");
                print(format_args!("The catalog is valid: {tools}, {warnings}, revision {}.", catalog.revision))?;
            }
            Some(_) => eprintln!("The catalog has {warnings}, and --deny-warnings is set."),
            None => eprintln!("The catalog has {} and {warnings}.", counted(errors, "error")),
        }
    }
    Ok(if passes { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
