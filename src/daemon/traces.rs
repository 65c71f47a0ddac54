//! Exporting traces over OTLP, by the standard `OTEL_*` variables.

use std::{env, time::Duration};

use anyhow::{Context, Result, ensure};
use opentelemetry::trace::TracerProvider;
use opentelemetry_otlp::SpanExporter;
use opentelemetry_sdk::{Resource, trace::SdkTracerProvider};

use crate::call::TRACER;

const FLUSH_WITHIN: Duration = Duration::from_secs(2);

/// Dropping it sends the last spans.
pub struct Traces(SdkTracerProvider);

/// Off unless an endpoint or the exporter is named, so that nothing is sent anywhere unasked.
pub fn start_traces() -> Result<Option<Traces>> {
    let setting = |name| env::var(name).ok().map(|value| value.trim().to_lowercase()).filter(|value| !value.is_empty());
    let for_traces =
        |key| setting(format!("OTEL_EXPORTER_OTLP_TRACES_{key}")).or(setting(format!("OTEL_EXPORTER_OTLP_{key}")));
    let is_wanted = match setting("OTEL_TRACES_EXPORTER".into()) {
        Some(exporters) => exporters.split(',').any(|exporter| exporter.trim() == "otlp"),
        None => for_traces("ENDPOINT").is_some(),
    };
    if !is_wanted || setting("OTEL_SDK_DISABLED".into()).is_some_and(|is| is == "true") {
        return Ok(None);
    }
    ensure!(
        for_traces("PROTOCOL").is_none_or(|protocol| protocol == "http/protobuf"),
        "Traces are sent as http/protobuf. Set OTEL_EXPORTER_OTLP_PROTOCOL to that, and use the collector's HTTP port."
    );

    let exporter = SpanExporter::builder().with_http().build().context("the OTEL_* variables cannot be used")?;
    let is_named = setting("OTEL_SERVICE_NAME".into()).is_some()
        || setting("OTEL_RESOURCE_ATTRIBUTES".into()).is_some_and(|all| all.contains("service.name="));
    let resource = if is_named { Resource::builder() } else { Resource::builder().with_service_name("hookgate") };
    let provider = SdkTracerProvider::builder().with_batch_exporter(exporter).with_resource(resource.build()).build();
    let _ = TRACER.set(provider.tracer("hookgate"));
    Ok(Some(Traces(provider)))
}

impl Drop for Traces {
    fn drop(&mut self) {
        let _ = self.0.shutdown_with_timeout(FLUSH_WITHIN);
    }
}
