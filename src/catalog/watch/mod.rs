//! Reloading. Events only say when to look; the content decides whether anything changed.

mod folders;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use folders::Folders;
use tokio::{sync::mpsc::Receiver, task::spawn_blocking, time::sleep};
use tokio_util::sync::CancellationToken;

use super::{Catalog, Diagnostics, Source, files::Files, variables::Mode};

const POLL_EVERY: Duration = Duration::from_secs(1);

/// How long content must stay the same after an event: enough for an editor's rename, or `git checkout`.
const STEADY_AFTER_EVENT: Duration = Duration::from_millis(100);

/// Without events, nothing tells of a writer that has only paused.
const STEADY_AFTER_POLL: Duration = Duration::from_secs(2);

/// Calls `on_change` for the content at the start, and then for each new content that has stopped changing.
pub async fn watch(
    source: Source,
    reload_now: Receiver<()>,
    stop: CancellationToken,
    on_change: impl FnMut(Result<Catalog, Diagnostics>) + Send + 'static,
) {
    let watcher = Watcher { source: Arc::new(source), folders: Folders::new(), reload_now };
    stop.run_until_cancelled(watcher.run(on_change)).await;
}

struct Watcher {
    source: Arc<Source>,
    folders: Folders,
    reload_now: Receiver<()>,
}

impl Watcher {
    async fn run(mut self, mut on_change: impl FnMut(Result<Catalog, Diagnostics>)) {
        let mut reported: Option<Arc<Files>> = None;
        let mut prompted = false;
        loop {
            if !are_current(reported.as_ref()).await {
                let started = Instant::now();
                let Some((result, files)) = self.load().await else {
                    sleep(POLL_EVERY).await;
                    continue;
                };
                if prompted {
                    sleep(STEADY_AFTER_EVENT).await;
                } else if self.is_prompted_within(STEADY_AFTER_POLL).await {
                    prompted = true;
                    continue;
                }
                if !are_current(Some(&files)).await {
                    continue;
                }
                // Closing the file is an event, which brings the loop back here.
                if !self.folders.saw_writing(&files, started) {
                    reported = Some(files);
                    on_change(result);
                }
            }
            prompted = self.is_prompted_within(POLL_EVERY).await;
        }
    }

    async fn load(&self) -> Option<(Result<Catalog, Diagnostics>, Arc<Files>)> {
        let (source, folders) = (self.source.clone(), self.folders.clone());
        let load = move || {
            let mut files = Files::default();
            let result = source.load_from(Mode::Live, &mut files);
            folders.follow(&files);
            (result, Arc::new(files))
        };
        spawn_blocking(load).await.ok()
    }

    async fn is_prompted_within(&mut self, patience: Duration) -> bool {
        tokio::select! {
            () = self.folders.changed() => true,
            Some(()) = self.reload_now.recv() => {
                self.folders.forget_idle_writers();
                true
            }
            () = sleep(patience) => false,
        }
    }
}

async fn are_current(files: Option<&Arc<Files>>) -> bool {
    let Some(files) = files.cloned() else { return false };
    spawn_blocking(move || files.are_current()).await.unwrap_or(false)
}
