//! A tool's names, what it runs, what it takes and what it gives.

use std::collections::HashSet;

use serde_json::Value;

use super::{
    About, Findings,
    Impact::{Breaking, Other, Wider},
    Pair,
    schemas::{Cause, Misfit, Role, digest, misfits},
};
use crate::{
    catalog::{
        Jq, Tool,
        schema::{inline, keywords::without_prose},
    },
    domain::{Object, ResultMode},
};

pub fn compare(pair: Pair, found: &mut Findings) {
    for old in pair.old.tools.values() {
        let Some(new) = pair.successor(old) else {
            found.about("tools", &old.name).add(Breaking, "tool", "is removed");
            continue;
        };
        let about = &mut found.about("tools", &new.name);
        compare_names(pair, old, new, about);
        compare_targets(old, new, about);
        compare_inputs(old, new, about);
        compare_results(old, new, about);
        compare_the_rest(old, new, about);
    }
    for new in pair.new.tools.values().filter(|new| pair.predecessor(new).is_none()) {
        let what = match (new.is_write(), new.approvals.is_empty()) {
            (false, _) => "read",
            (true, true) => "write, with no approval",
            (true, false) => "write",
        };
        found.about("tools", &new.name).add(Other, "tool", format!("is a new {what}"));
    }
}

fn compare_names(pair: Pair, old: &Tool, new: &Tool, about: &mut About) {
    about.add_if(old.name != new.name, Other, "name", format!("was named {}", old.name));
    for name in old.aliases.iter().chain([&old.name]) {
        let is_kept = pair.new.tool(name).is_some_and(|tool| tool.name == new.name);
        about.add_if(!is_kept, Breaking, "name", format!("no longer answers to {name}"));
    }
    for alias in new.aliases.iter().filter(|alias| pair.old.tool(alias).is_none()) {
        about.add(Other, "name", format!("now also answers to {alias}"));
    }
}

fn compare_targets(old: &Tool, new: &Tool, about: &mut About) {
    if (&old.upstream.name, &old.target) != (&new.upstream.name, &new.target) {
        let [before, after] = [old, new].map(|tool| format!("{} on {}", tool.target, tool.upstream.name));
        about.add(Wider, "target", format!("now runs {after}, not {before}"));
    }
    about.add_if(!old.is_write() && new.is_write(), Wider, "annotations", "is now a write");
    about.add_if(old.is_write() && !new.is_write(), Wider, "annotations", "now counts as read-only");
    if old.is_write() == new.is_write() && old.hints != new.hints {
        // Some clients ask their user before a destructive call, and only then.
        let looks_safer = old.hints.destructive && !new.hints.destructive;
        about.add_if(looks_safer, Wider, "annotations", "is no longer marked destructive");
        about.add_if(!looks_safer, Other, "annotations", "has other annotations");
    }
    let bindings = |tool: &Tool| -> Object {
        let fixed = tool.fixed.iter().map(|(name, value)| (name.clone(), digest(value).into()));
        fixed.chain(tool.from_claims.iter().map(|(name, claim)| (name.clone(), [claim.as_str()].into()))).collect()
    };
    let (before, after) = (bindings(old), bindings(new));
    for (name, binding) in &before {
        about.add_if(!after.contains_key(name), Wider, "bound", format!("no longer binds the argument {name:?}"));
        let is_other = after.get(name).is_some_and(|other| other != binding);
        about.add_if(is_other, Wider, "bound", format!("binds the argument {name:?} to something else"));
    }
    for name in after.keys().filter(|name| !before.contains_key(*name)) {
        let impact = if new.from_claims.contains_key(name) { Breaking } else { Other };
        about.add(impact, "bound", format!("now binds the argument {name:?}"));
    }
}

fn compare_inputs(old: &Tool, new: &Tool, about: &mut About) {
    // The order of the arguments is the order of `required`, and means nothing.
    let written = |tool: &Tool| {
        let mut schema = (**tool.input.schema()).clone();
        schema.shift_remove("required");
        (schema, tool.input.shape.required.iter().cloned().collect::<HashSet<_>>())
    };
    if old.input.schema() == new.input.schema() || written(old) == written(new) {
        return;
    }
    let [before, after] = [old, new].map(|tool| {
        let mut schema = comparable(tool.input.schema());
        // An argument that a schema does not name is refused, even where the schema would let it pass.
        if !tool.input.open && tool.input.declared.iter().all(|name| schema["properties"].get(name).is_some()) {
            schema["additionalProperties"] = false.into();
        }
        schema
    });
    let misfits = misfits(&before, &after, Role::Input);
    about.add_if(misfits.is_empty(), Other, "input", "has other arguments or descriptions; old calls still fit");
    for Misfit { path, cause } in misfits {
        let message = match cause {
            Cause::Refused | Cause::Undescribed => format!("no longer takes the argument {path:?}"),
            Cause::Needed => format!("now needs the argument {path:?}"),
            Cause::Keyword(keyword) if path.is_empty() => format!("may refuse arguments that it took, by {keyword:?}"),
            Cause::Keyword(keyword) => format!("may refuse values of {path:?} that it took, by {keyword:?}"),
        };
        about.add(Breaking, "input", message);
    }
}

fn compare_results(old: &Tool, new: &Tool, about: &mut About) {
    match [old, new].map(|tool| tool.jq.as_ref().map(Jq::source)) {
        [before, after] if before == after => {}
        [before, _] => {
            about.add_if(before.is_some(), Wider, "jq", "may return what its jq program held back");
            // An output schema vouches for the shape.
            about.add_if(old.output.is_none(), Breaking, "jq", "may return another shape, by its jq program");
        }
    }
    let gives_none = new.result == ResultMode::None;
    about.add_if(gives_none && old.result != new.result, Breaking, "result", "no longer returns a result");
    match [old, new].map(|tool| tool.output.as_ref().map(|output| output.schema())) {
        [before, after] if before == after => {}
        [Some(before), Some(after)] => {
            let misfits = misfits(&comparable(after), &comparable(before), Role::Output);
            about.add_if(misfits.is_empty(), Other, "output", "has another output schema; results still fit the old");
            for Misfit { path, .. } in misfits {
                let part = if path.is_empty() { "its result".into() } else { format!("{path:?} in its result") };
                about.add(Breaking, "output", format!("no longer promises the same of {part}"));
            }
        }
        [before, _] => {
            about.add_if(before.is_some(), Breaking, "output", "no longer has an output schema");
            about.add_if(before.is_none(), Other, "output", "now has an output schema");
        }
    }
}

fn comparable(schema: &Object) -> Value {
    let schema = Value::Object(schema.clone());
    without_prose(inline(&schema).as_deref().unwrap_or(&schema))
}

fn compare_the_rest(old: &Tool, new: &Tool, about: &mut About) {
    let changed = [
        ("title", old.title != new.title),
        ("description", old.description != new.description),
        ("result", old.result != new.result),
        ("jq", old.jq.is_none() && new.jq.is_some()),
        ("timeout", old.timeout != new.timeout),
        ("max_result_size", old.max_result_size != new.max_result_size),
        ("cache", old.cache != new.cache),
        ("max_concurrent", old.max_concurrent != new.max_concurrent),
    ];
    super::settings::report_keys(&changed, about);
}
