//! How a client finds the identity provider: RFC 9728's metadata, and the challenges that point to it.

use indexmap::IndexSet;
use serde_json::{Value, json};

use super::Auth;
use crate::catalog::{Catalog, Credential};

/// What a client needs to get a token for one endpoint.
struct SignIn<'a> {
    issuers: IndexSet<&'a str>,
    scopes: IndexSet<&'a str>,
}

impl Auth {
    pub const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";

    /// None where no token is of use, or a client with a wrong key would try to sign in.
    pub fn metadata(&self, endpoint: Option<&str>) -> Option<Value> {
        let live = self.calls.live();
        let SignIn { issuers, scopes } = sign_in(&live.catalog, endpoint)?;
        let mut metadata = json!({
            "resource": self.resource(endpoint),
            "resource_name": self.calls.settings.name,
            "authorization_servers": issuers,
            "bearer_methods_supported": ["header"],
        });
        if !scopes.is_empty() {
            metadata["scopes_supported"] = json!(scopes);
        }
        Some(metadata)
    }

    /// An endpoint's URL, and so the default audience. A request's Host has no say, or its sender would choose.
    pub(super) fn resource(&self, endpoint: Option<&str>) -> String {
        format!("{}{}", self.calls.own_url(), path(endpoint))
    }

    /// Without `scopes`, it names all that the endpoint's tools need.
    pub(super) fn challenge(&self, endpoint: Option<&str>, error: Option<&str>, scopes: Option<Vec<String>>) -> String {
        let live = self.calls.live();
        let sign_in = sign_in(&live.catalog, endpoint);
        let metadata = sign_in.as_ref().map(|_| [self.calls.own_url(), Self::METADATA_PATH, &path(endpoint)].concat());
        let scope = scopes.map(|scopes| scopes.join(" ")).or_else(|| Some(Vec::from_iter(sign_in?.scopes).join(" ")));
        let parameters = [
            ("realm", Some("hookgate")),
            ("error", error),
            ("scope", scope.as_deref().filter(|scope| !scope.is_empty())),
            ("resource_metadata", metadata.as_deref()),
        ];
        let given = parameters.into_iter().filter_map(|(name, value)| Some(format!("{name}={:?}", value?)));
        format!("Bearer {}", given.collect::<Vec<_>>().join(", "))
    }
}

fn path(endpoint: Option<&str>) -> String {
    endpoint.map_or("/mcp".into(), |name| format!("/mcp/{name}"))
}

fn sign_in<'a>(catalog: &'a Catalog, endpoint: Option<&str>) -> Option<SignIn<'a>> {
    let view = match endpoint {
        Some(name) => Some(catalog.endpoints.get(name)?),
        None => None,
    };
    let mut found = SignIn { issuers: IndexSet::new(), scopes: IndexSet::new() };
    for client in catalog.clients.values().filter(|client| client.works_on(endpoint)) {
        // An issuer that is only a name has no place to sign in at.
        if let Credential::Jwt(jwt) = &client.credential
            && ["https://", "http://"].iter().any(|scheme| jwt.issuer.starts_with(scheme))
        {
            let is_served = |name| client.tools.contains(name) && view.is_none_or(|view| view.tools.contains(name));
            let tools = catalog.tools.values().filter(|tool| !tool.scopes.is_empty() && is_served(&tool.name));
            found.scopes.extend(tools.flat_map(|tool| &tool.scopes).map(String::as_str));
            found.issuers.insert(&jwt.issuer);
        }
    }
    (!found.issuers.is_empty()).then_some(found)
}
