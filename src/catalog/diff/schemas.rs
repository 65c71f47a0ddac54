//! Whether all that fits one JSON Schema fits another. That cannot be decided in general, so doubt counts as "no".

use std::collections::HashSet;

use serde_json::Value;

use crate::{
    catalog::schema::keywords::{self, PROSE},
    domain::{Object, digest::Digest},
};

/// What the schemas are for.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// Clients send only the properties that a schema names, so a new optional one breaks nothing.
    Input,
    Output,
    Exemption,
}

const ANNOTATIONS: [&str; 6] = ["default", "deprecated", "readOnly", "writeOnly", "$schema", "$id"];

/// These change what other keywords mean, so adding one can let more values in.
const MODIFIERS: [&str; 3] = ["patternProperties", "prefixItems", "minContains"];

/// Where a value may fit `given` and not `wanted`.
pub struct Misfit {
    /// The properties that lead there, joined by dots.
    pub path: String,
    pub cause: Cause,
}

pub enum Cause {
    /// `wanted` has no room for the property.
    Refused,
    /// `given` says nothing of a property that `wanted` describes.
    Undescribed,
    /// `wanted` needs a property that `given` does not.
    Needed,
    Keyword(String),
}

pub fn misfits(given: &Value, wanted: &Value, role: Role) -> Vec<Misfit> {
    let mut walk = Walk { role, found: Vec::new() };
    walk.schemas(given, wanted, "");
    walk.found
}

struct Walk {
    role: Role,
    found: Vec<Misfit>,
}

impl Walk {
    fn schemas(&mut self, given: &Value, wanted: &Value, path: &str) {
        if *given == false {
            return;
        }
        if *wanted == false {
            return self.add(path, Cause::Refused);
        }
        self.properties(given, wanted, path);
        for (keyword, limit) in wanted.as_object().into_iter().flatten() {
            let own = &given[keyword];
            let holds = match keyword.as_str() {
                "properties" | "required" => true,
                word if PROSE.contains(&word) || ANNOTATIONS.contains(&word) || word.starts_with("x-") => true,
                "type" => types(own).is_some_and(|own| own.iter().all(|name| allows_type(limit, name))),
                "enum" | "const" => choices(given).zip(choices(wanted)).is_some_and(|(own, all)| own.is_subset(&all)),
                "minimum" | "exclusiveMinimum" | "minLength" | "minItems" | "minProperties" if own.is_number() => {
                    own.as_f64() >= limit.as_f64()
                }
                "maximum" | "exclusiveMaximum" | "maxLength" | "maxItems" | "maxProperties" if own.is_number() => {
                    own.as_f64() <= limit.as_f64()
                }
                "additionalProperties" if self.role == Role::Input && own.is_null() => true,
                "items" | "additionalProperties" if !limit.is_array() => {
                    self.schemas(own, limit, &below(path, "*"));
                    true
                }
                _ => digest(own) == digest(limit),
            };
            if !holds {
                self.add(path, Cause::Keyword(keyword.clone()));
            }
        }
        for keyword in MODIFIERS.into_iter().filter(|word| given.get(word).is_some() && wanted.get(word).is_none()) {
            if self.role != Role::Input {
                self.add(path, Cause::Keyword(keyword.into()));
            }
        }
    }

    fn properties(&mut self, given: &Value, wanted: &Value, path: &str) {
        let none = Object::new();
        let [own, all] = [given, wanted].map(|schema| schema["properties"].as_object().unwrap_or(&none));
        for (name, schema) in own {
            self.schemas(schema, all.get(name).unwrap_or(&wanted["additionalProperties"]), &below(path, name));
        }
        for name in all.keys().filter(|name| !own.contains_key(*name)) {
            if self.role != Role::Input {
                self.add(&below(path, name), Cause::Undescribed);
            }
        }
        let certain: HashSet<_> = strings(&given["required"]).collect();
        for name in strings(&wanted["required"]).filter(|name| !certain.contains(name)) {
            // Hookgate fills a default in before it checks.
            if self.role != Role::Input || wanted["properties"][name]["default"].is_null() {
                self.add(&below(path, name), Cause::Needed);
            }
        }
    }

    fn add(&mut self, path: &str, cause: Cause) {
        self.found.push(Misfit { path: path.to_owned(), cause });
    }
}

fn below(path: &str, name: &str) -> String {
    if path.is_empty() { name.to_owned() } else { format!("{path}.{name}") }
}

fn strings(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

fn types(stated: &Value) -> Option<Vec<&str>> {
    (!stated.is_null()).then(|| stated.as_str().into_iter().chain(strings(stated)).collect())
}

fn allows_type(stated: &Value, name: &str) -> bool {
    types(stated).unwrap_or_default().iter().any(|other| *other == name || (*other, name) == ("number", "integer"))
}

fn choices(schema: &Value) -> Option<HashSet<String>> {
    Some(keywords::choices(schema)?.iter().map(digest).collect())
}

/// Equal for values that mean the same.
pub fn digest(value: &Value) -> String {
    Digest::new("diff").value(value).finish()
}
