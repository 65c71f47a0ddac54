//! Access and approval agree with their rules as the docs state them, and `diff` misses no gain.

use std::collections::BTreeSet;

use hookgate::{
    catalog::{Catalog, Diff, Impact, Version},
    domain::{Caller, Identity},
};
use proptest::{
    option,
    prelude::*,
    sample::{select, subsequence},
};

use super::{Folder, N8N, object, seeded, tool};
use crate::support::{Value, json};

const TOOLS: [&str; 4] = ["get_a", "get_b", "set_a", "set_b"];
const PATTERNS: [&str; 7] = ["*", "get_*", "set_*", "*_a", "get_b", "set_a", "set_b"];

/// A client, an endpoint and a rule. Only `set_b` needs a scope.
#[derive(Clone, Debug)]
struct Plan {
    client: Lists,
    endpoint: Lists,
    held_to_endpoint: bool,
    has_scope: bool,
    anonymous: bool,
    rule: Vec<&'static str>,
    free_up_to: Option<u32>,
}

#[derive(Clone, Debug)]
struct Lists {
    tools: Vec<&'static str>,
    except: Vec<&'static str>,
    read_only: bool,
}

fn takes_in(patterns: &[&str], tool: &str) -> bool {
    patterns.iter().any(|pattern| match pattern.split_once('*') {
        Some((start, end)) => tool.starts_with(start) && tool.ends_with(end),
        None => *pattern == tool,
    })
}

fn is_write(tool: &str) -> bool {
    tool.starts_with("set_")
}

impl Lists {
    fn allow(&self, tool: &str) -> bool {
        takes_in(&self.tools, tool) && !takes_in(&self.except, tool) && !(self.read_only && is_write(tool))
    }

    fn written(&self) -> Value {
        json!({ "tools": self.tools, "except": self.except, "read_only": self.read_only })
    }
}

impl Plan {
    fn allows(&self, caller: &Caller, tool: &str) -> bool {
        let by_name = self.endpoint.tools.contains(&tool);
        let is_served = self.endpoint.allow(tool) && (!self.anonymous || !is_write(tool) || by_name);
        let is_open = if caller.endpoint.is_some() { is_served } else { !self.held_to_endpoint };
        match caller.identity {
            Identity::Anonymous => self.anonymous && caller.endpoint.is_some() && is_served && tool != "set_b",
            _ => is_open && self.client.allow(tool) && (self.has_scope || tool != "set_b"),
        }
    }

    fn needs_approval(&self, tool: &str, amount: u32) -> bool {
        takes_in(&self.rule, tool) && self.free_up_to.is_none_or(|limit| amount > limit)
    }

    /// Who can run what without an operator.
    fn unaided(&self) -> BTreeSet<(String, &str, u32)> {
        let calls = callers().flat_map(|caller| TOOLS.map(|tool| (caller.clone(), tool)));
        let allowed = calls.filter(|(caller, tool)| self.allows(caller, tool));
        let amounts = allowed.flat_map(|(caller, tool)| [1, 2, 3].map(|amount| (caller.id(), tool, amount)));
        amounts.filter(|(_, tool, amount)| !self.needs_approval(tool, *amount)).collect()
    }

    fn version(&self) -> Version {
        let entry = |name: &str| {
            let scopes = if name == "set_b" { json!(["s"]) } else { json!([]) };
            json!({ "description": "d", "webhook": name, "read_only": !is_write(name), "scopes": scopes, "input": { "amount": "number" } })
        };
        let mut catalog = json!({
            "clients": { "c": self.client.written() },
            "endpoints": { "e": self.endpoint.written() },
            "operators": { "o": { "key": "other" } },
            "approvals": { "r": { "tools": self.rule } },
            "tools": Value::from_iter(TOOLS.map(|name| (name, entry(name)))),
        });
        catalog["clients"]["c"]["key"] = "key".into();
        catalog["clients"]["c"]["scopes"] = self.has_scope.then_some("s").into_iter().collect();
        catalog["endpoints"]["e"]["anonymous"] = self.anonymous.into();
        if self.held_to_endpoint {
            catalog["clients"]["c"]["endpoints"] = "e".into();
        }
        if let Some(limit) = self.free_up_to {
            catalog["approvals"]["r"]["unless"] = json!({ "amount": { "maximum": limit } });
        }
        Version::load(&Folder::of(format!("{N8N}---\n{catalog}")).source("")).unwrap()
    }
}

fn callers() -> impl Iterator<Item = Caller> {
    let at_both =
        |identity: Identity| [None, Some("e".into())].map(|endpoint| Caller { identity: identity.clone(), endpoint });
    [Identity::Key { client: "c".into() }, Identity::Anonymous].into_iter().flat_map(at_both)
}

fn plans() -> impl Strategy<Value = Plan> {
    let patterns = |count| subsequence(&PATTERNS[..], count);
    let lists = || {
        (patterns(1..=3), patterns(0..=1), prop::bool::weighted(0.2)).prop_map(|(tools, except, read_only)| Lists {
            tools,
            except,
            read_only,
        })
    };
    let endpoint = lists().prop_map(|lists| Lists {
        read_only: lists.read_only && !lists.tools.iter().any(|name| ["set_a", "set_b"].contains(name)),
        ..lists
    });
    (lists(), endpoint, any::<[bool; 3]>(), patterns(1..=2), option::of(1..3_u32)).prop_map(
        |(client, endpoint, [held_to_endpoint, has_scope, anonymous], rule, free_up_to)| Plan {
            client,
            endpoint,
            held_to_endpoint,
            has_scope,
            anonymous,
            rule,
            free_up_to,
        },
    )
}

/// A plan, and the same with one part changed.
fn edits() -> impl Strategy<Value = (Plan, Plan)> {
    (plans(), plans(), 0..7).prop_map(|(old, other, part)| {
        let mut new = old.clone();
        match part {
            0 => new.client = other.client,
            1 => new.endpoint = other.endpoint,
            2 => new.held_to_endpoint ^= true,
            3 => new.has_scope ^= true,
            4 => new.anonymous ^= true,
            5 => new.rule = other.rule,
            _ => new.free_up_to = other.free_up_to,
        }
        (old, new)
    })
}

fn needs_approval(catalog: &Catalog, tool: &str, arguments: Value) -> bool {
    catalog.tool(tool).unwrap().rules_for(&object(arguments)).next().is_some()
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn each_list_narrows_and_each_rule_holds(plan in plans(), amount in select(&[1, 2, 3][..])) {
        let catalog = plan.version().catalog;
        for caller in callers() {
            let served: Vec<_> = catalog.tools_for(&caller).map(|tool| tool.name.as_str()).collect();
            prop_assert_eq!(served, Vec::from_iter(TOOLS.into_iter().filter(|tool| plan.allows(&caller, tool))));
        }
        for tool in TOOLS {
            let needs = needs_approval(&catalog, tool, json!({ "amount": amount }));
            prop_assert_eq!(needs, plan.needs_approval(tool, amount));
        }
    }

    #[test]
    fn diff_reports_every_gain_and_every_loss((old, new) in edits()) {
        let diff = Diff::between(&old.version(), &new.version());
        prop_assert!(new.unaided().is_subset(&old.unaided()) || diff.count(Impact::Wider) > 0);
        let loses = callers().any(|caller| TOOLS.iter().any(|tool| old.allows(&caller, tool) && !new.allows(&caller, tool)));
        prop_assert_eq!(loses, diff.count(Impact::Breaking) > 0, "{}", diff.to_text());
        prop_assert!(Diff::between(&new.version(), &new.version()).changes.is_empty());
    }
}

#[test]
fn an_exemption_needs_its_argument_present_and_of_the_right_type() {
    let rule = "operators: { o: { key: k } }
approvals: { r: { tools: [t], unless: { amount: { maximum: 9 }, to: { properties: { land: { const: DE } } } } } }";
    let catalog = Folder::of(tool("input: { amount: { optional: true }, to: { optional: true } }") + rule).loaded();
    assert!(!needs_approval(&catalog, "t", json!({ "amount": 9, "to": { "land": "DE" } })));
    for amount in [json!(9.01), json!("500"), json!(null), json!([500])] {
        assert!(needs_approval(&catalog, "t", json!({ "amount": amount, "to": { "land": "DE" } })));
    }
    for to in [json!({}), json!("US"), json!({ "land": "US" })] {
        assert!(needs_approval(&catalog, "t", json!({ "amount": 1, "to": to })));
    }
    assert!(needs_approval(&catalog, "t", json!({ "amount": 1 })));
}

#[test]
fn a_renamed_tool_keeps_its_rules_and_exceptions_but_no_glob_grants_it_by_its_old_name() {
    let sections = "operators: { o: { key: k } }
approvals: { r: { tools: ['refund_*'] } }
clients: { all: { key: a, tools: ['*'], except: ['refund_*'] }, old: { key: b, tools: ['refund_*'] } }";
    let catalog = Folder::of(tool("aliases: [refund_order]") + sections).loaded();
    assert!(needs_approval(&catalog, "t", json!({})));
    assert!(catalog.clients.values().all(|client| client.tools.is_empty()));
}
