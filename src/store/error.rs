use std::time::Duration;

use tokio::time::{error::Elapsed, timeout};

use super::Result;

pub const ANSWER_WITHIN: Duration = Duration::from_secs(10);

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

    /// As the error of a commit.
    pub(super) fn in_doubt(self) -> Self {
        Self::InDoubt(self.to_string())
    }

    /// As the error of what cannot have changed anything.
    pub(super) fn without_doubt(self) -> Self {
        if let Self::InDoubt(why) = self { Self::Unavailable(why) } else { self }
    }
}

/// A database that stops answering must become an error, not a call that hangs.
pub async fn in_time<T, E: Into<StoreError>>(work: impl Future<Output = std::result::Result<T, E>>) -> Result<T> {
    timeout(ANSWER_WITHIN, work).await?.map_err(Into::into)
}

impl From<Elapsed> for StoreError {
    fn from(_: Elapsed) -> Self {
        Self::Unavailable("it did not answer in time".into())
    }
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        use rusqlite::ffi::{SQLITE_CANTOPEN, SQLITE_CORRUPT, SQLITE_NOTADB, SQLITE_READONLY};
        match error.sqlite_error().map(|error| error.extended_code) {
            Some(SQLITE_READONLY | SQLITE_CORRUPT | SQLITE_CANTOPEN | SQLITE_NOTADB) => {
                Self::Unusable(error.to_string())
            }
            _ => Self::Unavailable(error.to_string()),
        }
    }
}

impl From<sqlx::Error> for StoreError {
    fn from(error: sqlx::Error) -> Self {
        // A refused login, no such database, no rights.
        const LASTING: [&str; 4] = ["28000", "28P01", "3D000", "42501"];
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
