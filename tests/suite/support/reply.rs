use serde_json::Value;

/// A tool's result. What it lacks reads as empty or false.
#[derive(Clone, Debug, PartialEq)]
pub struct Reply(pub Value);

impl Reply {
    pub fn text(&self) -> String {
        let blocks = self.0["content"].as_array().into_iter().flatten();
        blocks.filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n")
    }

    pub fn is_error(&self) -> bool {
        self.0["isError"] == true
    }

    pub fn meta(&self) -> &Value {
        &self.0["_meta"]["hookgate/call"]
    }

    #[track_caller]
    pub fn id(&self) -> &str {
        self.meta()["id"].as_str().unwrap_or_else(|| panic!("no id in {:#}", self.0))
    }

    pub fn state(&self) -> &str {
        self.meta()["state"].as_str().unwrap_or_default()
    }

    pub fn code(&self) -> &str {
        self.meta()["code"].as_str().unwrap_or_default()
    }

    pub fn is_replayed(&self) -> bool {
        self.meta()["replayed"] == true
    }

    pub fn is_retryable(&self) -> bool {
        self.meta()["retryable"] == true
    }

    pub fn is_in_progress(&self) -> bool {
        ["awaiting_approval", "queued", "running"].contains(&self.state())
    }

    /// Asserts success, and gives `structuredContent`.
    #[track_caller]
    pub fn ok(&self) -> &Value {
        assert!(!self.is_error() && self.0["content"].is_array(), "no success: {:#}", self.0);
        &self.0["structuredContent"]
    }

    /// Asserts an error with this code.
    #[track_caller]
    pub fn has_code(&self, code: &str) -> &Self {
        assert!(self.is_error() && self.code() == code, "not {code}: {:#}", self.0);
        assert!(self.0["structuredContent"].is_null(), "an error with structured content: {:#}", self.0);
        self
    }

    #[track_caller]
    pub fn has_state(&self, state: &str) -> &Self {
        assert!(self.state() == state && (self.is_error() || state == "succeeded"), "not {state}: {:#}", self.0);
        self
    }

    #[track_caller]
    pub fn says(&self, part: &str) -> &Self {
        super::assert_contains(&self.text(), part);
        self
    }
}
