//! Outcomes that the store would not take, in files on this machine, so that one that was told outlives its process.
//!
//! A file is named by its call's id and holds the outcome as a record does. That is part of the store's format.

use std::{
    env, fs,
    io::{self, Write},
    path::PathBuf,
    sync::Arc,
};

use tokio::{task::spawn_blocking, time::timeout};
use uuid::Uuid;

use super::{Store, error::ANSWER_WITHIN, private};
use crate::domain::{Outcome, StoreLocation, digest::Digest, state_folder};

/// Not `XDG_STATE_HOME`, which in the image would also give each container a default store of its own.
const FOLDER_VARIABLE: &str = "HOOKGATE_UNSAVED_FOLDER";

impl Store {
    /// Returns once the outcome is on disk.
    pub async fn set_aside(&self, id: &str, outcome: &Arc<Outcome>) -> io::Result<()> {
        let (id, outcome) = (id.to_owned(), outcome.clone());
        let write = move |folder: PathBuf| {
            let (path, json) = (folder.join(id), serde_json::to_vec(&outcome)?);
            let mut file = private::create(&path)?;
            file.write_all(&json).and_then(|()| file.sync_all()).inspect_err(|_| drop(fs::remove_file(path)))?;
            // For the file's name. Not every system can open a folder.
            fs::File::open(folder).and_then(|folder| folder.sync_all()).ok();
            Ok(())
        };
        timeout(ANSWER_WITHIN, self.in_aside_folder(write)).await?
    }

    /// The ids of calls whose outcome any process on this machine has set aside.
    pub async fn ids_set_aside(&self) -> Vec<String> {
        let list = |folder| fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>();
        let names = self.in_aside_folder(list).await.unwrap_or_default();
        let is_id = |name: &String| Uuid::try_parse(name).is_ok();
        names.into_iter().filter_map(|name| name.into_string().ok()).filter(is_id).collect()
    }

    /// None for a file that is not whole: one that is still being written, or was cut off before anyone was told.
    pub async fn outcome_set_aside(&self, id: &str) -> Option<Outcome> {
        let id = id.to_owned();
        self.in_aside_folder(|folder| Ok(serde_json::from_slice(&fs::read(folder.join(id))?)?)).await.ok()
    }

    /// One that stays is found again.
    pub async fn discard_set_aside(&self, id: &str) {
        let id = id.to_owned();
        let _ = timeout(ANSWER_WITHIN, self.in_aside_folder(|folder| fs::remove_file(folder.join(id)))).await;
    }

    async fn in_aside_folder<T: Send + 'static>(
        &self,
        work: impl FnOnce(PathBuf) -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        let folder = self.aside_folder().ok_or_else(|| io::Error::other(format!("set {FOLDER_VARIABLE}")))?;
        let named = format!("{}: ", folder.display());
        spawn_blocking(|| work(folder)).await?.map_err(|error| io::Error::new(error.kind(), named + &error.to_string()))
    }

    fn aside_folder(&self) -> Option<PathBuf> {
        match self.location.as_ref()? {
            StoreLocation::Sqlite(path) => Some(path.with_added_extension("unsaved")),
            // By the secret, since a database's URL changes with its password.
            StoreLocation::Postgres(_) => {
                let name = Digest::new("unsaved").text(&hex::encode(&self.open.get()?.secret)).finish();
                let stated = env::var_os(FOLDER_VARIABLE).filter(|folder| !folder.is_empty());
                Some(stated.map(PathBuf::from).or_else(state_folder)?.join(format!("{}.unsaved", &name[..16])))
            }
        }
    }
}
