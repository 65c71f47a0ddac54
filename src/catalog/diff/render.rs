//! A diff as text, as Markdown for a pull request, and as JSON.

use serde_json::{Value, json};
use strum::VariantArray;

use super::{Change, Diff, Impact};
use crate::{catalog::diagnostics::printable, domain::text::shorten};

const SHOWN_TOOLS: usize = 20;

/// For each impact. A job's summary on GitHub holds 1 MiB.
const SHOWN_IN_MARKDOWN: usize = 200;

impl Diff {
    pub fn to_text(&self) -> String {
        let mut text = String::new();
        for (heading, changes) in self.groups() {
            text += &format!("{heading}\n");
            text.extend(changes.iter().map(|change| format!("  {}: {}\n", subject(change), sentence(change))));
            text.push('\n');
        }
        text + &self.summary()
    }

    pub fn to_markdown(&self) -> String {
        let mut text = format!("## Catalog changes\n\n{}", self.summary());
        for (heading, changes) in self.groups() {
            text += &format!("\n\n### {heading}\n\n| Where | Change |\n|---|---|");
            let row = |change| format!("\n| {} | {} |", escape(&subject(change)), escape(&sentence(change)));
            text.extend(changes.iter().take(SHOWN_IN_MARKDOWN).map(row));
            if changes.len() > SHOWN_IN_MARKDOWN {
                text += &format!("\n\n{} more are left out. `--json` lists all.", changes.len() - SHOWN_IN_MARKDOWN);
            }
        }
        text
    }

    pub fn to_json(&self) -> Value {
        let [wider, breaking, other] = self.counts();
        json!({ "wider": wider, "breaking": breaking, "other": other, "changes": self.changes })
    }

    fn counts(&self) -> [usize; 3] {
        std::array::from_fn(|index| self.count(Impact::VARIANTS[index]))
    }

    fn summary(&self) -> String {
        match self.counts() {
            [0, 0, 0] => "No change in effect.".into(),
            [wider, breaking, other] => format!("{wider} wider, {breaking} breaking, {other} other."),
        }
    }

    fn groups(&self) -> impl Iterator<Item = (&'static str, &[Change])> {
        self.changes.chunk_by(|a, b| a.impact == b.impact).map(|changes| match changes[0].impact {
            Impact::Wider => ("Wider access or weaker guards", changes),
            Impact::Breaking => ("Breaking for clients", changes),
            Impact::Other => ("Other changes", changes),
        })
    }
}

fn subject(change: &Change) -> String {
    printable(&shorten(&change.subject, 160))
}

fn sentence(change: &Change) -> String {
    let message = printable(&shorten(&change.message, 400));
    match change.tools.split_at(change.tools.len().min(SHOWN_TOOLS)) {
        ([], _) => message,
        (shown, []) => format!("{message}: {}", shown.join(", ")),
        (shown, rest) => format!("{message}: {} and {} more", shown.join(", "), rest.len()),
    }
}

/// The author of a change must not be able to hide a row from its reviewer, or add a link.
fn escape(text: &str) -> String {
    let escaped = |c: char| ["\\`*_[]<>|&~$@#".contains(c).then_some('\\'), Some(c)];
    text.chars().flat_map(escaped).flatten().collect()
}
