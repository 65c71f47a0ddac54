/// Cloned to each change of a batch that failed.
#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    #[error("no store is set: state `server.store` and restart")]
    NotConfigured,
    #[error(
        "the store has format {found}, written by Hookgate {written_by}; this is Hookgate {}, which knows formats up \
         to {known}. Upgrade Hookgate",
        env!("CARGO_PKG_VERSION")
    )]
    TooNew { found: usize, known: usize, written_by: String },
    #[error("the store cannot be used: {0}")]
    Unusable(String),
    #[error("the store is unavailable: {0}")]
    Unavailable(String),
    /// The change may have been saved all the same.
    #[error("the store did not confirm a commit: {0}")]
    InDoubt(String),
}

impl StoreError {
    /// Waiting will not help.
    pub fn is_lasting(&self) -> bool {
        matches!(self, Self::NotConfigured | Self::TooNew { .. } | Self::Unusable(_))
    }
}

impl From<sqlx::Error> for StoreError {
    fn from(error: sqlx::Error) -> Self {
        // SQLite: read-only, corrupt, cannot open, not a database. PostgreSQL: refused login, no such database, no rights.
        const LASTING: [&str; 8] = ["8", "11", "14", "26", "28000", "28P01", "3D000", "42501"];
        let code = error.as_database_error().and_then(|error| error.code());
        if code.is_some_and(|code| LASTING.contains(&&*code)) || matches!(error, sqlx::Error::Configuration(_)) {
            Self::Unusable(error.to_string())
        } else if matches!(error, sqlx::Error::PoolTimedOut) {
            Self::Unavailable("no connection could be made in time".into())
        } else {
            Self::Unavailable(error.to_string())
        }
    }
}

impl From<serde_json::Error> for StoreError {
    fn from(error: serde_json::Error) -> Self {
        Self::Unusable(format!("a record cannot be written: {error}"))
    }
}
