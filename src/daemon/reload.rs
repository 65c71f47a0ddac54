//! Serving each new catalog as its files change.

use std::sync::Arc;

use tracing::{error, info, warn};

use super::signals::hangups;
use crate::{
    call::Calls,
    catalog::{self, Catalog, Source},
};

pub fn spawn(source: Source, calls: Arc<Calls>) {
    log_loaded(&calls.live().catalog);
    let stop = calls.stopping().clone();
    tokio::spawn(catalog::watch(source, hangups(), stop, move |loaded| match loaded {
        Ok(catalog) => {
            if catalog.server != calls.settings {
                warn!("`server` has changed, which takes a restart; the rest is served");
            }
            let is_news = catalog.revision != calls.live().catalog.revision
                || catalog.secrets != calls.live().catalog.secrets
                || calls.reloads().borrow().refused.is_some();
            calls.serve_catalog(catalog);
            if is_news {
                log_loaded(&calls.live().catalog);
            }
        }
        Err(diagnostics) => {
            let (serving, problems) = (calls.live().catalog.revision.clone(), diagnostics.to_string());
            calls.refuse_catalog(diagnostics);
            error!(serving, %problems, "reload refused");
        }
    }));
}

fn log_loaded(catalog: &Catalog) {
    info!(revision = catalog.revision, tools = catalog.tools.len(), "catalog loaded");
}
