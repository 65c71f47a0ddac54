//! Who gains and who loses which tools, by the same check that a call passes.

use std::collections::{HashMap, HashSet};

use indexmap::{IndexMap, IndexSet};

use super::{About, Findings, Impact, Pair};
use crate::{
    catalog::{Access, Catalog, Client, Credential, Tool},
    domain::{Caller, Identity},
};

/// The tools that one caller may use, at each endpoint where it may call. None is `/mcp`.
type Reach<'a> = IndexMap<Option<&'a str>, Vec<&'a Tool>>;

/// An impact, a message and its tools.
type Shift<'a> = (Impact, String, Vec<&'a str>);

pub fn compare(pair: Pair, found: &mut Findings) {
    // Clients with the same lists share one set of tools, and so one comparison.
    let mut known = HashMap::new();
    for name in pair.old.clients.keys().chain(pair.new.clients.keys()).collect::<IndexSet<_>>() {
        let (old, new) = (pair.old.clients.get(name), pair.new.clients.get(name));
        let shifts =
            known.entry([old, new].map(|client| client.map(|client| signature(client)))).or_insert_with(|| {
                let before = old.map(|client| reach_of_client(pair.old, client)).unwrap_or_default();
                let after = new.map(|client| reach_of_client(pair.new, client)).unwrap_or_default();
                shifts(pair, &before, &after)
            });
        report(shifts, found.about("clients", name));
    }
    for name in pair.old.endpoints.keys().chain(pair.new.endpoints.keys()).collect::<IndexSet<_>>() {
        let [before, after] = [pair.old, pair.new].map(|catalog| reach_of_anyone(catalog, name));
        let mut shifts = shifts(pair, &before, &after);
        shifts.iter_mut().for_each(|(_, message, _)| *message = format!("anyone, without a credential, {message}"));
        report(&shifts, found.about("endpoints", name));
        compare_endpoint(pair, name, found.about("endpoints", name));
    }
}

/// All that decides a client's reach.
fn signature(client: &Client) -> (*const HashSet<String>, &Option<Vec<String>>, &[String], bool) {
    (&raw const *client.tools, &client.endpoints, &client.scopes, matches!(client.credential, Credential::Jwt(_)))
}

fn reach_of_client<'a>(catalog: &'a Catalog, client: &'a Client) -> Reach<'a> {
    let identity = client.identity_with(&[]);
    let endpoints: Vec<_> = match &client.endpoints {
        Some(names) => names.iter().map(|name| Some(name.as_str())).collect(),
        None => [None].into_iter().chain(catalog.endpoints.keys().map(|name| Some(name.as_str()))).collect(),
    };
    let at = |endpoint: Option<&'a str>| {
        let served = endpoint.map(|name| &catalog.endpoints[name].tools);
        let candidates = served.filter(|served| served.len() < client.tools.len()).unwrap_or(&client.tools);
        (endpoint, usable(catalog, identity.clone(), endpoint, candidates))
    };
    endpoints.into_iter().map(at).collect()
}

fn reach_of_anyone<'a>(catalog: &'a Catalog, name: &'a str) -> Reach<'a> {
    let endpoint = catalog.endpoints.get(name).filter(|endpoint| endpoint.anonymous);
    let tools = endpoint.map(|endpoint| usable(catalog, Identity::Anonymous, Some(name), &endpoint.tools));
    tools.map(|tools| (Some(name), tools)).into_iter().collect()
}

fn usable<'a>(
    catalog: &'a Catalog,
    identity: Identity,
    endpoint: Option<&str>,
    among: &HashSet<String>,
) -> Vec<&'a Tool> {
    let caller = Caller { identity, endpoint: endpoint.map(Into::into) };
    let may_use = |tool: &&Tool| match catalog.access(&caller, tool) {
        Access::Granted => true,
        // Some token may bring the scope.
        Access::LacksScope => matches!(caller.identity, Identity::Token { .. }),
        Access::Hidden => false,
    };
    among.iter().map(|name| &*catalog.tools[name]).filter(may_use).collect()
}

/// A gain counts if no endpoint gave the tool before. A loss counts at each endpoint, since a client knows one URL.
fn shifts<'a>(pair: Pair<'a>, before: &Reach<'a>, after: &Reach<'a>) -> Vec<Shift<'a>> {
    let gained =
        without_counterpart(|tool| pair.predecessor(tool), after.values().flatten(), &names(before.values().flatten()));
    let (writes, reads): (Vec<_>, Vec<_>) = gained.into_iter().partition(|name| pair.new.tools[*name].is_write());
    let mut shifts = vec![(Impact::Wider, "gains writes".into(), writes), (Impact::Wider, "gains reads".into(), reads)];
    let lost =
        without_counterpart(|tool| pair.successor(tool), before.values().flatten(), &names(after.values().flatten()));
    for (endpoint, tools) in before {
        let mut here =
            without_counterpart(|tool| pair.successor(tool), tools, &names(after.get(endpoint).into_iter().flatten()));
        here.retain(|name| lost.binary_search(name).is_err());
        let path = endpoint.map_or("/mcp".into(), |name| format!("/mcp/{name}"));
        shifts.push((Impact::Breaking, format!("loses at {path}"), here));
    }
    shifts.push((Impact::Breaking, "loses".into(), lost));
    shifts.retain(|(_, _, tools)| !tools.is_empty());
    shifts
}

fn names<'a: 'b, 'b>(tools: impl Iterator<Item = &'b &'a Tool>) -> HashSet<&'a str> {
    tools.map(|tool| tool.name.as_str()).collect()
}

/// The sorted names of those of `tools` whose counterparts are not among `others`.
fn without_counterpart<'a: 'b, 'b>(
    counterpart: impl Fn(&Tool) -> Option<&'a Tool>,
    tools: impl IntoIterator<Item = &'b &'a Tool>,
    others: &HashSet<&str>,
) -> Vec<&'a str> {
    let is_alone = |tool: &&&Tool| counterpart(tool).is_none_or(|other| !others.contains(other.name.as_str()));
    let mut alone: Vec<_> = names(tools.into_iter().filter(is_alone)).into_iter().collect();
    alone.sort_unstable();
    alone
}

fn report(shifts: &[Shift], mut about: About) {
    for (impact, message, tools) in shifts {
        about.add_tools(*impact, "access", message, tools);
    }
}

fn compare_endpoint(pair: Pair, name: &str, mut about: About) {
    let (Some(old), Some(new)) = (pair.old.endpoints.get(name), pair.new.endpoints.get(name)) else {
        let is_new = pair.new.endpoints.contains_key(name);
        about.add_if(is_new, Impact::Other, "endpoint", "is new");
        return about.add_if(!is_new, Impact::Breaking, "endpoint", "is removed");
    };
    about.add_if(old.instructions != new.instructions, Impact::Other, "endpoint", "has other instructions");
    // Even a client that had the tool at /mcp may be set up with this endpoint to keep it from the model.
    let served: Vec<_> = new.tools.iter().map(|name| &*pair.new.tools[name]).collect();
    let added =
        without_counterpart(|tool| pair.predecessor(tool), &served, &old.tools.iter().map(String::as_str).collect());
    if !added.is_empty() {
        about.add_tools(Impact::Wider, "endpoint", "now also serves", &added);
    }
}
