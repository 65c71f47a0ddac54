//! The store's format. A released migration is never edited; a change is a new file.

use std::collections::HashMap;

use sqlx::AnyConnection;

use super::{Result, StoreError, database::Database};

const MIGRATIONS: [&str; 1] = [include_str!("migrations/0001_calls.sql")];

/// Brings the store to the newest format in one transaction, and gives its shared secret.
pub async fn run(database: &Database) -> Result<Vec<u8>> {
    let mut writing = database.write().await?;
    let connection = writing.connection();
    sqlx::raw_sql("CREATE TABLE IF NOT EXISTS hookgate_meta (name TEXT PRIMARY KEY, value TEXT NOT NULL)")
        .execute(&mut *connection)
        .await?;
    let rows: Vec<(String, String)> =
        sqlx::query_as("SELECT name, value FROM hookgate_meta").fetch_all(&mut *connection).await?;
    let mut meta: HashMap<_, _> = rows.into_iter().collect();

    let found = meta.get("format").map_or(Ok(0), |format| format.parse());
    let found = found.map_err(|_| StoreError::Unusable("its format number is damaged".into()))?;
    let Some(missing) = MIGRATIONS.get(found..) else {
        let written_by = meta.remove("written_by").unwrap_or_default();
        return Err(StoreError::TooNew { found, known: MIGRATIONS.len(), written_by });
    };
    for (done, migration) in missing.iter().enumerate() {
        sqlx::raw_sql(*migration).execute(&mut *connection).await?;
        set(connection, "format", &(found + done + 1).to_string()).await?;
        set(connection, "written_by", env!("CARGO_PKG_VERSION")).await?;
    }

    let secret = match meta.remove("secret") {
        Some(secret) => secret,
        None => {
            let mut random = [0; 32];
            aws_lc_rs::rand::fill(&mut random).map_err(|_| StoreError::Unusable("no source of randomness".into()))?;
            set(connection, "secret", &hex::encode(random)).await?;
            hex::encode(random)
        }
    };
    writing.commit().await?;
    Ok(secret.into_bytes())
}

async fn set(connection: &mut AnyConnection, name: &str, value: &str) -> Result<()> {
    sqlx::query("INSERT INTO hookgate_meta VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = excluded.value")
        .bind(name)
        .bind(value)
        .execute(connection)
        .await?;
    Ok(())
}
