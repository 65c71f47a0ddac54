//! Reloading. Events only say when to look; the content decides whether anything changed.

mod folders;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use folders::Folders;
use tokio::{sync::mpsc::Receiver, task::spawn_blocking, time::sleep};

use super::{Catalog, Diagnostics, Source, files::Files, variables::Mode};

const POLL_EVERY: Duration = Duration::from_secs(1);

/// How long content must stay the same after an event: enough for an editor's rename, or `git checkout`.
const STEADY_AFTER_EVENT: Duration = Duration::from_millis(100);

/// Without events, nothing tells of a writer that has only paused.
const STEADY_AFTER_POLL: Duration = Duration::from_secs(2);

pub struct Watcher {
    source: Arc<Source>,
    folders: Folders,
    /// The content that was last handed on.
    reported: Arc<Files>,
}

impl Watcher {
    /// Loads the catalog, and notes every change from then on.
    pub fn start(source: Source) -> Result<(Catalog, Self), Diagnostics> {
        let folders = Folders::new();
        let (result, reported) = load_and_follow(&source, &folders);
        Ok((result?, Self { source: Arc::new(source), folders, reported }))
    }

    /// Calls `on_change` for each new content that has stopped changing.
    pub async fn run(mut self, mut reload_now: Receiver<()>, mut on_change: impl FnMut(Result<Catalog, Diagnostics>)) {
        let mut prompted = false;
        loop {
            if !are_current(&self.reported).await {
                let started = Instant::now();
                let Some((result, files)) = self.load().await else {
                    sleep(POLL_EVERY).await;
                    continue;
                };
                if prompted {
                    sleep(STEADY_AFTER_EVENT).await;
                } else if self.is_prompted_within(&mut reload_now, STEADY_AFTER_POLL).await {
                    prompted = true;
                    continue;
                }
                if !are_current(&files).await {
                    continue;
                }
                // Closing the file is an event, which brings the loop back here.
                if !self.folders.saw_writing(&files, started) {
                    self.reported = files;
                    on_change(result);
                }
            }
            prompted = self.is_prompted_within(&mut reload_now, POLL_EVERY).await;
        }
    }

    async fn load(&self) -> Option<(Result<Catalog, Diagnostics>, Arc<Files>)> {
        let (source, folders) = (self.source.clone(), self.folders.clone());
        spawn_blocking(move || load_and_follow(&source, &folders)).await.ok()
    }

    async fn is_prompted_within(&self, reload_now: &mut Receiver<()>, patience: Duration) -> bool {
        tokio::select! {
            () = self.folders.changed() => true,
            Some(()) = reload_now.recv() => {
                self.folders.forget_idle_writers();
                true
            }
            () = sleep(patience) => false,
        }
    }
}

fn load_and_follow(source: &Source, folders: &Folders) -> (Result<Catalog, Diagnostics>, Arc<Files>) {
    let mut files = Files::default();
    let result = source.load_from(Mode::Live, &mut files);
    folders.follow(&files);
    (result, Arc::new(files))
}

async fn are_current(files: &Arc<Files>) -> bool {
    let files = files.clone();
    spawn_blocking(move || files.are_current()).await.unwrap_or(false)
}
