//! Arguments are repaired only where they were invalid, and their digest follows their meaning.

use hookgate::{
    catalog::Catalog,
    domain::{State, digest::Digest},
};
use proptest::{collection::vec, prelude::*, sample::select};
use strum::VariantArray;

use super::{Folder, object, seeded, tool};
use crate::support::{Value, assert_contains, json};

const NAMES: [&str; 2] = ["a", "b"];

/// From few enough parts that values often fit schemas, and each other.
fn values() -> impl Strategy<Value = Value> {
    let leaves = json!([null, true, 0, 5, 1.5, "", "a", "5", "1.5", "true", "null", "[]", "[5]", "{}", r#"{"a":"5"}"#]);
    select(leaves.as_array().unwrap().clone())
        .prop_recursive(3, 8, 2, |inner| prop_oneof![vec(inner.clone(), 0..3).prop_map(Value::from), named(inner)])
}

fn named(inner: impl Strategy<Value = Value>) -> impl Strategy<Value = Value> {
    vec((select(&NAMES[..]), inner), 0..3).prop_map(Value::from_iter)
}

fn schemas() -> impl Strategy<Value = Value> {
    let types = || select(&["null", "boolean", "integer", "number", "string", "array", "object"][..]);
    let leaves = prop_oneof![
        3 => types().prop_map(|name| json!({ "type": name })),
        1 => types().prop_map(|name| if name == "string" { json!({}) } else { json!({ "type": [name, "string"] }) }),
        1 => values().prop_map(|value| json!({ "const": value })),
        1 => vec(values(), 1..4).prop_map(|values| json!({ "enum": values })),
    ];
    leaves.prop_recursive(3, 12, 3, |inner| {
        let one = select(&["items", "additionalProperties", "not", "contains"][..]);
        let several = select(&["anyOf", "oneOf", "allOf", "prefixItems"][..]);
        let keyword = prop_oneof![
            (one, inner.clone()),
            (several, vec(inner.clone(), 1..3).prop_map(Value::from)),
            (Just("properties"), named(inner.clone())),
            (Just("patternProperties"), inner.prop_map(|schema| json!({ "^a": schema }))),
            (Just("required"), select(&NAMES[..]).prop_map(|name| json!([name]))),
            (Just("type"), select(&["array", "object"][..]).prop_map(Value::from)),
        ];
        vec(keyword, 1..4).prop_map(Value::from_iter)
    })
}

fn taking(argument: &Value) -> (Catalog, jsonschema::Validator) {
    let schema = json!({ "type": "object", "properties": { "x": argument } });
    (Folder::of(tool(&format!("input_schema: {schema}"))).loaded(), jsonschema::validator_for(&schema).unwrap())
}

fn digest(value: &Value) -> String {
    Digest::new("test").value(value).finish()
}

/// With its keys in the opposite order, and its integers as floats.
fn respelled(value: &Value) -> Value {
    match value {
        Value::Number(number) => number.as_f64().into(),
        Value::Array(items) => items.iter().map(respelled).collect(),
        Value::Object(entries) => entries.iter().rev().map(|(name, value)| (name, respelled(value))).collect(),
        other => other.clone(),
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_valid_value_is_never_changed_and_an_invalid_one_never_sent(schema in schemas(), values in vec(values(), 30)) {
        let (catalog, validator) = taking(&schema);
        for given in values.into_iter().map(|value| json!({ "x": value })) {
            let admitted = catalog.tools["t"].input.admit(object(given.clone()));
            if validator.is_valid(&given) {
                prop_assert_eq!(admitted.clone().map(|arguments| Value::from(arguments.filled)), Ok(given));
            }
            if let Ok(arguments) = admitted {
                prop_assert!(validator.is_valid(&arguments.filled.clone().into()));
                prop_assert_eq!(catalog.tools["t"].input.admit(arguments.filled.clone()), Ok(arguments));
            }
        }
    }

    #[test]
    fn digests_agree_exactly_when_values_do(values in vec(values(), 12)) {
        for one in &values {
            prop_assert_eq!(digest(one), digest(&respelled(one)));
            for other in &values {
                prop_assert_eq!(digest(one) == digest(other), one == other);
            }
        }
    }

    #[test]
    fn the_boundary_between_two_texts_counts(text in "[as\\x00\\x01]{2,12}", cut in 1..12_usize) {
        let split = |at: usize| Digest::new("test").text(&text[..at]).text(&text[at..]).finish();
        prop_assert_ne!(split(0), split(cut.min(text.len())));
    }

    #[test]
    fn no_walk_through_the_states_sends_twice_or_frees_a_key_that_ran(steps in vec(select(State::VARIANTS), 60)) {
        let mut walk = vec![State::AwaitingApproval];
        for next in steps {
            let last = *walk.last().unwrap();
            prop_assert!(!(last.is_final() && last.may_become(next)));
            walk.extend(last.may_become(next).then_some(next));
        }
        let last = *walk.last().unwrap();
        let sends = walk.iter().filter(|state| **state == State::Running).count();
        prop_assert!(sends <= 1);
        prop_assert!(sends == 0 || walk[1..3] == [State::Queued, State::Running]);
        prop_assert!(sends == 0 || !last.frees_key() || last == State::NotSent);
        prop_assert!(sends == 1 || !last.holds_locks());
    }
}

/// Stores hold digests, so a new version must compute the same ones. This is the first half of the SHA-256 of the
/// tagged, length-prefixed parts.
#[test]
fn the_form_of_a_digest_is_fixed() {
    assert_eq!(digest(&json!({ "b": [1.0, null], "a": "x" })), "7144c00de5fb933cebba02c91f312e0d");
    assert_eq!(digest(&json!(-0.0)), digest(&json!(0)));
}

#[test]
fn what_models_get_wrong_is_repaired_where_nothing_is_lost() {
    let keys = "input: { n: integer, list: array, note: { type: string, optional: true }, page: { default: 1 } }";
    let catalog = Folder::of(tool(keys)).loaded();
    let admit = |arguments| catalog.tools["t"].input.admit(object(arguments));
    let repaired = admit(json!({ "n": "5", "list": "[1]", "note": null, "toolCallId": "c" })).unwrap();
    assert_eq!(repaired, admit(json!({ "n": 5, "list": [1] })).unwrap());
    assert_eq!(Value::from(repaired.filled), json!({ "n": 5, "list": [1], "page": 1 }));
    for (n, cause) in
        [(json!("007"), "got string"), (json!("5.5"), "integer"), (json!(9_007_199_254_740_993_u64), "2^53")]
    {
        assert_contains(&admit(json!({ "n": n, "list": [] })).unwrap_err(), cause);
    }
    assert_contains(&admit(json!({ "n": 5, "lsit": [] })).unwrap_err(), "Did you mean `list`?");
}

#[test]
fn a_bound_argument_cannot_be_given_even_to_an_open_schema() {
    let catalog =
        Folder::of(tool("input_schema: { additionalProperties: true }, from_claims: { tenant: org }")).loaded();
    let admit = |name: &str| catalog.tools["t"].input.admit(object(json!({ name: "other" })));
    assert!(admit("anything").is_ok());
    for name in ["tenant", "Tenant", "tenant[]", "_call"] {
        assert_contains(&admit(name).unwrap_err(), "is not an argument");
    }
}
