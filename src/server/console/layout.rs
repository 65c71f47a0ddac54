//! What is around every page.

use std::{convert::Infallible, sync::Arc};

use axum::{
    extract::FromRequestParts,
    http::{StatusCode, request::Parts},
    response::{IntoResponse, Response},
};
use maud::{DOCTYPE, Markup, html};

use super::{
    parts::{Tone, capped, notice},
    visit::Visit,
};
use crate::server::{Problem, operators::Desk};

/// All that a page needs before anyone has signed in.
pub struct Frame {
    /// From this page to the console's folder.
    root: String,
    pub server: String,
}

#[derive(Clone, Copy, PartialEq, strum::Display)]
pub enum Section {
    Approvals,
    Calls,
    Tools,
    Catalog,
}

impl FromRequestParts<Arc<Desk>> for Frame {
    type Rejection = Infallible;

    async fn from_request_parts(head: &mut Parts, desk: &Arc<Desk>) -> Result<Self, Infallible> {
        Ok(Self::at(head.uri.path(), desk))
    }
}

impl Frame {
    pub fn at(path: &str, desk: &Desk) -> Self {
        let root = match path.strip_prefix("/console/").map(|below| below.matches('/').count()) {
            None => "console/".into(),
            Some(0) => "./".into(),
            Some(depth) => "../".repeat(depth),
        };
        Self { root, server: desk.calls.settings.name.clone() }
    }

    pub fn url(&self, page: &str) -> String {
        format!("{}{page}", self.root)
    }

    /// A page of one small box, without the navigation.
    pub fn alone(&self, title: &str, content: Markup) -> Markup {
        self.document(title, html! { body.alone { main { (self.brand()) .card { h1 { (title) } (content) } } } })
    }

    pub fn trouble(&self, problem: Problem) -> Response {
        let content = html! { p { (problem.message) } a.button href=(self.url("")) { "Open the console" } };
        (problem.status, self.alone(heading(problem.status), content)).into_response()
    }

    fn brand(&self) -> Markup {
        html! { .brand { img src=(self.url("icon.svg")) alt="" width="28" height="28"; "Hookgate" } }
    }

    fn document(&self, title: &str, body: Markup) -> Markup {
        html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta name="color-scheme" content="light dark";
                    title { (title) " · " (self.server) }
                    link rel="icon" href=(self.url("icon.svg"));
                    link rel="stylesheet" href=(self.url("console.css"));
                    script type="module" src=(self.url("console.js")) {}
                }
                (body)
            }
        }
    }
}

impl Visit {
    /// The script keeps each element with `data-live` current, by its id.
    pub fn page(&self, section: Section, title: &str, content: Result<Markup, Problem>) -> Response {
        let (status, content) = match content {
            Ok(content) => (StatusCode::OK, content),
            Err(Problem { status, message }) => {
                (status, html! { #trouble { header.head { h1 { (heading(status)) } } (notice(Tone::Bad, message)) } })
            }
        };
        let body = html! {
            body {
                a.skip href="#main" { "Skip to the content" }
                .side {
                    (self.frame.brand())
                    p.server { (self.frame.server) }
                    nav aria-label="Console" {
                        @for each in [Section::Approvals, Section::Calls, Section::Tools, Section::Catalog] {
                            (self.tab(each, each == section))
                        }
                    }
                    form.account method="post" action=(self.url("sign-out")) {
                        (self.csrf_field())
                        span.operator { (self.session.operator.name) }
                        button.quiet { "Sign out" }
                    }
                }
                main #main tabindex="-1" { (content) }
                .floating role="status" {
                    button #changes type="button" hidden { "Show changes" }
                    p #connection hidden {}
                }
            }
        };
        let count = if self.waiting > 0 { format!("({}) ", capped(self.waiting)) } else { String::new() };
        (status, self.frame.document(&format!("{count}{title}"), body)).into_response()
    }

    fn tab(&self, section: Section, is_current: bool) -> Markup {
        let counted = |count, meaning| (count > 0).then(|| (capped(count), meaning));
        let (icon, mark) = match section {
            Section::Approvals => {
                ("M12 3l7 3v6c0 4-3 7.5-7 9-4-1.5-7-5-7-9V6zM9 12l2 2 4-4", counted(self.waiting, "awaiting approval"))
            }
            Section::Calls => ("M3 12h4l3-7 4 14 3-7h4", counted(self.unknown, "with an unknown outcome")),
            Section::Tools => ("M4 4h6v6H4zM14 4h6v6h-6zM4 14h6v6H4zM14 14h6v6h-6z", None),
            Section::Catalog => (
                "M6 3h8l5 5v13H6zM14 3v5h5M10 13h5M10 17h5",
                self.calls().reloads().borrow().refused.as_ref().map(|_| ("!".into(), "reload refused")),
            ),
        };
        let page = section.to_string().to_lowercase();
        html! {
            a href=(self.url(&page)) aria-current=[is_current.then_some("page")] {
                svg viewBox="0 0 24 24" aria-hidden="true" { path d=(icon) {} }
                (section)
                span id={ "mark-" (page) } data-live {
                    @if let Some((mark, meaning)) = mark {
                        span.count title=(meaning) { (mark) span.unseen { " " (meaning) } }
                    }
                }
            }
        }
    }
}

fn heading(status: StatusCode) -> &'static str {
    match status {
        StatusCode::NOT_FOUND => "Not found",
        StatusCode::SERVICE_UNAVAILABLE => "Unavailable",
        _ => "Refused",
    }
}
