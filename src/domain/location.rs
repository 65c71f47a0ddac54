use std::path::PathBuf;

use super::Secret;

/// Where call records are kept.
#[derive(Clone, Debug, PartialEq)]
pub enum StoreLocation {
    Sqlite(PathBuf),
    Postgres(Secret),
}

/// Where this user's Hookgate keeps what no setting gives a place.
pub fn state_folder() -> Option<PathBuf> {
    Some(dirs::state_dir().or_else(dirs::data_local_dir)?.join("hookgate"))
}
