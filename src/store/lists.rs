//! Listing records, in a time that does not depend on how many there are.
//!
//! `column IN (x, x) … ORDER BY column, id` is an order that only the column's index has. Given `=`, PostgreSQL would
//! walk the primary key in the hope of an early match, past every newer record.

use std::sync::Arc;

use tracing::warn;

use super::{
    Result, Store,
    queries::record_of,
    sql::{Columns, Plan, Value},
};
use crate::domain::{Moment, Record, State};

/// An index for each mix of filters would slow every write. So a mix is searched this many records at a time.
const SEARCH_ROWS: usize = 4000;

/// Neither database reads a body to tell its length.
const SELECT_SUMMARY: &str = "SELECT id, state, tool, caller, replays, last_replay_at, CAST(octet_length(body) AS BIGINT), \
    CASE WHEN octet_length(body) <= 32768 THEN body END FROM hookgate_calls";

type SummaryRow = (String, String, String, String, i64, Option<i64>, i64, Option<String>);

/// Sorts after every id.
const END: &str = "g";

/// Which records to list. They come newest first.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub state: Option<State>,
    pub tool: Option<String>,
    /// As `Caller::id` gives it.
    pub caller: Option<String>,
    /// The last id of the page before.
    pub before: Option<String>,
}

pub struct Summary {
    pub id: String,
    pub state: State,
    pub tool: String,
    pub caller: String,
    pub replays: i64,
    /// Of the record as it is stored.
    pub bytes: usize,
    /// None if it is too large for a list, or damaged.
    pub record: Option<Arc<Record>>,
}

#[derive(Default)]
pub struct Page {
    pub calls: Vec<Summary>,
    /// The id that the next page starts from. A page that is not full has one if the search stopped there.
    pub next: Option<String>,
}

/// A part of one index, and what its records must meet.
struct Stretch<'a> {
    condition: String,
    order: String,
    values: Vec<&'a str>,
    /// The oldest id in it, unless it reaches the first record.
    floor: Option<String>,
}

impl Store {
    /// Searches until it has `limit` calls or there are no more.
    pub async fn list(&self, filter: &Filter, limit: usize) -> Result<Page> {
        let mut found = self.page(filter, limit).await?;
        while found.calls.len() < limit && found.next.is_some() {
            let further = Filter { before: found.next, ..filter.clone() };
            let Page { calls, next } = self.page(&further, limit - found.calls.len()).await?;
            found.calls.extend(calls);
            found.next = next;
        }
        Ok(found)
    }

    /// Also those that are too large for a list. One damaged record must not hide the others, so it is left out.
    pub async fn records_of(&self, filter: &Filter, calls: Vec<Summary>) -> Result<Vec<Arc<Record>>> {
        let mut records = Vec::new();
        for call in calls {
            let record = match call.record {
                Some(record) => Some(Ok(record)),
                None => self.row_with("id", &call.id).await?.map(record_of),
            };
            records.extend(record.and_then(|it| it.inspect_err(|error| warn!(%error, "a call is not listed")).ok()));
        }
        // One that was read again may have moved on.
        records.retain(|record| filter.state.is_none_or(|state| record.state == state));
        Ok(records)
    }

    /// Searches one stretch.
    pub async fn page(&self, filter: &Filter, limit: usize) -> Result<Page> {
        let Some(stretch) = self.stretch(filter).await? else { return Ok(Page::default()) };
        let (sql, values) = stretch.query(limit + 1);
        let page = self.summaries(sql, &values, limit).await?;
        Ok(Page { next: page.next.or(stretch.floor), ..page })
    }

    /// The calls that await approval, oldest first.
    pub async fn waiting(&self, after: &str, limit: usize) -> Result<Page> {
        let range = "state IN ($2, $2) AND id > $1 ORDER BY state, id";
        let sql = format!("{SELECT_SUMMARY} WHERE {range} LIMIT {}", limit + 1);
        self.summaries(sql, &[&after.replace('\0', ""), State::AwaitingApproval.as_str()], limit).await
    }

    pub async fn count_up_to(&self, state: State, limit: usize) -> Result<usize> {
        let first = format!("SELECT id FROM hookgate_calls WHERE state IN ($1, $1) ORDER BY state, id LIMIT {limit}");
        let counted: Vec<(i64,)> =
            self.rows(format!("SELECT count(*) FROM ({first}) AS counted"), &[state.as_str()]).await?;
        Ok(counted.first().map_or(0, |(count,)| *count as usize))
    }

    /// When a call was made, which its id begins with.
    pub fn time_of(id: &str) -> Option<Moment> {
        i64::from_str_radix(id.get(..12)?, 16).ok().map(Moment)
    }

    /// Of the filters' indexes, takes the one whose next rows reach furthest back. None if nothing can match.
    async fn stretch<'a>(&self, filter: &'a Filter) -> Result<Option<Stretch<'a>>> {
        let Filter { state, tool, caller, before } = filter;
        let given = [("state", state.map(State::as_str)), ("tool", tool.as_deref()), ("caller", caller.as_deref())];
        let given: Vec<_> = given.into_iter().filter_map(|(column, value)| Some((column, value?))).collect();
        let before = before.as_deref().unwrap_or(END);
        let values: Vec<_> = [before].into_iter().chain(given.iter().map(|(_, value)| *value)).collect();
        // PostgreSQL takes a NUL for an error.
        if values.iter().any(|value| value.contains('\0')) {
            return Ok(None);
        }
        let mut floors = Vec::new();
        for (column, value) in given.iter().filter(|_| given.len() > 1) {
            let range = format!("id < $1 AND {column} IN ($2, $2) ORDER BY {column} DESC, id DESC");
            let sql = format!("SELECT id FROM hookgate_calls WHERE {range} LIMIT 1 OFFSET {SEARCH_ROWS}");
            floors.push(self.rows::<(String,)>(sql, &[before, value]).await?.pop().map(|(id,)| id));
        }
        let (leader, floor) = floors.into_iter().enumerate().min_by(|a, b| a.1.cmp(&b.1)).unwrap_or_default();
        let mut condition = "id < $1".to_owned();
        for (index, (column, _)) in given.iter().enumerate() {
            let value = format!("${}", index + 2);
            condition += &match index == leader {
                true => format!(" AND {column} IN ({value}, {value})"),
                // Opaque, so that the planner neither takes this column's index nor expects too few rows to stop early.
                false => format!(" AND CASE WHEN {column} = {value} THEN true ELSE false END"),
            };
        }
        let order = given.get(leader).map(|(column, _)| format!("{column} DESC, ")).unwrap_or_default() + "id DESC";
        Ok(Some(Stretch { condition, order, values, floor }))
    }

    async fn rows<T: Columns>(&self, sql: String, values: &[&str]) -> Result<Vec<T>> {
        let values: Vec<_> = values.iter().copied().map(Value::from).collect();
        self.database().await?.rows(&sql, &values, Plan::Fresh).await
    }

    /// `sql` asks for one row past `limit`, to learn whether there are more.
    async fn summaries(&self, sql: String, values: &[&str], limit: usize) -> Result<Page> {
        let rows: Vec<SummaryRow> = self.rows(sql, values).await?;
        let next = rows.iter().take(limit).next_back().filter(|_| rows.len() > limit).map(|(id, ..)| id.clone());
        let mut calls = Vec::new();
        for (id, state, tool, caller, replays, last_replay_at, bytes, body) in rows.into_iter().take(limit) {
            let Ok(state) = state.parse() else {
                warn!(id, "a call is not listed, as its state is damaged");
                continue;
            };
            let record = body.and_then(|body| record_of((id.clone(), body, replays, last_replay_at)).ok());
            calls.push(Summary { id, state, tool, caller, replays, bytes: bytes as usize, record });
        }
        Ok(Page { calls, next })
    }
}

impl Page {
    /// Leaves the calls past `max_bytes` to the next page, but never the first.
    pub fn cut_at(mut self, max_bytes: usize) -> Self {
        let mut bytes = 0;
        let fitting = self.calls.iter().take_while(|call| {
            bytes += call.bytes;
            bytes <= max_bytes
        });
        let kept = fitting.count().max(1);
        if kept < self.calls.len() {
            self.calls.truncate(kept);
            self.next = self.calls.last().map(|last| last.id.clone());
        }
        self
    }
}

impl Stretch<'_> {
    fn query(&self, limit: usize) -> (String, Vec<&str>) {
        let values = [&self.values[..], &[self.floor.as_deref().unwrap_or_default()]].concat();
        let (condition, order, last) = (&self.condition, &self.order, values.len());
        (format!("{SELECT_SUMMARY} WHERE {condition} AND id >= ${last} ORDER BY {order} LIMIT {limit}"), values)
    }
}
