//! The store's format. A released migration is never edited; a change is a new file.

use std::collections::HashMap;

use super::{
    Result, StoreError,
    database::{Database, Writing},
    sql::values,
};

/// They run within the time limit of any transaction, which one that rewrites every record would have to lift.
const MIGRATIONS: [&str; 1] = [include_str!("migrations/0001_calls.sql")];

/// Brings the store to the newest format in one transaction, and gives its shared secret.
pub async fn run(database: &Database) -> Result<Vec<u8>> {
    database.turn().await?.commit(|writing| Box::pin(migrate(writing))).await
}

async fn migrate(mut writing: Writing<'_>) -> Result<Vec<u8>> {
    writing.script("CREATE TABLE IF NOT EXISTS hookgate_meta (name TEXT PRIMARY KEY, value TEXT NOT NULL)").await?;
    let rows: Vec<(String, String)> = writing.rows("SELECT name, value FROM hookgate_meta", &[]).await?;
    let mut meta: HashMap<_, _> = rows.into_iter().collect();

    let found = meta.get("format").map_or(Ok(0), |format| format.parse());
    let found = found.map_err(|_| StoreError::Unusable("its format number is damaged".into()))?;
    let Some(missing) = MIGRATIONS.get(found..) else {
        let written_by = meta.remove("written_by").unwrap_or_default();
        return Err(StoreError::TooNew { found, known: MIGRATIONS.len(), written_by });
    };
    for (done, migration) in missing.iter().enumerate() {
        writing.script(migration).await?;
        set(&mut writing, "format", &(found + done + 1).to_string()).await?;
        set(&mut writing, "written_by", env!("CARGO_PKG_VERSION")).await?;
    }

    let secret = match meta.remove("secret") {
        Some(secret) => secret,
        None => {
            let mut random = [0; 32];
            aws_lc_rs::rand::fill(&mut random).map_err(|_| StoreError::Unusable("no source of randomness".into()))?;
            set(&mut writing, "secret", &hex::encode(random)).await?;
            hex::encode(random)
        }
    };
    Ok(secret.into_bytes())
}

async fn set(writing: &mut Writing<'_>, name: &str, value: &str) -> Result<()> {
    let sql = "INSERT INTO hookgate_meta VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = excluded.value";
    writing.execute(sql, &values![name, value]).await.map(drop)
}
