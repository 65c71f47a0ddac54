//! Waiting in line by name, first come, first served. A line exists only while somebody is in it.

use std::{collections::HashMap, sync::Arc};

use tokio::sync::{Mutex as Line, OwnedMutexGuard};

use crate::domain::Mutex;

/// Each line, and how many are in it.
type ByName = HashMap<String, (Arc<Line<()>>, usize)>;

#[derive(Default)]
pub struct Lines(Mutex<ByName>);

/// Dropping it lets the next one in.
pub struct Turn<'a> {
    lines: &'a Lines,
    name: String,
    guard: Option<OwnedMutexGuard<()>>,
}

impl Lines {
    pub async fn turn(&self, name: &str) -> Turn<'_> {
        let line = {
            let mut all = self.0.lock();
            let (line, length) = all.entry(name.to_owned()).or_default();
            *length += 1;
            line.clone()
        };
        // Made before the wait, so that giving up also leaves the line.
        let mut turn = Turn { lines: self, name: name.to_owned(), guard: None };
        turn.guard = Some(line.lock_owned().await);
        turn
    }

    pub fn length(&self, name: &str) -> usize {
        self.0.lock().get(name).map_or(0, |(_, length)| *length)
    }

    pub fn total(&self) -> usize {
        self.0.lock().values().map(|(_, length)| length).sum()
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let mut all = self.lines.0.lock();
        if let Some((_, length)) = all.get_mut(&self.name) {
            *length -= 1;
            if *length == 0 {
                all.remove(&self.name);
            }
        }
    }
}
