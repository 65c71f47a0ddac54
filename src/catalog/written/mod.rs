//! The catalog as it is written. Each key is declared once, for the reader, the JSON Schema and the reference.

mod read;
mod sections;
mod tool;
mod values;

pub use read::{Field, List, Named, Read};
pub use sections::*;
pub use tool::*;
pub use values::*;

/// The JSON Schema of a catalog file, for editors.
pub fn json_schema() -> serde_json::Value {
    let mut schema = schemars::generate::SchemaSettings::draft07().into_generator().into_root_schema_for::<Document>();
    schema.insert("title".into(), "Hookgate catalog".into());
    schema.to_value()
}
