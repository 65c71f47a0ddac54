//! Reading records.

use std::sync::Arc;

use sqlx::AssertSqlSafe;
use tracing::warn;

use super::{Result, Store, StoreError, database::in_time, first_id_at};
use crate::domain::{Moment, Record, State};

const SELECT: &str = "SELECT id, body, replays, last_replay_at FROM hookgate_calls";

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

impl Store {
    pub async fn get(&self, id: &str) -> Result<Option<Arc<Record>>> {
        // Ids come from outside, and PostgreSQL takes a NUL in one for an error.
        if !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Ok(None);
        }
        self.records(format!("{SELECT} WHERE id = $1"), &[id]).await?.pop().transpose()
    }

    /// Like `get`, but only after any commit that is in doubt has either landed or failed.
    pub async fn get_after_doubt(&self, id: &str) -> Result<Option<Arc<Record>>> {
        self.database().await?.write().await?.commit().await?;
        self.get(id).await
    }

    pub async fn holder_of(&self, key: &str) -> Result<Option<Arc<Record>>> {
        self.records(format!("{SELECT} WHERE held_key = $1"), &[key]).await?.pop().transpose()
    }

    pub async fn list(&self, filter: &Filter, limit: usize) -> Result<Vec<Arc<Record>>> {
        let given = [
            ("state =", filter.state.map(State::as_str)),
            ("tool =", filter.tool.as_deref()),
            ("caller =", filter.caller.as_deref()),
            ("id <", filter.before.as_deref()),
        ];
        let (mut sql, mut values) = (format!("{SELECT} WHERE 1 = 1"), Vec::new());
        for (test, value) in given.into_iter().filter_map(|(test, value)| Some((test, value?))) {
            if value.contains('\0') {
                return Ok(Vec::new());
            }
            values.push(value);
            sql += &format!(" AND {test} ${}", values.len());
        }
        let found = self.records(format!("{sql} ORDER BY id DESC LIMIT {limit}"), &values).await?;
        // One damaged record must not hide the others.
        let sound = |record: Result<_>| record.inspect_err(|error| warn!(%error, "a call is not listed")).ok();
        Ok(found.into_iter().filter_map(sound).collect())
    }

    /// Quick for the states that few records are in.
    pub async fn count(&self, state: State) -> Result<i64> {
        let query = sqlx::query_scalar("SELECT count(*) FROM hookgate_calls WHERE state = $1").bind(state.as_str());
        in_time(query.fetch_one(&self.database().await?.readers)).await
    }

    pub async fn count_awaiting_approval(&self, caller: &str) -> Result<i64> {
        // The concatenation keeps the planner on the index of states, as one caller may own nearly every record.
        let sql = "SELECT count(*) FROM hookgate_calls WHERE state = 'awaiting_approval' AND caller || '' = $1";
        in_time(sqlx::query_scalar(sql).bind(caller).fetch_one(&self.database().await?.readers)).await
    }

    /// Whether the caller of `earlier` has begun another write, one that ran or still may, since `earlier` ended.
    pub async fn has_written_since(&self, earlier: &Record) -> Result<bool> {
        let sql = "SELECT id FROM hookgate_calls WHERE caller = $1 AND id >= $2 AND id <> $3 AND is_write = 1 \
                   AND state NOT IN ('denied', 'not_sent', 'expired', 'cancelled') LIMIT 1";
        let since = first_id_at(earlier.ended_at.unwrap_or(earlier.created_at));
        let query = sqlx::query(sql).bind(earlier.caller.id()).bind(since).bind(&earlier.id);
        Ok(in_time(query.fetch_optional(&self.database().await?.readers)).await?.is_some())
    }

    /// Whether a call that was claimed with this proof has succeeded since then.
    pub async fn is_proven(&self, proof: &str, since: Moment) -> Result<bool> {
        let sql = "SELECT call_id FROM hookgate_proofs WHERE digest = $1 AND EXISTS \
                   (SELECT 1 FROM hookgate_calls WHERE id = call_id AND state = 'succeeded' AND ended_at >= $2) \
                   ORDER BY call_id DESC LIMIT 1";
        let query = sqlx::query(sql).bind(proof).bind(since.0);
        Ok(in_time(query.fetch_optional(&self.database().await?.readers)).await?.is_some())
    }

    /// `sql` is made of this file's constants; all that comes from outside is in `values`.
    async fn records(&self, sql: String, values: &[&str]) -> Result<Vec<Result<Arc<Record>>>> {
        let query = values.iter().fold(sqlx::query_as(AssertSqlSafe(sql)), |query, value| query.bind(*value));
        let rows = in_time(query.fetch_all(&self.database().await?.readers)).await?;
        let record = |(id, body, replays, last_replay_at): (String, String, i64, Option<i64>)| {
            let damaged = |error| StoreError::Unusable(format!("the record of call {id} is damaged: {error}"));
            let record = serde_json::from_str(&body).map_err(damaged)?;
            Ok(Arc::new(Record { replays, last_replay_at: last_replay_at.map(Moment), ..record }))
        };
        Ok(rows.into_iter().map(record).collect())
    }
}
