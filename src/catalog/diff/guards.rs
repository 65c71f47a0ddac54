//! Approvals, dedupe, locks, `requires`, scopes and rates: what stands between a caller and a run.

use std::{collections::HashMap, sync::Arc};

use super::{
    About, Findings,
    Impact::{Breaking, Other, Wider},
    Pair, has_more,
    schemas::{Role, misfits},
};
use crate::catalog::{ApprovalRule, Condition, Rate, Requirement, Tool};

pub fn compare(pair: Pair, found: &mut Findings) {
    let mut rules = Rules::default();
    for (old, new) in pair.kept_tools() {
        rules.compare(old, new, found);
        let about = &mut found.about("tools", &new.name);
        compare_dedupe(old, new, about);
        compare_locks(old, new, about);
        compare_requirements(pair, old, new, about);
        compare_rates(old.rate_limit, new.rate_limit, about);
        for scope in old.scopes.iter().filter(|scope| !new.scopes.contains(scope)) {
            about.add(Wider, "scopes", format!("no longer needs the scope {scope}"));
        }
        for scope in new.scopes.iter().filter(|scope| !old.scopes.contains(scope)) {
            about.add(Breaking, "scopes", format!("now needs the scope {scope}"));
        }
    }
}

/// How one rule is weaker than another. Many tools share their rules, so each pair is judged once.
#[derive(Default)]
struct Rules(HashMap<[*const ApprovalRule; 2], Vec<String>>);

impl Rules {
    /// Names do not matter: an old rule is kept if any new rule on the tool is at least as strict.
    fn compare(&mut self, old: &Tool, new: &Tool, found: &mut Findings) {
        for rule in &old.approvals {
            let namesake = new.approvals.iter().find(|other| other.name == rule.name);
            let mut about = found.about("approvals", &rule.name);
            if !new.approvals.iter().any(|other| self.weaknesses(rule, other).is_empty()) {
                let dropped = ["no longer applies to".to_owned()];
                for message in namesake.map_or(&dropped[..], |other| self.weaknesses(rule, other)) {
                    about.add_tools(Wider, "approval", message, &[&new.name]);
                }
            }
            about.add_if(
                namesake.is_some_and(|other| other.expires != rule.expires),
                Other,
                "approval",
                "has another expiry",
            );
        }
        for rule in &new.approvals {
            if !old.approvals.iter().any(|other| self.weaknesses(rule, other).is_empty()) {
                let mut about = found.about("approvals", &rule.name);
                about.add_tools(Other, "approval", "sets new terms for", &[&new.name]);
            }
        }
    }

    fn weaknesses(&mut self, old: &Arc<ApprovalRule>, new: &Arc<ApprovalRule>) -> &[String] {
        self.0.entry([old, new].map(Arc::as_ptr)).or_insert_with(|| {
            let mut found = Vec::new();
            if new.unless.as_ref().is_some_and(|unless| exempts_more(unless, old.unless.as_ref())) {
                found.push("may let more calls pass without approval, for".to_owned());
            }
            if !old.approvers.is_empty() && (new.approvers.is_empty() || has_more(&new.approvers, &old.approvers)) {
                found.push("has more approvers, for".to_owned());
            }
            // Whoever gets a notice holds its decision URL.
            let [before, after] = [old, new].map(|rule| rule.notify.as_ref().map(|to| (&to.upstream.name, &to.route)));
            if after.is_some() && before != after {
                found.push("lets another webhook report decisions, for".to_owned());
            }
            found
        })
    }
}

fn exempts_more(new: &Condition, old: Option<&Condition>) -> bool {
    old.is_none_or(|old| {
        old.written().iter().any(|(argument, before)| {
            new.written().get(argument).is_none_or(|after| !misfits(after, before, Role::Exemption).is_empty())
        })
    })
}

fn compare_dedupe(old: &Tool, new: &Tool, about: &mut About) {
    const KIND: &str = "dedupe";
    let (before, after) = match [old, new].map(|tool| tool.dedupe.as_ref().filter(|_| tool.is_write())) {
        [Some(before), Some(after)] => (before, after),
        [None, after] => return about.add_if(after.is_some(), Other, KIND, "now runs duplicates once"),
        [Some(_), None] => return about.add(Wider, KIND, "now runs every duplicate"),
    };
    let is_finer = !before.by.is_empty() && (after.by.is_empty() || has_more(&after.by, &before.by));
    about.add_if(is_finer, Wider, KIND, format!("may run several calls with the same {}", before.by.join(" and ")));
    let is_coarser = !is_finer && (has_more(&before.by, &after.by) || has_more(&after.by, &before.by));
    about.add_if(is_coarser, Other, KIND, "has a broader dedupe key, under which no earlier call is known");
    let [windows, new_windows] = [before, after].map(|dedupe| [dedupe.named_window(), dedupe.implicit_window()]);
    let is_shorter = windows.iter().zip(new_windows).any(|(before, after)| after < *before);
    about.add_if(is_shorter, Wider, KIND, "has a shorter dedupe window");
    about.add_if(!is_shorter && windows != new_windows, Other, KIND, "has a longer dedupe window");
    let only_joins = after.by.is_empty() && new.hints.idempotent && !old.hints.idempotent;
    about.add_if(only_joins, Wider, KIND, "is now idempotent, so a finished call no longer answers for its duplicates");
}

fn compare_locks(old: &Tool, new: &Tool, about: &mut About) {
    for (these, those, impact, verb) in [(old, new, Wider, "no longer takes"), (new, old, Other, "now takes")] {
        for (lock, argument) in these.locks.iter().filter(|(lock, argument)| those.locks.get(*lock) != Some(argument)) {
            about.add(impact, "lock", format!("{verb} the lock {lock:?} on {argument:?}"));
        }
    }
}

fn compare_requirements(pair: Pair, old: &Tool, new: &Tool, about: &mut About) {
    let is_implied = |need: &Requirement, tool: Option<&Tool>, others: &[Requirement]| {
        let mut on_tool = others.iter().filter(|other| tool.is_some_and(|tool| tool.name == other.tool));
        on_tool.any(|other| other.within <= need.within && !has_more(&need.same, &other.same))
    };
    for need in &old.requires {
        let is_kept = is_implied(need, pair.successor(&pair.old.tools[&need.tool]), &new.requires);
        about.add_if(!is_kept, Wider, "requires", format!("drops or eases its need to follow {}", need.tool));
    }
    for need in &new.requires {
        let is_known = is_implied(need, pair.predecessor(&pair.new.tools[&need.tool]), &old.requires);
        about.add_if(!is_known, Breaking, "requires", format!("has a new or stricter need to follow {}", need.tool));
    }
}

/// A higher count is a larger burst, even at the same pace.
pub fn compare_rates(old: Option<Rate>, new: Option<Rate>, about: &mut About) {
    let pace = |rate: Rate| rate.per / rate.calls.get();
    let is_higher = old.is_some_and(|old| new.is_none_or(|new| new.calls > old.calls || pace(new) < pace(old)));
    about.add_if(is_higher, Wider, "rate_limit", "has a higher rate limit, or none");
    about.add_if(!is_higher && old != new, Other, "rate_limit", "has a lower rate limit");
}
