//! The statements that change records. They run inside a write transaction, of which there is one at a time.

use std::{
    collections::{HashMap, HashSet},
    ops::Deref,
    sync::Arc,
};

use sqlx::{AnyConnection, AssertSqlSafe, Database, Sqlite};

use super::Result;
use crate::domain::{Moment, Record};

/// Each size of statement is prepared once, and a connection keeps a hundred of them.
const ROWS_PER_STATEMENT: usize = 32;

/// A record with its JSON, which is written before the transaction so that nobody waits for that.
pub struct Row {
    record: Arc<Record>,
    body: String,
}

impl Row {
    pub fn of(record: &Arc<Record>) -> Result<Self> {
        Ok(Self { record: record.clone(), body: serde_json::to_string(record)? })
    }
}

impl Deref for Row {
    type Target = Record;

    fn deref(&self) -> &Record {
        &self.record
    }
}

pub enum Change {
    /// `holder` is the id and version of the record that gives up the key.
    Claim {
        record: Row,
        proofs: Vec<String>,
        holder: Option<(String, i64)>,
    },
    Start(Row),
    Save(Row),
    Replay {
        id: String,
        at: Moment,
    },
}

impl Change {
    pub fn bytes(&self) -> usize {
        match self {
            Self::Claim { record, .. } | Self::Start(record) | Self::Save(record) => record.body.len(),
            Self::Replay { .. } => 0,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Applied {
    Done,
    /// Another change came first.
    Lost,
    /// Another call holds one of the record's locks.
    Locked,
}

/// Plain claims and saves, which are nearly all, go many to a statement.
pub async fn apply(connection: &mut AnyConnection, changes: &[&Change]) -> Result<Vec<Applied>> {
    let mut applied = vec![Applied::Lost; changes.len()];
    let (mut claims, mut saves, mut saved_ids) = (Vec::new(), Vec::new(), HashSet::new());
    let mut replays: HashMap<&str, (i64, Moment)> = HashMap::new();
    for (index, change) in changes.iter().enumerate() {
        match change {
            Change::Claim { record, holder: None, .. } => claims.push((index, record)),
            Change::Claim { record, holder: Some((id, version)), .. } => {
                applied[index] = take_over(connection, record, id, *version).await?;
            }
            Change::Start(record) if !record.locks.is_empty() => {
                applied[index] = start_with_locks(connection, record).await?;
            }
            // Of two saves of one record, the second is told that it lost, and looks again.
            Change::Start(record) | Change::Save(record) => {
                saves.extend(saved_ids.insert(&record.id).then_some((index, record)));
            }
            Change::Replay { id, at } => {
                let count = replays.get(id.as_str()).map_or(0, |(count, _)| *count);
                replays.insert(id, (count + 1, *at));
            }
        }
    }
    for rows in saves.chunks(ROWS_PER_STATEMENT) {
        mark_done(&mut applied, rows, &update(connection, rows).await?);
    }
    // Before the claims, so that a key which goes back to an earlier call is never free in between.
    for (_, record) in saves.iter().filter(|(index, _)| applied[*index] == Applied::Done) {
        release(connection, record).await?;
    }
    for rows in claims.chunks(ROWS_PER_STATEMENT) {
        mark_done(&mut applied, rows, &insert(connection, rows).await?);
    }
    for (change, applied) in changes.iter().zip(&applied) {
        if let (Change::Claim { record, proofs, .. }, Applied::Done) = (change, applied) {
            insert_pairs(connection, "INSERT INTO hookgate_proofs (digest, call_id) VALUES ($1, $2)", proofs, record)
                .await?;
        }
    }
    for (id, (count, at)) in replays {
        let sql = "UPDATE hookgate_calls SET replays = replays + $1, last_replay_at = $2 WHERE id = $3";
        sqlx::query(sql).bind(count).bind(at.0).bind(id).execute(&mut *connection).await?;
    }
    Ok(applied)
}

fn mark_done(applied: &mut [Applied], rows: &[(usize, &Row)], done: &[String]) {
    for (index, record) in rows {
        if done.len() == rows.len() || done.contains(&record.id) {
            applied[*index] = Applied::Done;
        }
    }
}

/// The ids that got their key.
async fn insert(connection: &mut AnyConnection, rows: &[(usize, &Row)]) -> Result<Vec<String>> {
    let sql = format!(
        "INSERT INTO hookgate_calls (id, version, state, held_key, owner, due_at, tool, caller, is_write, body) \
         VALUES {} ON CONFLICT DO NOTHING",
        placeholders(connection, rows.len(), 10)
    );
    let mut query = sqlx::query(AssertSqlSafe(sql));
    for (_, record) in rows {
        query = (query.bind(&record.id).bind(record.version).bind(record.state.as_str()))
            .bind(record.held_key().map(|key| &key.digest))
            .bind(&record.owner)
            .bind(millis(record.due_at()))
            .bind(&record.tool)
            .bind(record.caller.id())
            .bind(i64::from(record.write && !record.test))
            .bind(&record.body);
    }
    // Each returned row wakes a thread, so they are asked for only when the count leaves it open.
    let ids = rows.iter().map(|(_, record)| &record.id);
    match query.execute(&mut *connection).await?.rows_affected() {
        0 => Ok(Vec::new()),
        count if count == rows.len() as u64 => Ok(ids.cloned().collect()),
        _ => {
            let sql = format!("SELECT id FROM hookgate_calls WHERE id IN {}", placeholders(connection, 1, rows.len()));
            Ok(ids
                .fold(sqlx::query_scalar(AssertSqlSafe(sql)), |query, id| query.bind(id))
                .fetch_all(connection)
                .await?)
        }
    }
}

/// The ids that were still at the version before. A save can let go of a key, but never takes one.
async fn update(connection: &mut AnyConnection, rows: &[(usize, &Row)]) -> Result<Vec<String>> {
    let sql = format!(
        "UPDATE hookgate_calls SET version = column2, state = column3, \
         held_key = CASE WHEN column4 = 1 THEN held_key END, owner = column5, due_at = column6, ended_at = column7, \
         window_ends_at = column8, body = column9 FROM (VALUES {}) AS saved \
         WHERE id = column1 AND version = column2 - 1 RETURNING id",
        placeholders(connection, rows.len(), 9)
    );
    let mut query = sqlx::query_scalar(AssertSqlSafe(sql));
    for (_, record) in rows {
        query = (query.bind(&record.id).bind(record.version).bind(record.state.as_str()))
            .bind(i64::from(record.held_key().is_some()))
            .bind(&record.owner)
            .bind(millis(record.due_at()))
            .bind(millis(record.ended_at))
            .bind(millis(record.window_ends_at()))
            .bind(&record.body);
    }
    Ok(query.fetch_all(connection).await?)
}

async fn take_over(connection: &mut AnyConnection, record: &Row, holder: &str, version: i64) -> Result<Applied> {
    let sql = "UPDATE hookgate_calls SET held_key = NULL WHERE id = $1 AND version = $2 AND held_key IS NOT NULL";
    let relieved = sqlx::query(sql).bind(holder).bind(version).execute(&mut *connection).await?.rows_affected() == 1;
    Ok(if relieved && !insert(connection, &[(0, record)]).await?.is_empty() { Applied::Done } else { Applied::Lost })
}

async fn start_with_locks(connection: &mut AnyConnection, record: &Row) -> Result<Applied> {
    for name in &record.locks {
        let query = sqlx::query("SELECT call_id FROM hookgate_locks WHERE name = $1").bind(name);
        if query.fetch_optional(&mut *connection).await?.is_some() {
            return Ok(Applied::Locked);
        }
    }
    if update(connection, &[(0, record)]).await?.is_empty() {
        return Ok(Applied::Lost);
    }
    insert_pairs(connection, "INSERT INTO hookgate_locks (name, call_id) VALUES ($1, $2)", &record.locks, record)
        .await?;
    Ok(Applied::Done)
}

/// Lets go of what a saved record no longer holds.
async fn release(connection: &mut AnyConnection, record: &Record) -> Result<()> {
    if !record.locks.is_empty() && !record.state.holds_locks() {
        sqlx::query("DELETE FROM hookgate_locks WHERE call_id = $1").bind(&record.id).execute(&mut *connection).await?;
    }
    if let Some(key) = record.key.as_ref().filter(|_| record.state.frees_key())
        && let Some(earlier) = &key.taken_from
    {
        let sql = "UPDATE hookgate_calls SET held_key = $1 \
                   WHERE id = $2 AND NOT EXISTS (SELECT 1 FROM hookgate_calls WHERE held_key = $1)";
        sqlx::query(sql).bind(&key.digest).bind(earlier).execute(connection).await?;
    }
    Ok(())
}

async fn insert_pairs(connection: &mut AnyConnection, sql: &'static str, names: &[String], of: &Record) -> Result<()> {
    for name in names {
        sqlx::query(sql).bind(name).bind(&of.id).execute(&mut *connection).await?;
    }
    Ok(())
}

fn millis(moment: Option<Moment>) -> Option<i64> {
    moment.map(|moment| moment.0)
}

/// `($1, $2), ($3, $4)`. SQLite gets `?`, as it searches the whole list for each numbered one.
pub fn placeholders(connection: &AnyConnection, rows: usize, columns: usize) -> String {
    use std::fmt::Write;
    let is_sqlite = connection.backend_name() == Sqlite::NAME;
    let mut sql = String::with_capacity(rows * columns * 6);
    for index in 0..rows * columns {
        sql += if index == 0 {
            "("
        } else if index % columns == 0 {
            "), ("
        } else {
            ", "
        };
        let _ = if is_sqlite { write!(sql, "?") } else { write!(sql, "${}", index + 1) };
    }
    sql + ")"
}
