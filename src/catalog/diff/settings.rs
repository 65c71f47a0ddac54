//! `server`, `upstreams`, and the values that come from variables. No message here quotes a value.

use std::collections::BTreeSet;

use super::{
    About, Findings,
    Impact::{self, Breaking, Other, Wider},
    Pair, Version,
};

/// Lists in which each item allows something.
const GRANTS: [&str; 7] = ["key", "key_sha256", "tools", "endpoints", "scopes", "allowed_hosts", "allowed_origins"];

/// The keys of a client that choose its tools.
const SELECTORS: [&str; 5] = ["tools", "except", "endpoints", "read_only", "scopes"];

pub fn compare(old: &Version, new: &Version, found: &mut Findings) {
    let pair = Pair { old: &old.catalog, new: &new.catalog };
    compare_upstreams(pair, found);
    let is_exposed = pair.old.server.listen.ip().is_loopback() && !pair.new.server.listen.ip().is_loopback();
    found.about("server", "listen").add_if(is_exposed, Wider, "setting", "is now beyond loopback");
    compare_texts(old, new, found);

    // What a variable selects is not known, so the comparison of access has passed over it.
    if pair.new.tools.values().any(|tool| pair.predecessor(tool).is_none()) {
        for path in new.texts.keys().filter(|path| path[0] == "clients" && SELECTORS.contains(&path[2].as_str())) {
            found.about("clients", &path[1]).add(Wider, "variable", "may gain the new tools, as a variable decides");
        }
    }
}

fn compare_upstreams(pair: Pair, found: &mut Findings) {
    for (name, new) in &pair.new.upstreams {
        let about = &mut found.about("upstreams", name);
        let Some(old) = pair.old.upstreams.get(name) else {
            about.add(Other, "upstream", "is new");
            continue;
        };
        let is_elsewhere = (&old.url, &old.webhook_prefix) != (&new.url, &new.webhook_prefix);
        about.add_if(is_elsewhere, Wider, "upstream", "has another address, which gets its calls and credentials");
        let changed = [
            ("headers", old.headers != new.headers),
            ("signing_secret", old.signing_secret != new.signing_secret),
            ("api_key", old.api_key != new.api_key),
            ("callback_url", old.callback_url != new.callback_url),
            ("max_concurrent", old.max_concurrent != new.max_concurrent),
        ];
        report_keys(&changed, about);
    }
    for name in pair.old.upstreams.keys().filter(|name| !pair.new.upstreams.contains_key(*name)) {
        found.about("upstreams", name).add(Other, "upstream", "is removed");
    }
}

fn compare_texts(old: &Version, new: &Version, found: &mut Findings) {
    let none = BTreeSet::new();
    for path in old.texts.keys().chain(new.texts.keys()).collect::<BTreeSet<_>>() {
        let [before, after] = [old, new].map(|version| version.texts.get(path).unwrap_or(&none));
        let (section, name, keys) = (path[0].as_str(), &path[1], &path[2..]);
        if before == after || !has_entry(old, section, name) || !has_entry(new, section, name) {
            continue;
        }
        let (kind, message) = match section {
            "server" => ("setting", "changes, at the next start".to_owned()),
            _ => ("variable", format!("changes {:?}, which involves a variable", keys.join("."))),
        };
        for impact in impacts(section, keys.first().unwrap_or(name), before, after) {
            found.about(section, name).add(impact, kind, &message);
        }
    }
}

fn has_entry(Version { catalog, .. }: &Version, section: &str, name: &str) -> bool {
    match section {
        "upstreams" => catalog.upstreams.contains_key(name),
        "clients" => catalog.clients.contains_key(name),
        "operators" => catalog.operators.contains_key(name),
        _ => true,
    }
}

fn impacts(section: &str, key: &str, before: &BTreeSet<String>, after: &BTreeSet<String>) -> Vec<Impact> {
    match (section, key) {
        _ if GRANTS.contains(&key) => {
            let (gains, loses) = (!after.is_subset(before), !before.is_subset(after));
            let loss = if section == "operators" { Other } else { Breaking };
            gains.then_some(Wider).into_iter().chain(loses.then_some(loss)).collect()
        }
        ("clients" | "operators", _) | ("upstreams", "url" | "webhook_prefix") => vec![Wider],
        // A new store knows none of the calls that ran, so their duplicates run again.
        ("server", "store") => vec![Wider],
        ("server", "public_url") if !before.is_empty() => vec![Breaking],
        _ => vec![Other],
    }
}

/// Reports those of the keys that have changed.
pub fn report_keys(keys: &[(&str, bool)], about: &mut About) {
    let changed: Vec<_> = keys.iter().filter(|(_, has_changed)| *has_changed).map(|(key, _)| *key).collect();
    about.add_if(!changed.is_empty(), Other, "setting", format!("changes {}", changed.join(", ")));
}
