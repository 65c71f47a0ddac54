//! Whether a stored call may still run, by the catalog as it is now.

use std::sync::Arc;

use super::{Calls, admit::bound_claims, key};
use crate::{
    catalog::{Access, Catalog, Tool},
    domain::{Caller, Object, Record, State},
    store::StoreError,
};

pub const OTHER_DEFINITION: &str = "The tool was changed or removed while the call waited.";

pub enum Hindrance {
    /// This catalog's tool is not the one that was called. Another process may still hold that one.
    OtherDefinition,
    Forbidden(String),
    Store(StoreError),
}

impl Calls {
    /// Why a waiting call would be cancelled if it got its approvals now.
    pub async fn obstacle(&self, waiting: &Record) -> Option<String> {
        match self.still_allowed(&self.live().catalog, waiting).await.err()? {
            Hindrance::OtherDefinition => Some(OTHER_DEFINITION.into()),
            Hindrance::Forbidden(reason) => Some(reason),
            Hindrance::Store(_) => None,
        }
    }

    pub(super) async fn still_allowed(&self, catalog: &Catalog, record: &Record) -> Result<Arc<Tool>, Hindrance> {
        let tool = catalog.tool(&record.tool).filter(|tool| tool.definition == record.definition);
        let tool = tool.ok_or(Hindrance::OtherDefinition)?;
        if !may_use(catalog, &record.caller, tool, record) {
            return Err(Hindrance::Forbidden("Its caller may no longer use the tool.".into()));
        }
        for rule in tool.rules_for(&record.arguments) {
            let approval = record.approvals.iter().find(|approval| approval.rule == rule.name);
            let approver = approval.and_then(|approval| catalog.operators.get(approval.approved_by.as_ref()?));
            let is_yet_to_come =
                record.state == State::AwaitingApproval && approval.is_some_and(|it| it.approved_by.is_none());
            if !is_yet_to_come && !approver.is_some_and(|approver| rule.accepts(approver)) {
                let name = &rule.name;
                return Err(Hindrance::Forbidden(format!(
                    "It lacks an approval that the rule \"{name}\" now asks for."
                )));
            }
        }
        match self.unmet_requirement(tool, &record.caller.id(), record.test, &record.arguments).await {
            Ok(None) => Ok(tool.clone()),
            Ok(Some(unmet)) => Err(Hindrance::Forbidden(unmet)),
            Err(error) => Err(Hindrance::Store(error)),
        }
    }

    /// What the caller must do first, if anything.
    pub(super) async fn unmet_requirement(
        &self,
        tool: &Tool,
        caller: &str,
        test: bool,
        arguments: &Object,
    ) -> Result<Option<String>, StoreError> {
        for required in &tool.requires {
            let proof = key::proof(&required.tool, caller, test, &required.same, arguments);
            if !self.store.is_proven(&proof, self.store.now() - required.within).await? {
                let same = match required.same.is_empty() {
                    true => String::new(),
                    false => format!(" with the same `{}`", required.same.join("`, `")),
                };
                return Ok(Some(format!(
                    "{} needs a successful call of {}{same} within the last {}. Make that call first.",
                    tool.name,
                    required.tool,
                    humantime::format_duration(required.within)
                )));
            }
        }
        Ok(None)
    }
}

/// The caller has access to the tool, and still carries the claims that the call was bound to.
pub fn may_use(catalog: &Catalog, caller: &Caller, tool: &Tool, record: &Record) -> bool {
    let are_kept = |claims: Object| claims.iter().all(|(name, value)| record.arguments.get(name) == Some(value));
    catalog.access(caller, tool) == Access::Granted && bound_claims(catalog, caller, tool).is_ok_and(are_kept)
}
