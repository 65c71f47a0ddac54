//! Who counts as a client or an operator.

use std::collections::HashMap;

use super::{
    About, Findings,
    Impact::{Breaking, Other, Wider},
    Pair,
    guards::compare_rates,
    has_more,
};
use crate::{
    catalog::{Client, Credential, Jwt, Operator},
    domain::Object,
};

const KIND: &str = "credential";

pub fn compare(pair: Pair, found: &mut Findings) {
    for (name, old) in &pair.old.clients {
        let mut about = found.about("clients", name);
        match pair.new.clients.get(name) {
            Some(new) => compare_clients(old, new, &mut about),
            None => about.add(Breaking, "client", "is removed"),
        }
    }
    for name in pair.new.clients.keys().filter(|name| !pair.old.clients.contains_key(*name)) {
        found.about("clients", name).add(Wider, "client", "is new");
    }
    compare_token_order(pair, found);

    for (name, new) in &pair.new.operators {
        let mut about = found.about("operators", name);
        match pair.old.operators.get(name) {
            Some(old) => compare_operators(old, new, &mut about),
            None => about.add(Wider, "operator", "is new"),
        }
    }
    for name in pair.old.operators.keys().filter(|name| !pair.new.operators.contains_key(*name)) {
        found.about("operators", name).add(Other, "operator", "is removed");
    }
}

fn compare_clients(old: &Client, new: &Client, about: &mut About) {
    match (&old.credential, &new.credential) {
        (Credential::Key { hashes: before, header }, Credential::Key { hashes: after, header: new_header }) => {
            about.add_if(has_more(after, before), Wider, KIND, "has a new key");
            about.add_if(has_more(before, after), Breaking, KIND, "loses a key");
            about.add_if(header != new_header, Breaking, KIND, "must send its key in another header");
        }
        (Credential::Jwt(old), Credential::Jwt(new)) => {
            let is_other = (&old.issuer, &old.keys, &old.audience) != (&new.issuer, &new.keys, &new.audience);
            for impact in [Wider, Breaking] {
                about.add_if(is_other, impact, KIND, "takes tokens of another issuer, key or audience");
            }
            for claim in unmatched(&old.require, &new.require) {
                about.add(Wider, KIND, format!("takes tokens without the former value of the claim {claim:?}"));
            }
            for claim in unmatched(&new.require, &old.require) {
                about.add(Breaking, KIND, format!("requires a new value of the claim {claim:?}"));
            }
        }
        _ => {
            for impact in [Wider, Breaking] {
                about.add(impact, KIND, "has another kind of credential");
            }
        }
    }
    for claim in unmatched(&new.claims, &old.claims) {
        about.add(Wider, "claims", format!("has a new value of the claim {claim:?}"));
    }
    for claim in old.claims.keys().filter(|claim| !new.claims.contains_key(*claim)) {
        about.add(Breaking, "claims", format!("loses the claim {claim:?}"));
    }
    compare_rates(old.rate_limit, new.rate_limit, about);
}

/// The claims of `these` that `those` lack, or give another value.
fn unmatched<'a>(these: &'a Object, those: &'a Object) -> impl Iterator<Item = &'a String> {
    these.iter().filter(|(name, value)| those.get(*name) != Some(value)).map(|(name, _)| name)
}

/// A token is the first client that it fits, so a change to one client can hand its tokens to a later one.
fn compare_token_order(pair: Pair, found: &mut Findings) {
    fn jwt_of(client: &Client) -> Option<&Jwt> {
        if let Credential::Jwt(jwt) = &client.credential { Some(jwt) } else { None }
    }
    // For each issuer, the new position of the last of the clients seen so far.
    let mut furthest = HashMap::<&str, usize>::new();
    for (name, old) in pair.old.clients.iter().filter_map(|(name, client)| Some((name, jwt_of(client)?))) {
        let new = pair.new.clients.get_full(name).and_then(|(position, _, client)| Some((position, jwt_of(client)?)));
        let furthest = furthest.entry(&old.issuer).or_default();
        if new.is_some_and(|(position, _)| position < *furthest) {
            found.about("clients", name).add(Wider, KIND, "may get tokens that an earlier client took before");
        }
        let keeps_its_tokens = |(_, new): &(usize, &Jwt)| {
            (&old.issuer, &old.keys, &old.audience) == (&new.issuer, &new.keys, &new.audience)
                && unmatched(&new.require, &old.require).next().is_none()
        };
        *furthest = new.filter(keeps_its_tokens).map_or(usize::MAX, |(position, _)| position).max(*furthest);
    }
}

fn compare_operators(old: &Operator, new: &Operator, about: &mut About) {
    about.add_if(has_more(&new.key_hashes, &old.key_hashes), Wider, KIND, "has a new key");
    about.add_if(has_more(&old.key_hashes, &new.key_hashes), Other, KIND, "loses a key");
    for identity in new.identities.iter().filter(|identity| !old.is_known_as(identity)) {
        about.add(Wider, KIND, format!("can decide as {identity:?}"));
    }
    for identity in old.identities.iter().filter(|identity| !new.is_known_as(identity)) {
        about.add(
            Wider,
            KIND,
            format!("is no longer known as {identity:?}, so may approve calls made under that name"),
        );
    }
}
