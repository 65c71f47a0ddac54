//! `hookgate import`: draft tools for what an upstream serves and the catalog lacks.

mod draft;
mod mcp;
mod webhooks;

use std::{collections::HashSet, process::ExitCode, sync::Arc};

use anyhow::{Context, bail};
use clap::Args;
use globset::Glob;

use self::draft::Draft;
use super::output::{counted, one_line, print};
use crate::{
    catalog::{Catalog, Source},
    domain::{GET_CALL_RESULT, Upstream, UpstreamKind},
    upstream::{Redactor, mcp_tools},
};

#[derive(Args)]
pub struct Options {
    /// The upstream to read [default: the only one, or the one named n8n]
    #[arg(long, value_name = "NAME")]
    upstream: Option<String>,

    /// Mark the tools with these names as read-only; names and globs, separated by commas
    #[arg(long, value_name = "GLOBS", value_delimiter = ',')]
    read_only: Vec<Glob>,
}

/// What an upstream serves.
#[derive(Default)]
struct Found {
    drafts: Vec<Draft>,
    /// How many more the catalog has already.
    known: usize,
    /// For standard error.
    remarks: Vec<String>,
}

pub async fn run(options: Options, source: Source) -> anyhow::Result<ExitCode> {
    let catalog = source.load()?;
    let upstream = choose(&catalog, options.upstream.as_deref())?;
    let redactor = Redactor::new(&catalog.secrets);
    let found = match upstream.kind {
        UpstreamKind::N8n if upstream.api_key.is_none() => {
            bail!("The upstream {:?} needs an `api_key` to be read. Make one in n8n, under Settings.", upstream.name)
        }
        UpstreamKind::N8n => webhooks::find(&catalog, upstream, &redactor).await,
        UpstreamKind::Mcp => mcp_tools(upstream, &redactor).await.map(|it| mcp::find(&catalog, upstream, it)),
    };
    let Found { mut drafts, known, mut remarks } =
        found.with_context(|| format!("The upstream {:?} cannot be read", upstream.name))?;

    make_names_unique(&mut drafts, &catalog);
    for glob in &options.read_only {
        let matcher = glob.compile_matcher();
        let mut matching = drafts.iter_mut().filter(|draft| matcher.is_match(&draft.name)).peekable();
        remarks.extend(matching.peek().is_none().then(|| format!("--read-only {glob} matches no draft.")));
        matching.for_each(|draft| draft.is_read_only = true);
    }
    let (mut entries, mut usable) = (Vec::new(), 0);
    for draft in &drafts {
        let (yaml, errors) = draft.write(upstream)?;
        usable += usize::from(errors.is_empty());
        remarks.extend(errors.first().map(|error| format!("{} is commented out: {error}", draft.name)));
        entries.push(yaml);
    }

    let heading = format!(
        "# Drafts from the upstream {:?}. A tool counts as a write unless it has `read_only: true`.",
        upstream.name
    );
    print(format_args!(
        "{heading}\ntools:{}\n{}",
        if usable == 0 { " {}" } else { "" },
        entries.join("\n").trim_end()
    ))?;
    remarks.iter().for_each(|remark| eprintln!("{}", one_line(remark)));
    eprintln!("Drafted {}. The catalog has {known} already.", counted(usable, "tool"));
    Ok(ExitCode::SUCCESS)
}

fn choose<'a>(catalog: &'a Catalog, name: Option<&str>) -> anyhow::Result<&'a Arc<Upstream>> {
    let only = catalog.upstreams.values().next().filter(|_| name.is_none() && catalog.upstreams.len() == 1);
    only.or(catalog.upstreams.get(name.unwrap_or("n8n"))).with_context(|| {
        let names: Vec<_> = catalog.upstreams.keys().map(String::as_str).collect();
        match names.is_empty() {
            true => "The catalog has no upstream. Add one under `upstreams`.".to_owned(),
            false => format!("Name one of the catalog's upstreams with --upstream: {}.", names.join(", ")),
        }
    })
}

fn make_names_unique(drafts: &mut [Draft], catalog: &Catalog) {
    let mut taken = HashSet::from([GET_CALL_RESULT.to_owned()]);
    for draft in drafts {
        let numbered = (2..).map(|number| format!("{}_{number}", draft.name));
        let mut names = [draft.name.clone()].into_iter().chain(numbered);
        let name = names.find(|name| catalog.tool(name).is_none() && taken.insert(name.clone()));
        draft.name = name.unwrap_or_default();
    }
}
