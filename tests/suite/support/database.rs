//! A fresh store of either kind.

use std::{env, thread};

use hookgate::domain::{Record, Secret, StoreLocation};
use sqlx::{AnyConnection, AssertSqlSafe, Connection};
use tempfile::TempDir;
use url::Url;

/// Makes two tests of each `async fn(Db)`. `scripts/e2e` runs those on PostgreSQL.
macro_rules! on_both_stores {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            #[tokio::test]
            async fn sqlite() {
                super::$test($crate::support::Db::sqlite()).await;
            }

            #[tokio::test]
            #[ignore = "needs the server at HOOKGATE_TEST_POSTGRES"]
            async fn postgres() {
                super::$test($crate::support::Db::postgres().await).await;
            }
        }
    )+};
}
pub(crate) use on_both_stores;

pub enum Db {
    Sqlite(TempDir),
    Postgres(Url),
}

impl Db {
    pub fn sqlite() -> Self {
        Self::Sqlite(TempDir::new().unwrap())
    }

    pub async fn postgres() -> Self {
        let name = format!("hookgate_test_{}", uuid::Uuid::new_v4().simple());
        on_server(format!("CREATE DATABASE {name}")).await.unwrap();
        Self::Postgres(server().join(&name).unwrap())
    }

    /// As `server.store` takes it.
    pub fn setting(&self) -> String {
        match self {
            Self::Sqlite(folder) => folder.path().join("calls.db").display().to_string(),
            Self::Postgres(url) => url.to_string(),
        }
    }

    pub fn location(&self) -> StoreLocation {
        match self {
            Self::Sqlite(_) => StoreLocation::Sqlite(self.setting().into()),
            Self::Postgres(_) => StoreLocation::Postgres(Secret::new(self.setting())),
        }
    }

    pub async fn connect(&self) -> AnyConnection {
        sqlx::any::install_default_drivers();
        let url =
            if let Self::Sqlite(_) = self { format!("sqlite:{}?mode=rwc", self.setting()) } else { self.setting() };
        AnyConnection::connect(&url).await.unwrap()
    }

    pub async fn execute(&self, sql: &str) {
        let mut connection = self.connect().await;
        sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut connection).await.unwrap();
        connection.close().await.unwrap();
    }

    /// Spares a test the wait for a dead process's lease. The living renew theirs.
    pub async fn end_leases(&self) {
        self.execute("UPDATE hookgate_owners SET lease_until = 0").await;
    }

    /// Nobody else writes until the connection is dropped.
    pub async fn block_writes(&self) -> AnyConnection {
        let mut connection = self.connect().await;
        let sql = match self {
            Self::Sqlite(_) => "BEGIN IMMEDIATE",
            Self::Postgres(_) => "SELECT pg_advisory_lock(7525359265249850469)",
        };
        sqlx::raw_sql(sql).execute(&mut connection).await.unwrap();
        connection
    }

    /// The first column of each row.
    pub async fn texts(&self, sql: &str) -> Vec<String> {
        let mut connection = self.connect().await;
        let texts = sqlx::query_scalar(AssertSqlSafe(sql)).fetch_all(&mut connection).await.unwrap();
        connection.close().await.unwrap();
        texts
    }

    /// Oldest first.
    pub async fn records(&self) -> Vec<Record> {
        let bodies = self.texts("SELECT body FROM hookgate_calls ORDER BY id").await;
        bodies.iter().map(|body| serde_json::from_str(body).unwrap()).collect()
    }

    /// Waits until exactly `count` records are in this state, and gives their ids.
    pub async fn ids_in(&self, state: &str, count: usize) -> Vec<String> {
        let sql = format!("SELECT id FROM hookgate_calls WHERE state = '{state}' ORDER BY id");
        let counted = async || Some(self.texts(&sql).await).filter(|ids| ids.len() == count);
        super::eventually(&format!("{count} calls to be {state}"), counted).await
    }
}

impl Drop for Db {
    fn drop(&mut self) {
        let Self::Postgres(url) = self else { return };
        let dropping = on_server(format!("DROP DATABASE {} WITH (FORCE)", &url.path()[1..]));
        // The test's own runtime cannot be blocked on from within.
        let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let _ = thread::spawn(move || runtime().block_on(dropping)).join();
    }
}

fn server() -> Url {
    env::var("HOOKGATE_TEST_POSTGRES").expect("HOOKGATE_TEST_POSTGRES, a superuser's postgres:// URL").parse().unwrap()
}

async fn on_server(sql: String) -> sqlx::Result<()> {
    let mut connection = sqlx::PgConnection::connect(server().as_str()).await?;
    sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut connection).await?;
    connection.close().await
}
