//! `endpoints`.

use super::selection::{Selector, Writes};
use crate::catalog::{Endpoint, report::Report, syntax::Spanned, written::EndpointEntry};

/// The old transport's paths below `/mcp`.
const RESERVED: [&str; 2] = ["sse", "messages"];

pub fn endpoint(
    name: &Spanned<String>,
    entry: &EndpointEntry,
    selector: &mut Selector,
    report: &mut Report,
) -> Endpoint {
    if RESERVED.contains(&name.as_str()) {
        report.error(name.at, format!("Hookgate uses the path /mcp/{} itself.", name.value), "Choose another name.");
    }
    let writes = match (entry.read_only.is_true(), entry.anonymous.is_true()) {
        (true, _) => Writes::None,
        (false, true) => Writes::OnlyNamed,
        (false, false) => Writes::Any,
    };
    for tool in entry.tools.items().iter().filter(|tool| writes == Writes::None && selector.names_a_write(tool)) {
        let fix = "Take it off the list, or mark the tool `read_only: true` if it changes nothing.";
        report.error(tool.at, format!("The endpoint is read-only, but {} is a write.", tool.value), fix);
    }
    Endpoint {
        name: name.value.clone(),
        tools: selector.granted(Some(entry.tools.items()), entry.except.items(), writes, report),
        instructions: entry.instructions.value.clone(),
        anonymous: entry.anonymous.is_true(),
    }
}
