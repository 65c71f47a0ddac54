//! Reading records.

use std::sync::Arc;

use super::{
    Result, Store, StoreError, first_id_at,
    sql::{Value, values},
};
use crate::domain::{Moment, Record, State};

pub type Row = (String, String, i64, Option<i64>);

impl Store {
    pub async fn get(&self, id: &str) -> Result<Option<Arc<Record>>> {
        // Ids come from outside, and PostgreSQL takes a NUL in one for an error.
        if !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Ok(None);
        }
        self.record_with("id", id).await
    }

    /// Like `get`, but only after any commit that is in doubt has either landed or failed.
    pub async fn get_after_doubt(&self, id: &str) -> Result<Option<Arc<Record>>> {
        self.database().await?.turn().await?.commit(|_| Box::pin(async { Ok(()) })).await?;
        self.get(id).await
    }

    pub async fn holder_of(&self, key: &str) -> Result<Option<Arc<Record>>> {
        self.record_with("held_key", key).await
    }

    /// Quick for the states that few records are in.
    pub async fn count(&self, state: State) -> Result<i64> {
        self.number("SELECT count(*) FROM hookgate_calls WHERE state = $1", &values![state.as_str()]).await
    }

    pub async fn count_awaiting_approval(&self, caller: &str) -> Result<i64> {
        // The concatenation keeps the planner on the index of states, as one caller may own nearly every record.
        let sql = "SELECT count(*) FROM hookgate_calls WHERE state = 'awaiting_approval' AND caller || '' = $1";
        self.number(sql, &values![caller]).await
    }

    /// Whether the caller of `earlier` has begun another write, one that ran or still may, since `earlier` ended.
    pub async fn has_written_since(&self, earlier: &Record) -> Result<bool> {
        let sql = "SELECT id FROM hookgate_calls WHERE caller = $1 AND id >= $2 AND id <> $3 AND is_write = 1 \
                   AND state NOT IN ('denied', 'not_sent', 'expired', 'cancelled') LIMIT 1";
        let since = first_id_at(earlier.ended_at.unwrap_or(earlier.created_at));
        self.finds_id(sql, &values![earlier.caller.id(), since, &earlier.id]).await
    }

    /// Whether a call that was claimed with this proof has succeeded since then.
    pub async fn is_proven(&self, proof: &str, since: Moment) -> Result<bool> {
        let sql = "SELECT call_id FROM hookgate_proofs WHERE digest = $1 AND EXISTS \
                   (SELECT 1 FROM hookgate_calls WHERE id = call_id AND state = 'succeeded' AND ended_at >= $2) \
                   ORDER BY call_id DESC LIMIT 1";
        self.finds_id(sql, &values![proof, since]).await
    }

    async fn number(&self, sql: &str, values: &[Value<'_>]) -> Result<i64> {
        Ok(self.database().await?.row(sql, values).await?.map_or(0, |(number,)| number))
    }

    async fn finds_id(&self, sql: &str, values: &[Value<'_>]) -> Result<bool> {
        Ok(self.database().await?.row::<(String,)>(sql, values).await?.is_some())
    }

    async fn record_with(&self, column: &'static str, value: &str) -> Result<Option<Arc<Record>>> {
        self.row_with(column, value).await?.map(record_of).transpose()
    }

    pub(super) async fn row_with(&self, column: &'static str, value: &str) -> Result<Option<Row>> {
        let sql = format!("SELECT id, body, replays, last_replay_at FROM hookgate_calls WHERE {column} = $1");
        self.database().await?.row(&sql, &values![value]).await
    }
}

pub fn record_of((id, body, replays, last_replay_at): Row) -> Result<Arc<Record>> {
    let damaged = |error| StoreError::Unusable(format!("the record of call {id} is damaged: {error}"));
    let record = serde_json::from_str(&body).map_err(damaged)?;
    Ok(Arc::new(Record { replays, last_replay_at: last_replay_at.map(Moment), ..record }))
}
