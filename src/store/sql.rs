//! What goes into a statement and what comes out, on either database. Placeholders are `$1`, `$2` and so on.

use std::borrow::Cow;

use sqlx::{FromRow, postgres::PgRow};

use crate::domain::Moment;

/// PostgreSQL wants to know the type of a null too.
#[derive(Clone)]
pub enum Value<'a> {
    Text(Option<Cow<'a, str>>),
    Integer(Option<i64>),
}

macro_rules! values {
    ($($value:expr),* $(,)?) => { [$($crate::store::sql::Value::from($value)),*] };
}
pub(super) use values;

/// A tuple that a row can be read into.
pub trait Columns:
    for<'r> FromRow<'r, PgRow> + for<'r> TryFrom<&'r rusqlite::Row<'r>, Error = rusqlite::Error> + Send + Unpin + 'static
{
}

impl<T> Columns for T where
    T: for<'r> FromRow<'r, PgRow>
        + for<'r> TryFrom<&'r rusqlite::Row<'r>, Error = rusqlite::Error>
        + Send
        + Unpin
        + 'static
{
}

/// A change to `hookgate_calls` that is made for many calls at once. Each call's first value is its id.
pub enum Template {
    /// Passes over a call whose id or key is taken.
    Insert {
        columns: &'static str,
    },
    Update {
        set: &'static str,
        condition: &'static str,
    },
}

/// Whether PostgreSQL may keep a statement, and in time settle on one plan for it whatever the values.
#[derive(Clone, Copy, PartialEq)]
pub enum Plan {
    Kept,
    Fresh,
}

/// `($1, $2), ($3, $4)`
pub fn placeholders(rows: usize, columns: usize) -> String {
    let row = |row| (1..=columns).map(|column| format!("${}", row * columns + column)).collect::<Vec<_>>().join(", ");
    format!("({})", (0..rows).map(row).collect::<Vec<_>>().join("), ("))
}

/// For a statement that runs on another thread.
pub fn owned(values: &[Value]) -> Vec<Value<'static>> {
    let own = |value: &Value| match value {
        Value::Text(text) => Value::Text(text.as_deref().map(|text| text.to_owned().into())),
        Value::Integer(number) => Value::Integer(*number),
    };
    values.iter().map(own).collect()
}

impl<'a, T: AsRef<str> + ?Sized> From<&'a T> for Value<'a> {
    fn from(text: &'a T) -> Self {
        Self::Text(Some(text.as_ref().into()))
    }
}

impl<'a> From<Option<&'a String>> for Value<'a> {
    fn from(text: Option<&'a String>) -> Self {
        Self::Text(text.map(Into::into))
    }
}

impl From<String> for Value<'_> {
    fn from(text: String) -> Self {
        Self::Text(Some(text.into()))
    }
}

impl From<i64> for Value<'_> {
    fn from(number: i64) -> Self {
        Self::Integer(Some(number))
    }
}

impl From<bool> for Value<'_> {
    fn from(flag: bool) -> Self {
        Self::Integer(Some(flag.into()))
    }
}

impl From<Moment> for Value<'_> {
    fn from(moment: Moment) -> Self {
        Self::Integer(Some(moment.0))
    }
}

impl From<Option<Moment>> for Value<'_> {
    fn from(moment: Option<Moment>) -> Self {
        Self::Integer(moment.map(|moment| moment.0))
    }
}
