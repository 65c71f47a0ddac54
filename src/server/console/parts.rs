//! Small pieces that several pages use.

use std::time::Duration;

use maud::{Markup, Render, html};

use super::{value::text, visit::MAX_COUNT};
use crate::domain::{Caller, Identity, Moment, State};

#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Tone {
    Good,
    Bad,
    Wary,
    Busy,
    Plain,
}

pub fn notice(tone: Tone, content: impl Render) -> Markup {
    html! { p class={ "notice " (tone) } role=[matches!(tone, Tone::Bad).then_some("alert")] { (content) } }
}

pub fn tag(tone: Tone, content: impl Render) -> Markup {
    html! { span class={ "tag " (tone) } { (content) } }
}

pub fn empty(title: &str, advice: impl Render) -> Markup {
    html! { .empty { h2 { (title) } p { (advice) } } }
}

pub fn no_records() -> Markup {
    empty("This catalog keeps no records", "Its tools are all plain reads. The Tools page has their figures.")
}

pub fn tone_of(state: State) -> Tone {
    match state {
        State::Succeeded => Tone::Good,
        State::Failed | State::Denied => Tone::Bad,
        State::AwaitingApproval | State::Unknown | State::Unconfirmed => Tone::Wary,
        State::Queued | State::Running => Tone::Busy,
        State::NotSent | State::Expired | State::Cancelled => Tone::Plain,
    }
}

pub fn badge(state: State) -> Markup {
    html! { span class={ "tag state " (tone_of(state)) } { (in_words(state.as_str())) } }
}

/// `not_sent` as "Not sent".
pub fn in_words(name: &str) -> String {
    let mut letters = name.chars().map(|letter| if letter == '_' { ' ' } else { letter });
    letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters).collect()
}

pub fn who(caller: &Caller) -> Markup {
    html! {
        @if let Identity::Token { subject, claims, .. } = &caller.identity {
            @if let Some(email) = claims.get("email").and_then(|email| email.as_str()).filter(|it| it != subject) {
                strong { (text(email)) } " (" (text(subject)) ")"
            } @else {
                strong { (text(subject)) }
            }
            " of " (caller.label())
        } @else {
            strong { (caller.label()) }
        }
        @if let Some(endpoint) = &caller.endpoint { " at " code { "/mcp/" (endpoint) } }
    }
}

/// Text that changes by the clock alone goes in a `time` element, which the script updates in place.
fn relative(at: Moment, words: String) -> Markup {
    html! { time datetime=(at) title=(at) { (words) } }
}

pub fn ago(at: Moment, now: Moment) -> Markup {
    relative(at, format!("{} ago", roughly(now.since(at))))
}

pub fn time_left(deadline: Moment, now: Moment) -> Markup {
    relative(deadline, format!("{} left", roughly(deadline.since(now))))
}

/// The script turns it into the reader's time zone.
pub fn clock(at: Moment) -> Markup {
    html! { time.clock datetime=(at) title=(at) { (at) } }
}

pub fn roughly(span: Duration) -> String {
    match span.as_secs() {
        seconds @ ..60 => format!("{seconds} s"),
        seconds @ ..7200 => format!("{} min", seconds / 60),
        seconds @ ..172_800 => format!("{} h", seconds / 3600),
        seconds => format!("{} days", seconds / 86_400),
    }
}

pub fn took(span: Duration) -> String {
    match span.as_secs_f64() {
        seconds @ ..0.00995 => format!("{:.1} ms", seconds * 1e3),
        seconds @ ..0.9995 => format!("{:.0} ms", seconds * 1e3),
        seconds @ ..60.0 => format!("{seconds:.1} s"),
        _ => roughly(span),
    }
}

pub fn capped(count: usize) -> String {
    if count < MAX_COUNT { count.to_string() } else { format!("{}+", MAX_COUNT - 1) }
}

/// Leaves out the parameters that have no value.
pub fn with_query<'a>(page: &str, parameters: impl IntoIterator<Item = (&'a str, Option<&'a str>)>) -> String {
    let given = parameters.into_iter().filter_map(|(name, value)| Some((name, value?)));
    match url::form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish() {
        query if query.is_empty() => page.into(),
        query => format!("{page}?{query}"),
    }
}
