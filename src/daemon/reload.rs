//! Serving each new catalog as its files change.

use std::sync::Arc;

use tracing::{error, info, warn};

use super::signals::hangups;
use crate::{
    call::Calls,
    catalog::{Catalog, Watcher},
};

pub fn spawn(watcher: Watcher, calls: Arc<Calls>) {
    log_loaded(&calls.live().catalog);
    let stop = calls.stopping().clone();
    let watching = watcher.run(hangups(), move |loaded| match loaded {
        Ok(catalog) => {
            if catalog.server != calls.settings {
                warn!("`server` has changed, which takes a restart; the rest is served");
            }
            calls.serve_catalog(catalog);
            log_loaded(&calls.live().catalog);
        }
        Err(diagnostics) => {
            let (serving, problems) = (calls.live().catalog.revision.clone(), diagnostics.to_string());
            calls.refuse_catalog(diagnostics);
            error!(serving, %problems, "reload refused");
        }
    });
    tokio::spawn(stop.run_until_cancelled_owned(watching));
}

fn log_loaded(catalog: &Catalog) {
    info!(revision = catalog.revision, tools = catalog.tools.len(), "catalog loaded");
}
