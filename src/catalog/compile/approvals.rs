//! `approvals`.

use std::{sync::Arc, time::Duration};

use indexmap::IndexMap;

use super::{operators::has_key, route, selection::Selector, target::Upstreams, tools::Draft};
use crate::{
    catalog::{
        ApprovalRule, Condition, Notify,
        condition::check_fit,
        report::Report,
        syntax::Spanned,
        written::{ApprovalEntry, Field, Named, NotifyEntry, OperatorEntry},
    },
    domain::{Piece, UpstreamKind},
};

const DEFAULT_EXPIRY: Duration = Duration::from_secs(24 * 3600);

/// The other sections that a rule names.
pub struct Around<'a> {
    pub operators: &'a Field<Named<OperatorEntry>>,
    pub upstreams: &'a Upstreams<'a>,
}

/// Compiles a rule and adds it to its tools.
pub fn rule(
    name: &Spanned<String>,
    entry: &ApprovalEntry,
    around: Around,
    selector: &mut Selector,
    drafts: &mut IndexMap<String, Draft>,
    report: &mut Report,
) -> Arc<ApprovalRule> {
    let tools = selector.restricted(entry.tools.items(), report);
    check_approvers(name, entry, around.operators.entries(), report);
    let rule = Arc::new(ApprovalRule {
        name: name.value.clone(),
        unless: condition(entry, &tools.iter().map(|tool| &drafts[*tool]).collect::<Vec<_>>(), report),
        approvers: entry.approvers.values(),
        expires: entry.expires.get().map_or(DEFAULT_EXPIRY, |span| span.0),
        notify: entry.notify.get().and_then(|notice| notify(&notice.0, around.upstreams, report)),
    });
    tools.into_iter().for_each(|tool| drafts[tool].tool.approvals.push(rule.clone()));
    rule
}

fn check_approvers(
    name: &Spanned<String>,
    entry: &ApprovalEntry,
    operators: &[(Spanned<String>, OperatorEntry)],
    report: &mut Report,
) {
    let names = operators.iter().map(|(name, _)| name.as_str());
    let approvers = entry.approvers.items();
    for approver in approvers.iter().filter(|approver| !names.clone().any(|name| name == approver.value)) {
        report.unknown(approver.at, "operator", approver, names.clone());
    }
    let may_approve = |name: &str| approvers.is_empty() || approvers.iter().any(|approver| approver.value == name);
    let able: Vec<_> = operators.iter().filter(|(name, _)| may_approve(name)).collect();
    if operators.is_empty() && approvers.is_empty() {
        report.error(name.at, "There is no operator to approve these calls.", "Add one under `operators`.");
    } else if !able.is_empty() && !entry.notify.is_stated() && !able.iter().any(|(_, operator)| has_key(operator)) {
        report.error(name.at, "No approver has a key, so nobody could decide.", "Give one a key, or add `notify`.");
    }
}

fn condition(entry: &ApprovalEntry, tools: &[&Draft], report: &mut Report) -> Option<Condition> {
    let (at, tests) = entry.unless.given()?;
    if tests.is_empty() {
        report.error(at, "`unless` is empty.", "Name an argument and its test, or remove it.");
    }
    let mut condition = Condition::default();
    for (argument, schema) in &tests.entries {
        let errors_before = report.errors();
        report.accept(argument.at, condition.add(argument, &schema.0));
        for Draft { tool, sent, .. } in tools {
            // One message is enough where a glob takes in many tools.
            if report.errors() > errors_before {
                break;
            }
            if let Some(shape) = sent.find(argument.at, argument, &tool.name, report) {
                report.accept(argument.at, check_fit(&schema.0, shape));
            }
        }
    }
    Some(condition)
}

fn notify(entry: &NotifyEntry, upstreams: &Upstreams, report: &mut Report) -> Option<Notify> {
    let (at, text) = entry.webhook.given()?;
    let upstream = upstreams.find(&entry.upstream, at, UpstreamKind::N8n, report);
    let route = report.accept(at, route::webhook(text, &upstream.webhook_prefix))?;
    if route.path.iter().any(|piece| matches!(piece, Piece::Argument(_))) {
        report.error(at, "The path of `notify` cannot take an argument.", "Remove the part in braces.");
    }
    if !route.has_body() {
        report.error(at, format!("A notice has a body, so it cannot be a {}.", route.method), "Use POST.");
    }
    Some(Notify { upstream, route })
}
