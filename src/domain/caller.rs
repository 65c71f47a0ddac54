use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde::{Deserialize, Serialize};

use super::Object;

/// Who makes a call, as verified. It holds no credential, so it can be stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Caller {
    pub identity: Identity,
    /// The endpoint that the call came through; none for `/mcp`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub endpoint: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Identity {
    /// A client with a key. Its scopes and claims are in the catalog.
    Key { client: String },
    /// One subject of a client with a JWT.
    Token { client: String, issuer: String, subject: String, scopes: Vec<String>, claims: Object },
    /// Anyone, on an anonymous endpoint.
    Anonymous,
    /// Whoever runs the command, and so holds the catalog and its secrets already.
    Local,
}

/// Escaping the separator keeps two callers from sharing an id.
const SEPARATORS: &AsciiSet = &CONTROLS.add(b'|').add(b'%');

impl Caller {
    /// The name of the catalog's client, if the caller is one.
    pub fn client(&self) -> Option<&str> {
        match &self.identity {
            Identity::Key { client } | Identity::Token { client, .. } => Some(client),
            Identity::Anonymous | Identity::Local => None,
        }
    }

    /// One of a bounded set of names. The brackets keep the built-in ones apart from any client's.
    pub fn label(&self) -> &str {
        match &self.identity {
            Identity::Key { client } | Identity::Token { client, .. } => client,
            Identity::Anonymous => "(anonymous)",
            Identity::Local => "(local)",
        }
    }

    /// What owns a call and scopes its key: the client, then subject and issuer for a JWT. Printable ASCII.
    pub fn id(&self) -> String {
        let escape = |text| utf8_percent_encode(text, SEPARATORS);
        match &self.identity {
            Identity::Token { client, issuer, subject, .. } => {
                format!("{}|{}|{}", escape(client), escape(subject), escape(issuer))
            }
            _ => escape(self.label()).to_string(),
        }
    }
}
