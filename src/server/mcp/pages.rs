//! Paging the list of tools. Some clients read only a first page, so a list comes whole wherever it can.

use rmcp::{
    ErrorData,
    model::{ListToolsResult, Tool},
};

/// Python's client refuses a server-sent event over 1 MiB.
const MAX_PAGE: usize = 1_000_000;

/// A cursor holds the list's digest, since pages of two catalogs could skip a tool or show one twice.
pub fn page(mut tools: Vec<Tool>, digest: &str, cursor: Option<&str>) -> Result<ListToolsResult, ErrorData> {
    let start = match cursor.map(|cursor| cursor.strip_prefix(digest).and_then(|start| start.parse().ok())) {
        None => 0,
        Some(Some(start)) if start < tools.len() => start,
        Some(_) => return Err(stale_cursor()),
    };
    let (total, mut size) = (tools.len(), 0);
    let fitting = tools[start..].iter().take_while(|tool| {
        size += serde_json::to_vec(tool).map_or(0, |json| json.len() + 1);
        size <= MAX_PAGE
    });
    let end = total.min(start + fitting.count().max(1));
    let mut page = ListToolsResult::with_all_items(tools.drain(start..end).collect());
    page.next_cursor = (end < total).then(|| format!("{digest}{end}"));
    Ok(page)
}

pub fn stale_cursor() -> ErrorData {
    ErrorData::invalid_params("This cursor is not from the current list. List again without one.", None)
}
