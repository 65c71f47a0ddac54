//! `HOOKGATE_*` variables and flags, which stand in for keys of `server`.

use std::path::{Path, PathBuf};

use config::{Config, ConfigError, Environment};

use super::{
    report::{Origin, Report, flaw},
    syntax::{Entry, Kind, Node, Spanned},
    variables::Variables,
    written::ServerSection,
};

fn variable_for(key: &str) -> String {
    format!("HOOKGATE_{}", key.to_uppercase())
}

/// The entries that replace the catalog's own. `folder` is the catalog's.
pub fn overrides(flags: &[(String, String)], variables: &Variables, folder: &Path, report: &mut Report) -> Vec<Entry> {
    let mut origin =
        |name, folder: &Path| report.add_origin(Origin { name, folder: folder.into(), ..Origin::default() });
    let layers = layer(flags, variables);
    let mut entries = Vec::new();
    let mut flaws = Vec::new();
    for key in ServerSection::KEYS {
        let variable = variable_for(key);
        let is_flag = flags.iter().any(|(flag, _)| flag == key);
        let mut place = || match is_flag {
            true => origin(format!("--{}", key.replace('_', "-")), &PathBuf::new()),
            false => origin(variable.clone(), folder),
        };
        if let Some((_, Err(flaw))) = variables.all().find(|(name, _)| !is_flag && **name == variable) {
            flaws.push((place(), flaw.clone()));
        }
        let text = match layers.as_ref().map(|layers| layers.get_string(key)) {
            Ok(Ok(text)) => text,
            Ok(Err(_)) => continue,
            Err(error) => {
                flaws.push((place(), flaw(format!("It cannot be applied: {error}."), "Check the flags.")));
                break;
            }
        };
        let at = place();
        let scalar = |text: &str| Node { at, kind: Kind::Expanded(text.trim().to_owned()) };
        let node = match key.starts_with("allowed_") {
            true => Node { at, kind: Kind::List(text.split_terminator(',').map(scalar).collect()) },
            false => scalar(&text),
        };
        entries.push((Spanned { at, value: (*key).to_owned() }, node));
    }
    flaws.into_iter().for_each(|(at, flaw)| report.error(at, flaw.message, flaw.fix));
    entries
}

fn layer(flags: &[(String, String)], variables: &Variables) -> Result<Config, ConfigError> {
    let names: Vec<_> = ServerSection::KEYS.iter().map(|key| variable_for(key)).collect();
    let ours = variables.all().filter(|(name, _)| names.contains(name));
    let set = ours.filter_map(|(name, value)| Some((name.clone(), value.clone().ok()?))).collect();
    let environment = Environment::with_prefix("HOOKGATE").ignore_empty(true).source(Some(set));
    let layers = Config::builder().add_source(environment);
    flags.iter().try_fold(layers, |layers, (key, value)| layers.set_override(key, value.as_str()))?.build()
}
