//! One entry of `tools`, as far as it stands alone.

use std::{collections::HashMap, time::Duration};

use http::Method;
use serde_json::Value;

use super::{
    arguments::{self, Sent},
    object, portability, refuse_unfit, scopes,
    target::{Upstreams, target},
};
use crate::{
    catalog::{
        Dedupe, Hints, Jq, OutputSchema, Settings, Tool,
        report::{Flaw, Place, Report},
        schema::{Types, Validators, keywords},
        syntax::Spanned,
        written::{AnnotationsEntry, DedupeSetting, Field, Named, ToolEntry},
    },
    domain::{Piece, ResultMode, Target, digest::Digest},
};

/// A tool that still lacks what other entries say of it.
pub struct Draft<'a> {
    pub tool: Tool,
    pub name: &'a Spanned<String>,
    pub entry: &'a ToolEntry,
    pub sent: Sent,
}

pub struct Builder<'a> {
    server: &'a Settings,
    upstreams: &'a Upstreams<'a>,
    validators: Validators,
    programs: HashMap<String, Result<Jq, Flaw>>,
}

impl<'a> Builder<'a> {
    pub fn new(server: &'a Settings, upstreams: &'a Upstreams) -> Self {
        Self { server, upstreams, validators: Validators::default(), programs: HashMap::new() }
    }

    pub fn draft<'e>(&mut self, name: &'e Spanned<String>, entry: &'e ToolEntry, report: &mut Report) -> Draft<'e> {
        let (upstream, target) = target(name.at, entry, self.upstreams, report);
        let (input, sent) = arguments::compile(name.at, entry, &mut self.validators, report);
        check_path(name, entry, &target, &sent, report);
        for (lock, argument) in entry.lock.entries() {
            sent.need(lock.at, argument, name, report);
        }
        let hints = hints(entry, report);
        if hints.read_only {
            check_read_method(name.at, &target, report);
        }
        let result = entry.result.value.unwrap_or_default();
        if result == ResultMode::None {
            let for_results =
                [("jq", entry.jq.at), ("output_schema", entry.output_schema.at), ("cache", entry.cache.at)];
            refuse_unfit(&for_results, "a tool with `result: none`", report);
        }
        let timeout = entry.timeout.get().map_or_else(|| self.default_timeout(result, hints), |span| span.0);
        let locks = pairs(&entry.lock);
        let outlasts_reply = result == ResultMode::Callback || timeout > self.server.reply_within;
        let mut tool = Tool {
            name: name.value.clone(),
            title: entry.title.value.clone(),
            description: entry.description.value.clone().unwrap_or_default(),
            aliases: entry.aliases.values(),
            upstream,
            target,
            hints,
            scopes: scopes(&entry.scopes, report),
            input,
            fixed: object(&entry.fixed),
            from_claims: pairs(&entry.from_claims),
            result,
            timeout,
            jq: entry.jq.given().and_then(|(at, source)| report.accept(at, self.program(source))),
            output: entry.output_schema.given().and_then(|(at, schema)| self.output(at, &schema.0, report)),
            max_result_size: entry.max_result_size.get().map(|size| size.0),
            cache: entry.cache.get().map(|span| span.0),
            dedupe: dedupe(name, entry, hints, &sent, report),
            always_recorded: !hints.read_only || outlasts_reply || !locks.is_empty(),
            locks,
            requires: Vec::new(),
            proves: Vec::new(),
            approvals: Vec::new(),
            rate_limit: entry.rate_limit.value,
            max_concurrent: entry.max_concurrent.get().map(|count| count.0),
            definition: String::new(),
        };
        tool.definition = definition(&tool);
        portability::check(name.at, &tool, entry, &self.server.name, report);
        Draft { tool, name, entry, sent }
    }

    fn default_timeout(&self, result: ResultMode, hints: Hints) -> Duration {
        match result {
            ResultMode::Callback => Duration::from_secs(24 * 3600),
            _ if hints.read_only => Duration::from_secs(30).min(self.server.reply_within),
            _ => Duration::from_secs(5 * 60),
        }
    }

    fn program(&mut self, source: &str) -> Result<Jq, Flaw> {
        self.programs.entry(source.to_owned()).or_insert_with(|| Jq::new(source)).clone()
    }

    fn output(&mut self, at: Place, schema: &Value, report: &mut Report) -> Option<OutputSchema> {
        keywords::idle_anywhere(schema).for_each(|idle| report.warn(at, idle.message, idle.fix));
        report.accept(at, OutputSchema::new(schema, &mut self.validators))
    }
}

fn pairs(written: &Field<Named<String>>) -> indexmap::IndexMap<String, String> {
    written.entries().iter().map(|(name, value)| (name.value.clone(), value.clone())).collect()
}

fn check_path(name: &Spanned<String>, entry: &ToolEntry, target: &Target, sent: &Sent, report: &mut Report) {
    let (Target::Webhook { route, .. } | Target::Api(route)) = target else { return };
    let at = entry.webhook.at.or(entry.api.at).unwrap_or(name.at);
    for piece in &route.path {
        let Piece::Argument(argument) = piece else { continue };
        let is_scalar =
            |types: Types| ["string", "number", "boolean"].iter().any(|name| types.overlaps(Types::named(name)));
        if let Some(shape) = sent.need(at, argument, name, report).filter(|shape| !is_scalar(shape.types)) {
            let message = format!("{argument:?} is of type {}, which cannot be part of a path.", shape.types);
            report.error(at, message, "Use a string or a number.");
        }
    }
}

/// A read is retried, and is open to read-only clients.
fn check_read_method(at: Place, target: &Target, report: &mut Report) {
    let (Target::Webhook { route, .. } | Target::Api(route)) = target else { return };
    if [Method::PUT, Method::PATCH, Method::DELETE].contains(&route.method) {
        let message = format!("The tool is marked read-only, but its method is {}.", route.method);
        report.warn(at, message, "Remove the mark if it changes anything.");
    }
}

fn hints(entry: &ToolEntry, report: &mut Report) -> Hints {
    let none = AnnotationsEntry::default();
    let stated = entry.annotations.get().unwrap_or(&none);
    let read_only = entry.read_only.value.or(stated.read_only.value).unwrap_or(false);
    if let Some((at, _)) = stated.read_only.given().filter(|(_, hint)| **hint != read_only) {
        report.error(at, "`readOnlyHint` contradicts `read_only`.", "Keep the one that is true of the tool.");
    }
    if let Some(at) = stated.destructive.at.filter(|_| read_only && stated.destructive.is_true()) {
        report.error(at, "A read-only tool cannot be destructive.", "Keep the one that is true of the tool.");
    }
    Hints {
        read_only,
        destructive: stated.destructive.value.unwrap_or(!read_only),
        idempotent: stated.idempotent.value.unwrap_or(read_only),
        open_world: stated.open_world.value.unwrap_or(!entry.read_only.is_true()),
    }
}

fn dedupe(name: &str, entry: &ToolEntry, hints: Hints, sent: &Sent, report: &mut Report) -> Option<Dedupe> {
    let written = match entry.dedupe.get() {
        None => return Some(Dedupe::default()),
        Some(DedupeSetting::Off) => return None,
        Some(DedupeSetting::On(written)) => written,
    };
    if hints.read_only {
        refuse_unfit(&[("dedupe", entry.dedupe.at)], "a read, whose results `cache` can reuse", report);
    }
    for argument in written.by.items() {
        sent.need(argument.at, argument, name, report);
    }
    Some(Dedupe { by: written.by.values(), window: written.window.get().map(|span| span.0) })
}

/// The upstream counts by name: its URL may differ between processes, and may hold a secret.
fn definition(tool: &Tool) -> String {
    let schema = keywords::without_prose(&Value::Object((**tool.input.schema()).clone()));
    let claims = tool.from_claims.iter().map(|(argument, claim)| (argument.clone(), claim.as_str().into())).collect();
    let digest = Digest::new("definition").text(&tool.upstream.name).text(&tool.target.to_string());
    let what = digest.text(tool.result.into()).value(&schema).object(&tool.fixed).object(&claims).finish();
    // What was approved for a staging server must not run in production.
    format!("{what}@{}", Digest::new("address").text(&tool.upstream.url).finish())
}
