use std::path::PathBuf;

use super::Secret;

/// Where call records are kept.
#[derive(Clone, Debug, PartialEq)]
pub enum StoreLocation {
    Sqlite(PathBuf),
    Postgres(Secret),
}
