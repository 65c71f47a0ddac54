//! The catalog that is being served, and its replacement on a reload.

use std::sync::{Arc, OnceLock};

use tokio::sync::watch;

use super::{Calls, cache::Cache, limits::Limits, measure::count_refused_reload};
use crate::{
    catalog::{Catalog, Diagnostics},
    domain::Moment,
    upstream::Redactor,
};

/// A catalog and all that is derived from it. A call keeps the one it began with.
pub struct Live {
    pub catalog: Catalog,
    pub redactor: Redactor,
    pub(super) limits: Limits,
    pub(super) cache: Cache,
    /// In the order of the catalog's tools.
    pub(super) listed: OnceLock<Vec<rmcp::model::Tool>>,
    /// Of each of `listed`.
    pub(super) digests: OnceLock<Vec<String>>,
}

#[derive(Clone)]
pub struct Reloads {
    pub loaded_at: Moment,
    /// Why the files as they now stand are not served.
    pub refused: Option<(Moment, Arc<Diagnostics>)>,
}

impl Reloads {
    pub(super) fn new(loaded_at: Moment) -> Self {
        Self { loaded_at, refused: None }
    }
}

impl Live {
    pub(super) fn new(catalog: Catalog, before: Option<&Self>) -> Self {
        Self {
            redactor: before
                .map_or_else(|| Redactor::new(&catalog.secrets), |it| it.redactor.followed_by(&catalog.secrets)),
            limits: Limits::new(&catalog, before.map(|before| &before.limits)),
            cache: Cache::new(&catalog),
            listed: OnceLock::new(),
            digests: OnceLock::new(),
            catalog,
        }
    }
}

impl Calls {
    pub fn live(&self) -> Arc<Live> {
        self.live.load_full()
    }

    /// Changes after every reload, served or refused.
    pub fn reloads(&self) -> watch::Receiver<Reloads> {
        self.reloads.subscribe()
    }

    pub fn serve_catalog(&self, catalog: Catalog) {
        self.live.store(Arc::new(Live::new(catalog, Some(&self.live()))));
        self.reloads.send_replace(Reloads::new(self.store.now()));
    }

    pub fn refuse_catalog(&self, diagnostics: Diagnostics) {
        count_refused_reload();
        self.reloads.send_modify(|reloads| reloads.refused = Some((self.store.now(), Arc::new(diagnostics))));
    }
}
