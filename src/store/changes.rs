//! The statements that change records. They run inside a write transaction, of which there is one at a time.

use std::{
    collections::{HashMap, HashSet},
    iter::zip,
    ops::Deref,
    sync::Arc,
};

use super::{
    Result,
    database::Writing,
    sql::{Template, Value, values},
};
use crate::domain::{Moment, Record};

const INSERT: Template =
    Template::Insert { columns: "id, version, state, held_key, owner, due_at, tool, caller, is_write, body" };

/// A save can let go of a key, but never takes one.
const UPDATE: Template = Template::Update {
    set: "version = $2, state = $3, held_key = CASE WHEN $4 = 1 THEN held_key END, owner = $5, due_at = $6, \
          ended_at = $7, window_ends_at = $8, body = $9",
    condition: "id = $1 AND version = $2 - 1",
};

/// A record with its JSON, which is written before the transaction so that nobody waits for that.
pub struct Row {
    record: Arc<Record>,
    body: String,
}

impl Row {
    pub fn of(record: &Arc<Record>) -> Result<Self> {
        Ok(Self { record: record.clone(), body: serde_json::to_string(record)? })
    }

    fn to_insert(&self) -> [Value<'_>; 10] {
        values![
            &self.id,
            self.version,
            self.state.as_str(),
            self.held_key().map(|key| &key.digest),
            self.owner.as_ref(),
            self.due_at(),
            &self.tool,
            self.caller.id(),
            self.write && !self.test,
            &self.body,
        ]
    }

    fn to_update(&self) -> [Value<'_>; 9] {
        values![
            &self.id,
            self.version,
            self.state.as_str(),
            self.held_key().is_some(),
            self.owner.as_ref(),
            self.due_at(),
            self.ended_at,
            self.window_ends_at(),
            &self.body,
        ]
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

/// Plain claims and saves, which are nearly all, are made together.
pub async fn apply(writing: &mut Writing<'_>, changes: &[Change]) -> Result<Vec<Applied>> {
    let mut applied = vec![Applied::Lost; changes.len()];
    let (mut claims, mut saves, mut saved_ids) = (Vec::new(), Vec::new(), HashSet::new());
    let mut replays: HashMap<&str, (i64, Moment)> = HashMap::new();
    for (index, change) in changes.iter().enumerate() {
        match change {
            Change::Claim { record, holder: None, .. } => claims.push((index, record)),
            Change::Claim { record, holder: Some((id, version)), .. } => {
                applied[index] = take_over(writing, record, id, *version).await?;
            }
            Change::Start(record) if !record.locks.is_empty() => {
                applied[index] = start_with_locks(writing, record).await?;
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
    let saved = writing.for_each(&UPDATE, &Vec::from_iter(saves.iter().map(|(_, record)| record.to_update()))).await?;
    for ((index, record), is_saved) in zip(saves, saved) {
        if is_saved {
            applied[index] = Applied::Done;
            // Before the claims, so that a key which goes back to an earlier call is never free in between.
            release(writing, record).await?;
        }
    }
    let taken = writing.for_each(&INSERT, &Vec::from_iter(claims.iter().map(|(_, record)| record.to_insert()))).await?;
    for ((index, _), is_taken) in zip(claims, taken) {
        if is_taken {
            applied[index] = Applied::Done;
        }
    }
    for (change, applied) in zip(changes, &applied) {
        if let (Change::Claim { record, proofs, .. }, Applied::Done) = (change, applied) {
            insert_pairs(writing, "INSERT INTO hookgate_proofs (digest, call_id) VALUES ($1, $2)", proofs, record)
                .await?;
        }
    }
    for (id, (count, at)) in replays {
        let sql = "UPDATE hookgate_calls SET replays = replays + $1, last_replay_at = $2 WHERE id = $3";
        writing.execute(sql, &values![count, at, id]).await?;
    }
    Ok(applied)
}

async fn take_over(writing: &mut Writing<'_>, record: &Row, holder: &str, version: i64) -> Result<Applied> {
    let sql = "UPDATE hookgate_calls SET held_key = NULL WHERE id = $1 AND version = $2 AND held_key IS NOT NULL";
    let is_taken = writing.execute(sql, &values![holder, version]).await? == 1
        && writing.for_each(&INSERT, &[record.to_insert()]).await? == [true];
    Ok(if is_taken { Applied::Done } else { Applied::Lost })
}

async fn start_with_locks(writing: &mut Writing<'_>, record: &Row) -> Result<Applied> {
    for name in &record.locks {
        let sql = "SELECT call_id FROM hookgate_locks WHERE name = $1";
        if !writing.rows::<(String,)>(sql, &values![name]).await?.is_empty() {
            return Ok(Applied::Locked);
        }
    }
    if writing.for_each(&UPDATE, &[record.to_update()]).await? != [true] {
        return Ok(Applied::Lost);
    }
    insert_pairs(writing, "INSERT INTO hookgate_locks (name, call_id) VALUES ($1, $2)", &record.locks, record).await?;
    Ok(Applied::Done)
}

/// Lets go of what a saved record no longer holds.
async fn release(writing: &mut Writing<'_>, record: &Record) -> Result<()> {
    if !record.locks.is_empty() && !record.state.holds_locks() {
        writing.execute("DELETE FROM hookgate_locks WHERE call_id = $1", &values![&record.id]).await?;
    }
    if let Some(key) = record.key.as_ref().filter(|_| record.state.frees_key())
        && let Some(earlier) = &key.taken_from
    {
        let sql = "UPDATE hookgate_calls SET held_key = $1 \
                   WHERE id = $2 AND NOT EXISTS (SELECT 1 FROM hookgate_calls WHERE held_key = $1)";
        writing.execute(sql, &values![&key.digest, earlier]).await?;
    }
    Ok(())
}

async fn insert_pairs(writing: &mut Writing<'_>, sql: &str, names: &[String], of: &Record) -> Result<()> {
    for name in names {
        writing.execute(sql, &values![name, &of.id]).await?;
    }
    Ok(())
}
