//! W3C trace context: a call is one span, in the client's trace if it sent one.

use std::{collections::HashMap, fmt, sync::OnceLock};

use opentelemetry::{
    Context, KeyValue, SpanId, TraceFlags, TraceId,
    propagation::TextMapPropagator,
    trace::{Span as _, SpanKind, Status, TraceContextExt, Tracer},
};
use opentelemetry_sdk::{
    propagation::TraceContextPropagator,
    trace::{SdkTracer, Span},
};

use super::observe::Observation;

/// Set if traces are exported. Without it, the context is still passed on.
pub static TRACER: OnceLock<SdkTracer> = OnceLock::new();

pub struct Trace {
    pub trace_id: TraceId,
    span_id: SpanId,
    flags: TraceFlags,
    span: Option<Box<Span>>,
}

impl Trace {
    /// A malformed `traceparent` starts a new trace, as the standard asks.
    pub fn continuing(traceparent: Option<&str>) -> Self {
        let parent = traceparent.map_or_else(Context::new, |text| {
            let headers = HashMap::from([("traceparent".to_owned(), text.to_owned())]);
            TraceContextPropagator::new().extract_with_context(&Context::new(), &headers)
        });
        if let Some(tracer) = TRACER.get() {
            let span =
                tracer.span_builder("tools/call").with_kind(SpanKind::Server).start_with_context(tracer, &parent);
            let own = span.span_context();
            let (trace_id, span_id, flags) = (own.trace_id(), own.span_id(), own.trace_flags());
            return Self { trace_id, span_id, flags, span: Some(Box::new(span)) };
        }
        // Nobody hears of a span made here, so n8n's spans hang from the client's own.
        match parent.span().span_context() {
            theirs if theirs.is_valid() => {
                Self { trace_id: theirs.trace_id(), span_id: theirs.span_id(), flags: theirs.trace_flags(), span: None }
            }
            _ => Self {
                trace_id: fastrand::u128(1..).into(),
                span_id: fastrand::u64(1..).into(),
                flags: TraceFlags::SAMPLED,
                span: None,
            },
        }
    }

    /// The names follow OpenTelemetry's conventions for MCP where it has them.
    pub fn end(self, seen: &Observation) {
        let Some(mut span) = self.span.filter(|span| span.is_recording()) else { return };
        let reply = seen.reply;
        span.update_name(format!("tools/call {}", seen.tool));
        span.set_attributes([
            KeyValue::new("mcp.method.name", "tools/call"),
            KeyValue::new("gen_ai.tool.name", seen.tool.to_owned()),
            KeyValue::new("hookgate.client", seen.caller.label().to_owned()),
            KeyValue::new("hookgate.call.state", reply.state.as_str()),
            KeyValue::new("hookgate.call.replayed", reply.is_replay),
            KeyValue::new("hookgate.call.cached", reply.is_cached),
        ]);
        span.set_attributes(reply.record.iter().map(|record| KeyValue::new("hookgate.call.id", record.id.clone())));
        if let Some(code) = reply.code.map(<&str>::from) {
            span.set_attribute(KeyValue::new("error.type", code));
            span.set_status(Status::error(code));
        }
    }
}

/// As a `traceparent` for the next hop.
impl fmt::Display for Trace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "00-{}-{}-{:02x}", self.trace_id, self.span_id, self.flags)
    }
}
