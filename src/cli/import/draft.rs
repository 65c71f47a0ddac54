//! One draft tool, and its YAML.

use serde_json::{Value, json};

use crate::{
    catalog::{errors_in, is_name},
    cli::output::one_line,
    domain::{Object, Upstream, UpstreamKind},
};

/// Leaves room for a number, and for a server's name before it in clients that allow 60 characters in all.
const LONGEST_NAME: usize = 48;

pub struct Draft {
    pub name: String,
    /// Comments for whoever reviews it.
    pub notes: Vec<String>,
    pub title: Option<String>,
    pub description: String,
    /// The keys that say what it runs, and how it answers.
    pub target: Object,
    pub is_read_only: bool,
    /// The keys that hold its schemas.
    pub schemas: Object,
}

impl Draft {
    pub fn new(name: String, description: &str) -> Self {
        let (target, schemas, description) = (Object::new(), Object::new(), description.trim().to_owned());
        Self { name, notes: Vec::new(), title: None, description, target, is_read_only: false, schemas }
    }

    /// Its entry under `tools`, and what the catalog would refuse in it. An entry with errors is commented out.
    pub fn write(&self, upstream: &Upstream) -> anyhow::Result<(String, Vec<String>)> {
        let style = serde_saphyr::ser_options! { compact_list_indent: false, folded_wrap_chars: 100 };
        let entry = serde_saphyr::to_string_with_options(&json!({ &self.name: self.entry(upstream) }), style)?;
        let errors = errors(&indented(&entry, "  "), upstream);
        let notes = self.notes.iter().chain(&errors).map(|note| format!("  # {}\n", one_line(note)));
        let entry = indented(&entry, if errors.is_empty() { "  " } else { "  # " });
        Ok((notes.chain([entry]).collect(), errors))
    }

    fn entry(&self, upstream: &Upstream) -> Object {
        let head = [
            ("title", self.title.as_deref().map(Value::from)),
            ("description", Some(self.description.as_str().into())),
            ("upstream", (upstream.name != "n8n").then(|| upstream.name.as_str().into())),
        ];
        let mut entry: Object = head.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect();
        entry.extend(self.target.clone());
        entry.extend(self.is_read_only.then(|| ("read_only".to_owned(), true.into())));
        entry.extend(self.schemas.clone());
        entry
    }
}

/// Judged beside a stand-in for the upstream, so that no secret is written anywhere.
fn errors(entry: &str, upstream: &Upstream) -> Vec<String> {
    let stand_in = match upstream.kind {
        UpstreamKind::Mcp => json!({ "type": "mcp", "url": "http://localhost" }),
        UpstreamKind::N8n if upstream.signing_secret.is_none() => json!({ "url": "http://localhost" }),
        UpstreamKind::N8n => json!({ "url": "http://localhost", "signing_secret": "0123456789abcdef".repeat(3) }),
    };
    let catalog = format!("upstreams: {}\ntools:\n{entry}", json!({ &upstream.name: stand_in }));
    errors_in(catalog).into_iter().map(|error| format!("{} {}", error.message, error.fix)).collect()
}

fn indented(yaml: &str, prefix: &str) -> String {
    yaml.lines().map(|line| format!("{}{line}\n", if line.is_empty() { prefix.trim_end() } else { prefix })).collect()
}

/// Lowercase words, such as `erp_stock` for `erp/stock`.
pub fn snake_case(text: &str) -> String {
    let spelled = [("ä", "ae"), ("ö", "oe"), ("ü", "ue"), ("ß", "ss")];
    let text = spelled.iter().fold(text.to_lowercase(), |text, (letter, ascii)| text.replace(letter, ascii));
    let words: Vec<_> = text.split(|it: char| !it.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let mut name = words.join("_");
    name.truncate(LONGEST_NAME);
    if name.is_empty() { "tool".to_owned() } else { name.trim_end_matches('_').to_owned() }
}

/// A name that clients may have cached stays as it is, if a catalog can have it.
pub fn kept_or_snake_case(name: &str) -> String {
    if is_name(name) && name.len() <= 120 { name.to_owned() } else { snake_case(name) }
}
