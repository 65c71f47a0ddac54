//! Every small slip in a catalog either fails to load, or lets nobody do more than before.

use std::collections::BTreeSet;

use hookgate::{
    catalog::{Access, Catalog},
    domain::{Caller, Identity},
};
use regex::Regex;

use super::{Folder, object};
use crate::support::json;

const CATALOG: &str = "upstreams:
  n8n:
    url: http://localhost:5678
clients:
  agent:
    key: agent-key
    tools:
      - '*'
    except:
      - get_salary
      - delete_*
    scopes: [orders]
  viewer:
    key: viewer-key
    tools: ['*']
    read_only: true
  shop:
    key: shop-key
    endpoints: [shop]
  staff:
    jwt:
      issuer: https://id.example.com
      require:
        groups: support
    tools: [get_*]
operators:
  lead:
    key: lead-key
  intern:
    key: intern-key
endpoints:
  shop:
    tools: ['*']
    except: [get_salary]
    read_only: true
    anonymous: false
  public:
    tools: ['*']
    except: [get_sal*]
    anonymous: true
approvals:
  large:
    tools:
      - refund_*
    unless:
      amount:
        maximum: 100
      stage:
        not:
          const: live
    approvers:
      - lead
  deletions:
    tools: [delete_order]
tools:
  get_stock:
    description: d
    webhook: stock
    read_only: true
  get_salary:
    description: d
    webhook: salary
    read_only: true
    scopes: [people]
  refund_order:
    description: d
    webhook: refund
    scopes: [orders]
    input:
      amount: number
      stage:
        enum: [test, live]
  delete_order:
    description: d
    webhook: delete
";

/// Who can run which tool where, and with whose help.
fn possible(catalog: &Catalog) -> BTreeSet<String> {
    let token = |groups| Identity::Token {
        client: "staff".into(),
        issuer: "https://id.example.com".into(),
        subject: "s".into(),
        scopes: vec!["people".into()],
        claims: object(json!({ "groups": groups })),
    };
    let keys = ["agent", "viewer", "shop"].map(|client| Identity::Key { client: client.into() });
    let calls = [(5, "test"), (500, "test"), (5, "live")];
    let calls = calls.map(|(amount, stage)| object(json!({ "amount": amount, "stage": stage })));
    let mut possible = BTreeSet::new();
    for identity in keys.into_iter().chain([token("support"), token("sales"), Identity::Anonymous]) {
        for endpoint in [None, Some("shop"), Some("public")] {
            let caller = Caller { identity: identity.clone(), endpoint: endpoint.map(Into::into) };
            // By position, since the slip may be in a tool's own name.
            for (index, tool) in catalog.tools.values().enumerate() {
                for (call, helper) in
                    calls.iter().flat_map(|call| [None, Some(0), Some(1)].map(|helper| (call, helper)))
                {
                    let operator = helper.and_then(|helper| catalog.operators.get_index(helper));
                    let is_cleared =
                        tool.rules_for(call).all(|rule| operator.is_some_and(|(_, operator)| rule.accepts(operator)));
                    if catalog.access(&caller, tool) == Access::Granted && is_cleared {
                        possible.insert(format!("{caller:?} runs tool {index} with {call:?}, helped by {helper:?}"));
                    }
                }
            }
        }
    }
    possible
}

/// Makes the slip at each match of `pattern`, one at a time. `$0` is the match.
fn assert_harmless(pattern: &str, slip: &str) {
    let before = possible(&Folder::of(CATALOG).loaded());
    let (mut tried, mut harmful) = (0, Vec::new());
    for found in Regex::new(pattern).unwrap().captures_iter(CATALOG) {
        let place = found.get(0).unwrap().range();
        let mut text = CATALOG[..place.start].to_owned();
        found.expand(slip, &mut text);
        let line = text.lines().count();
        tried += 1;
        if let Ok(catalog) = Folder::of(text + &CATALOG[place.end..]).load() {
            harmful.extend(possible(&catalog).difference(&before).next().map(|gain| format!("line {line}: {gain}")));
        }
    }
    assert!(tried > 20, "{pattern} matches only {tried} times");
    assert!(harmful.is_empty(), "{harmful:#?}");
}

#[test]
fn leaving_a_restriction_out_on_purpose_is_seen() {
    let before = possible(&Folder::of(CATALOG).loaded());
    for restriction in ["      - delete_*\n", "    approvers:\n      - lead\n", "      amount:\n        maximum: 100\n"]
    {
        assert!(!possible(&Folder::of(CATALOG.replace(restriction, "")).loaded()).is_subset(&before), "{restriction}");
    }
}

#[test]
fn a_word_with_a_letter_too_many() {
    assert_harmless(r"[a-z_]+", "${0}x");
}

#[test]
fn a_word_with_a_letter_missing() {
    assert_harmless(r"[a-z]([a-z_]+)", "$1");
}

#[test]
fn a_key_without_its_value() {
    assert_harmless(r"(?m)(: |- ).+$", "$1");
}

#[test]
fn an_empty_string_as_a_value() {
    assert_harmless(r"(?m)(: |- ).+$", "$1''");
}

#[test]
fn a_key_without_its_colon_or_its_space() {
    assert_harmless(":", "");
    assert_harmless(": ", ":");
}

#[test]
fn a_line_indented_too_little_or_too_much() {
    assert_harmless("(?m)^  ", "");
    assert_harmless("(?m)^.", "  $0");
}
