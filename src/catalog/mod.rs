//! The catalog: from files as written to the checked form that runs.

mod access;
mod model;

pub use access::{Access, meets};
pub use model::*;
