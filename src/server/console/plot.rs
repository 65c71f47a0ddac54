//! Two small bar charts. Their shapes are attributes, since the policy allows no inline style.

use std::time::Duration;

use maud::{Markup, html};

use crate::call::Figures;

/// The axis is the same for every tool, so that they can be compared. What lies beyond it joins its last bar.
const AXIS: [Duration; 2] = [Duration::from_millis(1), Duration::from_secs(100)];

pub fn calls_by_hour(figures: &Figures) -> Markup {
    let most = figures.calls.iter().copied().max().unwrap_or(1);
    let shapes = html! {
        path.bars d=(bars(&figures.calls, most)) {}
        path.errors d=(bars(&figures.errors, most)) {}
    };
    chart("Calls by hour", figures.calls.len(), shapes, &["24 h ago", "now"])
}

pub fn reply_times(figures: &Figures) -> Markup {
    let [first, last] = AXIS.map(Figures::bucket_of);
    let mut counts = vec![0; last - first + 1];
    for (bucket, count) in figures.took.iter().enumerate() {
        counts[bucket.clamp(first, last) - first] += count;
    }
    let shapes = html! { path.bars d=(bars(&counts, counts.iter().copied().max().unwrap_or(1))) {} };
    chart("Reply times", counts.len(), shapes, &["1 ms", "10", "100", "1 s", "10", "100"])
}

fn chart(title: &str, width: usize, shapes: Markup, ticks: &[&str]) -> Markup {
    html! {
        figure.plot {
            figcaption { (title) }
            svg viewBox={ "0 0 " (width) " 100" } preserveAspectRatio="none" role="img" aria-label=(title) { (shapes) }
            .ticks aria-hidden="true" { @for tick in ticks { span { (tick) } } }
        }
    }
}

/// A bar for a single call stays visible beside one for millions.
fn bars(counts: &[u64], most: u64) -> String {
    let bar = |(x, count): (usize, &u64)| format!("M{x}.1 100v-{}h.8V100z", (count * 100 / most.max(1)).max(6));
    counts.iter().enumerate().filter(|(_, count)| **count > 0).map(bar).collect()
}
