//! Who may use what. Every list narrows; nothing here widens.

use std::sync::Arc;

use super::{ApprovalRule, Catalog, Client, Credential, Operator, Tool};
use crate::domain::{Caller, Identity, Object};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Granted,
    /// The lists allow it, but the caller lacks one of the tool's scopes.
    LacksScope,
    Hidden,
}

impl Catalog {
    pub fn access(&self, caller: &Caller, tool: &Tool) -> Access {
        let endpoint = match caller.endpoint.as_ref().map(|name| self.endpoints.get(name)) {
            None => None,
            Some(Some(endpoint)) if endpoint.tools.contains(&tool.name) => Some(endpoint),
            Some(_) => return Access::Hidden,
        };
        let client = self.client_of(caller).filter(|client| client.tools.contains(&tool.name));
        let scopes: &[String] = match (&caller.identity, client) {
            (Identity::Local, _) => return Access::Granted,
            (Identity::Anonymous, _) if endpoint.is_some_and(|endpoint| endpoint.anonymous) => &[],
            (Identity::Key { .. }, Some(client)) => &client.scopes,
            (Identity::Token { scopes, .. }, Some(_)) => scopes,
            _ => return Access::Hidden,
        };
        if tool.scopes.iter().all(|scope| scopes.contains(scope)) { Access::Granted } else { Access::LacksScope }
    }

    pub fn tools_for<'a>(&'a self, caller: &'a Caller) -> impl Iterator<Item = &'a Arc<Tool>> {
        self.tools.values().filter(move |tool| self.access(caller, tool) == Access::Granted)
    }

    /// Whether the client can call the tool at some endpoint. A JWT is taken to carry the tool's scopes.
    pub fn may_serve(&self, client: &Client, tool: &Tool) -> bool {
        let identity = client.identity_with(&tool.scopes);
        let mut endpoints = [None].into_iter().chain(self.endpoints.keys().cloned().map(Some));
        let is_granted =
            |endpoint| self.access(&Caller { identity: identity.clone(), endpoint }, tool) == Access::Granted;
        client.tools.contains(&tool.name) && endpoints.any(is_granted)
    }

    pub fn anonymous_endpoints_with<'a>(&'a self, tool: &'a Tool) -> impl Iterator<Item = &'a String> {
        let anyone = |name: &String| Caller { identity: Identity::Anonymous, endpoint: Some(name.clone()) };
        self.endpoints.keys().filter(move |name| self.access(&anyone(name), tool) == Access::Granted)
    }

    /// The caller's entry, if the caller still fits it and it works on the caller's endpoint.
    pub fn client_of(&self, caller: &Caller) -> Option<&Arc<Client>> {
        let client = self.clients.get(caller.client()?)?;
        let fits = match (&caller.identity, &client.credential) {
            (Identity::Token { issuer, claims, .. }, Credential::Jwt(jwt)) => {
                *issuer == jwt.issuer && meets(claims, &jwt.require)
            }
            (Identity::Key { .. }, Credential::Key { .. }) => true,
            _ => false,
        };
        (fits && client.works_on(caller.endpoint.as_deref())).then_some(client)
    }

    pub fn claims_of<'a>(&'a self, caller: &'a Caller) -> Option<&'a Object> {
        match &caller.identity {
            Identity::Token { claims, .. } => Some(claims),
            _ => self.client_of(caller).map(|client| &client.claims),
        }
    }

    /// Hashes are compared, so the time taken tells nothing of a key.
    pub fn operator_with_key(&self, key: &str) -> Option<&Arc<Operator>> {
        let hash = crate::domain::digest::sha256(key.as_bytes());
        self.operators.values().find(|operator| operator.key_hashes.contains(&hash))
    }
}

/// Each required claim equals its value, or is a list that contains it.
pub fn meets(claims: &Object, require: &Object) -> bool {
    require.iter().all(|(name, wanted)| {
        claims
            .get(name)
            .is_some_and(|claim| claim == wanted || claim.as_array().is_some_and(|all| all.contains(wanted)))
    })
}

impl Client {
    /// A caller that just fits the entry. `scopes` are its token's, if it has one.
    pub(super) fn identity_with(&self, scopes: &[String]) -> Identity {
        let client = self.name.clone();
        match &self.credential {
            Credential::Key { .. } => Identity::Key { client },
            Credential::Jwt(jwt) => Identity::Token {
                client,
                issuer: jwt.issuer.clone(),
                subject: String::new(),
                scopes: scopes.to_vec(),
                claims: jwt.require.clone(),
            },
        }
    }

    pub fn works_on(&self, endpoint: Option<&str>) -> bool {
        self.endpoints.as_ref().is_none_or(|allowed| allowed.iter().any(|name| Some(name.as_str()) == endpoint))
    }
}

impl Operator {
    /// Case is ignored, as it is in mail addresses.
    pub fn is_known_as(&self, name: &str) -> bool {
        self.identities.iter().chain([&self.name]).any(|known| known.eq_ignore_ascii_case(name))
    }
}

impl ApprovalRule {
    pub fn accepts(&self, operator: &Operator) -> bool {
        self.approvers.is_empty() || self.approvers.contains(&operator.name)
    }
}
