//! One HTTP exchange, and what is known when it breaks.

use std::{error::Error, sync::LazyLock, time::Duration};

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Request, Response, header::USER_AGENT, uri::Scheme};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::Incoming;
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::{
    client::legacy::{
        Client,
        connect::{Connect, HttpConnector},
    },
    rt::{TokioExecutor, TokioTimer},
};

use super::{Attempt, MAX_RESULT_SIZE};
use crate::domain::{Code, Outcome, Upstream};

/// n8n closes a connection after five idle seconds, and a write on one that is closing has an unknown outcome.
const RETIRE_IDLE_AFTER: Duration = Duration::from_secs(2);
const CONNECT_WITHIN: Duration = Duration::from_secs(5);

type Pool<C> = Client<C, Full<Bytes>>;

pub enum Broken {
    BeforeSending(String),
    AfterSending(String),
    TooLarge,
}

/// Made on first use, as reading the system's certificates would be most of the start-up time.
static TLS: LazyLock<Result<HttpsConnector<HttpConnector>, String>> = LazyLock::new(tls);

// For each thread, so that a call and its connection stay on the same core.
thread_local! {
    static PLAIN: Pool<HttpConnector> = pool(tcp());
    static SECURE: Result<Pool<HttpsConnector<HttpConnector>>, String> = TLS.clone().map(pool);
}

pub async fn exchange(request: Request<Full<Bytes>>) -> Result<Response<Bytes>, Broken> {
    collect(open(request).await?).await
}

/// The answer's head, with its body still to come. Follows no redirect, and repeats only a request of which nothing
/// was written.
pub async fn open(request: Request<Full<Bytes>>) -> Result<Response<Limited<Incoming>>, Broken> {
    let sent = if request.uri().scheme() == Some(&Scheme::HTTPS) {
        SECURE.with(|secure| Ok(secure.as_ref().map_err(|why| Broken::BeforeSending(why.clone()))?.request(request)))?
    } else {
        PLAIN.with(|plain| plain.request(request))
    };
    match sent.await {
        Ok(response) => Ok(response.map(|body| Limited::new(body, MAX_RESULT_SIZE))),
        Err(error) if error.is_connect() => Err(Broken::BeforeSending(root_cause(&error).to_string())),
        Err(error) => Err(Broken::after_sending(&error)),
    }
}

pub async fn collect(response: Response<Limited<Incoming>>) -> Result<Response<Bytes>, Broken> {
    let (head, body) = response.into_parts();
    let body = body.collect().await.map_err(|error| Broken::after_sending(&*error))?;
    Ok(Response::from_parts(head, body.to_bytes()))
}

/// The headers of every request to an upstream, which its own `headers` may override.
pub fn headers_for(upstream: &Upstream) -> HeaderMap {
    let mut headers = HeaderMap::with_capacity(upstream.headers.len() + 8);
    headers.insert(USER_AGENT, HeaderValue::from_static(concat!("hookgate/", env!("CARGO_PKG_VERSION"))));
    headers.extend(upstream.headers.clone());
    headers
}

impl Broken {
    pub fn after_sending(error: &(dyn Error + 'static)) -> Self {
        match root_cause(error) {
            cause if cause.is::<LengthLimitError>() => Self::TooLarge,
            cause => Self::AfterSending(cause.to_string()),
        }
    }

    pub(super) fn into_attempt(self, upstream: &str) -> Attempt {
        match self {
            Self::BeforeSending(cause) => Attempt::NotYet(Outcome::NotSent(
                Code::Unreachable.because(format!("The upstream \"{upstream}\" cannot be reached: {cause}.")),
            )),
            Self::AfterSending(cause) => Attempt::Over(Outcome::Unknown(Code::Unreachable.because(format!(
                "The connection to the upstream \"{upstream}\" broke after the call was sent: {cause}."
            )))),
            Self::TooLarge => {
                Attempt::Over(Outcome::Unconfirmed(Code::BadResult.because(format!(
                    "The answer went past the limit of {} MiB and was dropped.",
                    MAX_RESULT_SIZE >> 20
                ))))
            }
        }
    }
}

fn tcp() -> HttpConnector {
    let mut connector = HttpConnector::new();
    connector.enforce_http(false);
    connector.set_nodelay(true);
    connector.set_connect_timeout(Some(CONNECT_WITHIN));
    // A long workflow says nothing for minutes, and a firewall forgets a connection that is silent.
    connector.set_keepalive(Some(Duration::from_secs(30)));
    connector
}

#[expect(deprecated, reason = "its successor takes a provider, which only a dependency on rustls could name")]
fn tls() -> Result<HttpsConnector<HttpConnector>, String> {
    let builder = HttpsConnectorBuilder::new().try_with_platform_verifier().map_err(|error| error.to_string())?;
    Ok(builder.https_only().enable_http1().wrap_connector(tcp()))
}

fn pool<C: Connect + Clone>(connector: C) -> Pool<C> {
    Client::builder(TokioExecutor::new())
        .pool_idle_timeout(RETIRE_IDLE_AFTER)
        .pool_timer(TokioTimer::new())
        .build(connector)
}

/// The innermost error names the cause, and no URL.
fn root_cause<'a>(mut error: &'a (dyn Error + 'static)) -> &'a (dyn Error + 'static) {
    // An I/O error does not give the one that it wraps as its source.
    let wrapped = |error: &'a (dyn Error + 'static)| Some(error.downcast_ref::<std::io::Error>()?.get_ref()? as _);
    while let Some(source) = wrapped(error).or(error.source()) {
        error = source;
    }
    error
}
