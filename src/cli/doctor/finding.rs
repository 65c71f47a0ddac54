//! One thing that `doctor` has to say.

use serde::Serialize;

use crate::upstream::Trouble;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    pub level: Level,
    /// Stable, for scripts.
    pub code: &'static str,
    /// The catalog's entry, such as `tools.get_stock`.
    pub subject: String,
    pub message: String,
    pub fix: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Level {
    Fault,
    Warning,
    Unchecked,
}

impl Level {
    pub fn of(self, code: &'static str, message: impl Into<String>, fix: impl Into<String>) -> Finding {
        Finding { level: self, code, subject: String::new(), message: message.into(), fix: fix.into() }
    }
}

impl Finding {
    pub fn about(self, subject: &str) -> Self {
        Self { subject: subject.to_owned(), ..self }
    }

    /// `wrong_server` is the code for something else at the URL.
    pub fn of_trouble(trouble: &Trouble, wrong_server: &'static str) -> Self {
        let (code, fix) = match trouble {
            Trouble::Unreachable(_) => ("unreachable", "Start it, or correct `url`. Its tools were not checked."),
            Trouble::Unauthorized(_) | Trouble::Forbidden(_) => {
                ("credential_refused", "Put a valid one in the catalog's upstream.")
            }
            Trouble::WrongServer(_) => (wrong_server, "Check the upstream's `url`."),
        };
        Level::Fault.of(code, trouble.to_string(), fix)
    }
}
