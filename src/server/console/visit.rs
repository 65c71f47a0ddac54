//! A request from an operator who is signed in. Every page but the sign-in takes one.

use std::{collections::HashMap, sync::Arc, time::Duration};

use axum::{
    extract::FromRequestParts,
    http::request::Parts,
    response::{IntoResponse, Redirect, Response},
};
use maud::{Markup, html};

use super::{layout::Frame, parts::with_query, session::Session};
use crate::{
    call::{Calls, Live},
    domain::{Moment, State},
    server::operators::Desk,
};

/// Counting stops here, so that it stays quick.
pub const MAX_COUNT: usize = 1000;

/// Pages that need no store stay usable while it is down.
const COUNT_WITHIN: Duration = Duration::from_secs(1);

pub struct Visit {
    pub desk: Arc<Desk>,
    pub live: Arc<Live>,
    pub session: Session,
    pub frame: Frame,
    pub query: HashMap<String, String>,
    pub now: Moment,
    /// How many calls await approval, and how many are unknown.
    pub waiting: usize,
    pub unknown: usize,
}

impl FromRequestParts<Arc<Desk>> for Visit {
    type Rejection = Response;

    async fn from_request_parts(head: &mut Parts, desk: &Arc<Desk>) -> Result<Self, Response> {
        let (calls, frame) = (&desk.calls, Frame::at(head.uri.path(), desk));
        let Some(session) = Session::of(calls, &head.headers).await.map_err(|problem| frame.trouble(problem))? else {
            let asked = head.uri.path_and_query().and_then(|it| it.as_str().strip_prefix("/console/"));
            let sign_in = with_query("sign-in", [("next", asked)]);
            return Err(Redirect::to(&frame.url(&sign_in)).into_response());
        };
        let query = url::form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes()).into_owned().collect();
        let (waiting, unknown) = tokio::join!(count(calls, State::AwaitingApproval), count(calls, State::Unknown));
        let (live, now) = (calls.live(), calls.store.now());
        Ok(Self { desk: desk.clone(), live, session, frame, query, now, waiting, unknown })
    }
}

impl Visit {
    pub fn calls(&self) -> &Arc<Calls> {
        &self.desk.calls
    }

    pub fn url(&self, page: &str) -> String {
        self.frame.url(page)
    }

    pub fn call_url(&self, id: &str) -> String {
        self.url(&format!("calls/{id}"))
    }

    pub fn asked(&self, name: &str) -> Option<&str> {
        self.query.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    pub fn csrf_field(&self) -> Markup {
        html! { input type="hidden" name="csrf" value=(self.session.csrf); }
    }
}

async fn count(calls: &Calls, state: State) -> usize {
    if !calls.store.is_open() {
        return 0;
    }
    let counted = tokio::time::timeout(COUNT_WITHIN, calls.store.count_up_to(state, MAX_COUNT)).await;
    counted.ok().and_then(Result::ok).unwrap_or_default()
}
