//! Why an upstream could not be asked something that runs nothing.

use std::time::Duration;

use bytes::Bytes;
use http::Response;

use super::{MAX_RESULT_SIZE, answer::Notice, http::Broken};

const ANSWER_WITHIN: Duration = Duration::from_secs(30);

/// Each holds whole sentences, cleared of secrets.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Trouble {
    #[error("{0}")]
    Unreachable(String),
    /// It does not know the credential.
    #[error("{0}")]
    Unauthorized(String),
    /// It knows the credential, or does not say, and will not do this for it.
    #[error("{0}")]
    Forbidden(String),
    /// Something answers, but not what the catalog says is there.
    #[error("{0}")]
    WrongServer(String),
}

impl Trouble {
    /// For answers that mean the same whatever was asked.
    pub(super) fn of_any(response: &Response<Bytes>) -> Option<Self> {
        if let Some(why) = Notice::of(response).not_ready(response.status()) {
            return Some(Self::Unreachable(why.into()));
        }
        match response.status().as_u16() {
            status @ (408 | 429 | 502..=504 | 520..=530) => {
                Some(Self::Unreachable(format!("The server, or a proxy before it, answered {status}.")))
            }
            300..400 => Some(Self::WrongServer("It redirects to another address, which is not followed.".into())),
            _ => None,
        }
    }
}

impl From<Broken> for Trouble {
    fn from(broken: Broken) -> Self {
        match broken {
            Broken::BeforeSending(cause) => Self::Unreachable(format!("It cannot be reached: {cause}.")),
            Broken::AfterSending(cause) => Self::Unreachable(format!("The connection broke: {cause}.")),
            Broken::TooLarge => Self::WrongServer(format!("Its answer is over {} MiB.", MAX_RESULT_SIZE >> 20)),
        }
    }
}

pub async fn in_time<T>(question: impl Future<Output = Result<T, Trouble>>) -> Result<T, Trouble> {
    let silent = |_| Trouble::Unreachable(format!("It gave no answer in {} s.", ANSWER_WITHIN.as_secs()));
    tokio::time::timeout(ANSWER_WITHIN, question).await.map_err(silent)?
}
