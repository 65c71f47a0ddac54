//! File system events: that something changed near the catalog, and which files a writer still has open.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use notify::{
    Config, Event, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher,
    event::{AccessKind, AccessMode, ModifyKind},
};
use tokio::sync::Notify;

use crate::{catalog::files::Files, domain::Mutex};

/// Only inotify says when a writer closes a file.
const TELLS_OF_CLOSING: bool = cfg!(any(target_os = "linux", target_os = "android"));

/// After this long without a write, SIGHUP counts for more than a file that is still open.
const IDLE_WRITER: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Folders {
    watches: Arc<Mutex<Option<Watches>>>,
    activity: Arc<Activity>,
}

struct Watches {
    watcher: RecommendedWatcher,
    /// With the time of its making, since a folder may be replaced by another of the same name.
    folders: HashMap<PathBuf, Option<SystemTime>>,
}

#[derive(Default)]
struct Activity {
    changed: Notify,
    writes: Mutex<HashMap<PathBuf, Write>>,
}

struct Write {
    at: Instant,
    is_open: bool,
}

impl Folders {
    pub fn new() -> Self {
        let activity = Arc::new(Activity::default());
        let seen = activity.clone();
        let config = Config::default().with_event_kinds(EventKindMask::CORE | EventKindMask::ACCESS_CLOSE);
        let watcher = RecommendedWatcher::new(move |event: notify::Result<Event>| seen.note(event.ok()), config)
            .inspect_err(|error| tracing::warn!(%error, "no file events, so the catalog is polled"));
        let watches = watcher.ok().map(|watcher| Watches { watcher, folders: HashMap::new() });
        Self { watches: Arc::new(Mutex::new(watches)), activity }
    }

    /// Watches the folders in which `files` can change, and no others.
    pub fn follow(&self, files: &Files) {
        let Some(Watches { watcher, folders }) = &mut *self.watches.lock() else { return };
        let made = |folder: &Path| folder.metadata().and_then(|found| found.created()).ok();
        let wanted: HashMap<_, _> =
            files.paths().flat_map(|path| folders_of(path)).map(|folder| (folder.clone(), made(&folder))).collect();
        for (gone, _) in folders.extract_if(|folder, made| wanted.get(folder) != Some(made)) {
            // A deleted folder has lost its watch already.
            let _ = watcher.unwatch(&gone);
            self.activity.writes.lock().retain(|path, _| path.parent() != Some(&gone));
        }
        for (folder, made) in wanted {
            // Polling covers a folder that cannot be watched.
            if !folders.contains_key(&folder) && watcher.watch(&folder, RecursiveMode::NonRecursive).is_ok() {
                folders.insert(folder, made);
            }
        }
    }

    pub async fn changed(&self) {
        self.activity.changed.notified().await;
        // A busy neighbour in the folder must not keep the catalog being read without pause.
        tokio::time::sleep(Duration::from_millis(20)).await;
    }

    /// Whether one of `files` is open for writing, or was written after `since`.
    pub fn saw_writing(&self, files: &Files, since: Instant) -> bool {
        let real: Vec<_> = files.paths().filter_map(|path| path.canonicalize().ok()).collect();
        let writes = self.activity.writes.lock();
        let Some((path, write)) = real
            .iter()
            .filter_map(|path| writes.get_key_value(path))
            .find(|(_, write)| write.is_open || write.at > since)
        else {
            return false;
        };
        if write.at.elapsed() > IDLE_WRITER {
            tracing::warn!(file = %path.display(), "reload waits until the file's writer closes it, or for SIGHUP");
        }
        true
    }

    pub fn forget_idle_writers(&self) {
        self.activity.writes.lock().retain(|_, write| write.at.elapsed() < IDLE_WRITER);
    }
}

impl Activity {
    fn note(&self, event: Option<Event>) {
        let Some(event) = event else { return self.changed.notify_one() };
        let mut writes = self.writes.lock();
        match event.kind {
            EventKind::Modify(ModifyKind::Data(_)) if TELLS_OF_CLOSING => {
                let write = |path| (path, Write { at: Instant::now(), is_open: true });
                return writes.extend(event.paths.into_iter().map(write));
            }
            EventKind::Access(AccessKind::Close(AccessMode::Write)) => {
                for path in &event.paths {
                    writes.entry(path.clone()).and_modify(|write| write.is_open = false);
                }
            }
            EventKind::Remove(_) | EventKind::Modify(ModifyKind::Name(_)) => {
                for path in &event.paths {
                    writes.remove(path);
                }
            }
            _ => {}
        }
        self.changed.notify_one();
    }
}

/// The real folders that hold `path`, what it points to, and each symbolic link on the way there.
fn folders_of(path: &Path) -> Vec<PathBuf> {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let real = path.canonicalize().ok();
    let links = path.ancestors().filter(|step| step.is_symlink());
    let parents = links.chain([path.as_path()]).chain(real.as_deref()).filter_map(Path::parent);
    parents
        .chain([path.as_path()])
        .filter(|folder| folder.is_dir())
        .filter_map(|folder| folder.canonicalize().ok())
        .collect()
}
