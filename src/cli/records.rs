//! Call records, for a terminal.

use crate::{
    domain::{Outcome, Payload, Record, text::visible},
    store::{Store, Summary},
};

pub fn table(calls: &[Summary]) -> String {
    if calls.is_empty() {
        return "No calls.".into();
    }
    let row = |Summary { id, state, tool, caller, .. }: &Summary| {
        let made = Store::time_of(id).map(|at| at.to_string()).unwrap_or_default();
        [id.clone(), made, state.to_string(), tool.clone(), caller.clone()]
    };
    let heads = ["ID", "MADE", "STATE", "TOOL", "CALLER"].map(String::from);
    let rows: Vec<_> = [heads].into_iter().chain(calls.iter().map(row)).collect();
    let widths = [0, 1, 2, 3, 4].map(|column| rows.iter().map(|row| row[column].len()).max().unwrap_or(0));
    let line = |row: &[String; 5]| {
        let cells = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  "));
        cells.collect::<String>().trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

pub fn page(record: &Record) -> String {
    let mut lines = Vec::new();
    let mut add = |label: &str, text: &str| lines.push(format!("{label:10} {}", visible(text)));
    add("Call", &record.id);
    add("State", record.state.as_str());
    add("Tool", &format!("{}{}", record.tool, if record.test { " (test URL)" } else { "" }));
    add("Caller", &record.caller.id());
    add("Arguments", &serde_json::Value::Object((*record.arguments).clone()).to_string());
    for approval in &record.approvals {
        let standing = approval.approved_by.as_ref().map_or("not approved".into(), |by| format!("approved by {by}"));
        add("Rule", &format!("{}: {standing}", approval.rule));
    }
    record.repeat_of.iter().for_each(|earlier| add("Repeats", earlier));
    record.deadline.iter().for_each(|deadline| add("Runs out", &deadline.to_string()));
    match record.outcome.as_deref() {
        Some(Outcome::Succeeded(Payload::Json(json) | Payload::ToolResult(json))) => add("Result", &json.to_string()),
        Some(Outcome::Succeeded(Payload::Text(text))) => add("Result", text),
        Some(Outcome::Succeeded(Payload::File { mime, .. })) => add("Result", &format!("a file of type {mime}")),
        _ => {}
    }
    add("Replays", &record.replays.to_string());
    for (index, event) in record.events.iter().enumerate() {
        let by = event.by.as_ref().map(|by| format!(" by {by}")).unwrap_or_default();
        let note = event.note.as_ref().map(|note| format!(": {note}")).unwrap_or_default();
        add(if index == 0 { "Timeline" } else { "" }, &format!("{}  {}{by}{note}", event.at, event.what));
    }
    lines.join("\n")
}
