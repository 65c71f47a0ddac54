//! Who a command calls as.

use anyhow::{Result, bail, ensure};
use clap::Args;

use crate::{
    catalog::{Catalog, Credential},
    domain::{Caller, Identity},
};

#[derive(Args)]
pub struct CallerFlags {
    /// Call as this client, with its access and claims
    #[arg(long, value_name = "NAME")]
    pub client: Option<String>,

    /// Call through this endpoint
    #[arg(long, value_name = "NAME")]
    endpoint: Option<String>,
}

impl CallerFlags {
    /// Needs no key: whoever can load the catalog holds its secrets already.
    pub fn caller(&self, catalog: &Catalog) -> Result<Caller> {
        let mut endpoint = self.endpoint.clone();
        if let Some(name) = &endpoint {
            ensure!(catalog.endpoints.contains_key(name), "The catalog has no endpoint {name:?}.");
        }
        let Some(name) = &self.client else { return Ok(Caller { identity: Identity::Local, endpoint }) };
        let Some(client) = catalog.clients.get(name) else { bail!("The catalog has no client {name:?}.") };
        ensure!(
            matches!(client.credential, Credential::Key { .. }),
            "The client {name:?} stands for the holders of a JWT. Name a client with a key."
        );
        if let (None, Some([only])) = (&endpoint, client.endpoints.as_deref()) {
            endpoint = Some(only.clone());
        }
        ensure!(
            client.works_on(endpoint.as_deref()),
            "The client {name:?} needs --endpoint with one of: {}.",
            client.endpoints.clone().unwrap_or_default().join(", ")
        );
        Ok(Caller { identity: Identity::Key { client: name.clone() }, endpoint })
    }
}
