//! `hookgate keygen`.

use std::process::ExitCode;

use anyhow::anyhow;
use clap::Args;
use serde::Serialize;

use super::output::print;
use crate::domain::digest::sha256;

#[derive(Args)]
pub struct Options {
    /// Print the key and its hash as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
pub struct NewKey {
    pub key: String,
    pub key_sha256: String,
}

impl NewKey {
    /// 256 random bits, after a prefix by which a secret scanner can know the key.
    pub fn generate() -> anyhow::Result<Self> {
        let mut random = [0; 32];
        aws_lc_rs::rand::fill(&mut random).map_err(|_| anyhow!("The system has no source of randomness."))?;
        let key = format!("hg_{}", hex::encode(random));
        Ok(Self { key_sha256: hex::encode(sha256(key.as_bytes())), key })
    }
}

pub fn run(options: Options) -> anyhow::Result<ExitCode> {
    let new = NewKey::generate()?;
    if options.json {
        print(serde_json::to_string_pretty(&new)?)?;
    } else {
        print(format_args!("key: {}\nkey_sha256: {}", new.key, new.key_sha256))?;
        eprintln!("\nGive the key to the client or operator. Put only the key_sha256 line in the catalog.");
    }
    Ok(ExitCode::SUCCESS)
}
