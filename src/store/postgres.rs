//! PostgreSQL. Each statement is a trip over the network, so the changes to many calls share one.

use std::time::Duration;

use sqlx::{
    Arguments, AssertSqlSafe, ConnectOptions, Connection, PgConnection, PgPool, PgTransaction,
    postgres::{PgArguments, PgConnectOptions, PgPoolOptions},
};

use super::{
    Result,
    error::in_time,
    sql::{Columns, Plan, Template, Value, placeholders},
};

const CONNECT_WITHIN: Duration = Duration::from_secs(3);

/// A session that waits for a lock does not notice that its client has given up, so such sessions would pile up.
const SETUP: &str = "SET lock_timeout = '11s'";

/// Writers take turns, as they do on SQLite, so both databases behave alike and no two batches deadlock. The
/// time-out keeps a frozen replica from holding the turn.
const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL synchronous_commit = on; \
    SET LOCAL idle_in_transaction_session_timeout = '5s'; SELECT pg_advisory_xact_lock(7525359265249850469)";

/// Each size of statement is prepared once, and a connection keeps a hundred of them.
const CALLS_PER_STATEMENT: usize = 32;

/// Tries one connection outside the pools, which retry in silence and then report only that they timed out.
pub async fn probe(url: &str) -> Result<PgConnectOptions> {
    let options = url.parse::<PgConnectOptions>()?.disable_statement_logging();
    let connecting = tokio::time::timeout(CONNECT_WITHIN, options.connect());
    in_time(connecting.await.unwrap_or(Err(sqlx::Error::PoolTimedOut))?.close()).await?;
    Ok(options)
}

pub fn pool(options: &PgConnectOptions, size: u32) -> PgPool {
    (PgPoolOptions::new().max_connections(size).acquire_timeout(CONNECT_WITHIN))
        .after_connect(|connection, _| Box::pin(async { sqlx::raw_sql(SETUP).execute(connection).await.map(drop) }))
        .after_release(|connection, _| Box::pin(still_answers(connection)))
        .connect_lazy_with(options.clone())
}

/// The pool's own check of a returned connection has no time limit, so one that went silent would keep its place.
async fn still_answers(connection: &mut PgConnection) -> sqlx::Result<bool> {
    let pinged = tokio::time::timeout(CONNECT_WITHIN, connection.ping()).await;
    // On `Ok(false)` the pool would take its leave of the server first.
    pinged.unwrap_or(Err(sqlx::Error::PoolTimedOut)).map(|()| true)
}

pub async fn begin(pool: &PgPool) -> Result<PgTransaction<'static>> {
    Ok(pool.begin_with(BEGIN).await?)
}

pub async fn execute(connection: &mut PgConnection, sql: &str, values: &[Value<'_>]) -> Result<u64> {
    Ok(sqlx::query_with(AssertSqlSafe(sql), arguments(values)?).execute(connection).await?.rows_affected())
}

pub async fn rows<T: Columns>(
    connection: &mut PgConnection,
    sql: &str,
    values: &[Value<'_>],
    plan: Plan,
) -> Result<Vec<T>> {
    let query = sqlx::query_as_with(AssertSqlSafe(sql), arguments(values)?).persistent(plan == Plan::Kept);
    Ok(query.fetch_all(connection).await?)
}

pub async fn for_each<const N: usize>(
    connection: &mut PgConnection,
    template: &Template,
    calls: &[[Value<'_>; N]],
) -> Result<Vec<bool>> {
    let mut changed = Vec::with_capacity(calls.len());
    for calls in calls.chunks(CALLS_PER_STATEMENT) {
        let table = placeholders(calls.len(), N);
        let sql = match template {
            Template::Insert { columns } => {
                format!("INSERT INTO hookgate_calls ({columns}) VALUES {table} ON CONFLICT DO NOTHING RETURNING id")
            }
            Template::Update { set, condition } => {
                let [set, condition] = [set, condition].map(|part| part.replace('$', "column"));
                format!("UPDATE hookgate_calls SET {set} FROM (VALUES {table}) AS given WHERE {condition} RETURNING id")
            }
        };
        let ids: Vec<(String,)> = rows(connection, &sql, calls.as_flattened(), Plan::Kept).await?;
        let is_returned = |id: &Value| matches!(id, Value::Text(Some(id)) if ids.iter().any(|(other,)| other == id));
        changed.extend(calls.iter().map(|values| is_returned(&values[0])));
    }
    Ok(changed)
}

fn arguments(values: &[Value]) -> sqlx::Result<PgArguments> {
    let mut arguments = PgArguments::default();
    for value in values {
        let added = match value {
            Value::Text(text) => arguments.add(text.as_deref()),
            Value::Integer(number) => arguments.add(number),
        };
        added.map_err(sqlx::Error::Encode)?;
    }
    Ok(arguments)
}
