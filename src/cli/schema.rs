//! `hookgate schema`.

use std::process::ExitCode;

use super::output::print;
use crate::catalog::json_schema;

pub fn run() -> anyhow::Result<ExitCode> {
    print(format_args!("{:#}", json_schema()))?;
    Ok(ExitCode::SUCCESS)
}
