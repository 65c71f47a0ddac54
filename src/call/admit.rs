//! The checks that every call passes before anything else happens.

use std::sync::Arc;

use serde_json::Value;
use tokio::sync::mpsc::UnboundedSender;

use super::{Live, trace::Trace};
use crate::{
    catalog::{Access, Catalog, Tool},
    domain::{Caller, Code, Fault, Object, Progress, REPEAT_OF},
    upstream::check_arguments,
};

const MAX_SUPPLIED_KEY: usize = 1024;

/// A call as a client made it.
pub struct Request {
    pub caller: Arc<Caller>,
    pub tool: String,
    pub arguments: Object,
    pub idempotency_key: Option<Value>,
    pub traceparent: Option<String>,
    /// Goes to n8n's test URL.
    pub test: bool,
    /// Hears of the call's progress for as long as the client waits.
    pub progress: Option<UnboundedSender<Progress>>,
}

/// Why a caller cannot use a tool.
pub enum Unavailable {
    /// There is none, or the caller must not learn of it.
    NoSuchTool,
    /// It needs all of these scopes.
    LacksScope(Vec<String>),
}

/// A call whose caller may use the tool and whose arguments fit it. Only `admit` can make one.
pub struct Admitted {
    pub live: Arc<Live>,
    pub tool: Arc<Tool>,
    pub caller: Arc<Caller>,
    pub caller_id: String,
    /// Exactly what is sent.
    pub arguments: Arc<Object>,
    /// The digest of what the caller gave.
    pub given: String,
    pub repeat_of: Option<String>,
    pub supplied_key: Option<String>,
    pub traceparent: String,
    pub test: bool,
    _checked: (),
}

/// A tool that its caller may use. Only `permit` can make one.
pub struct Permit(Arc<Tool>);

impl Request {
    pub fn new(caller: Arc<Caller>, tool: impl Into<String>, arguments: Object) -> Self {
        let tool = tool.into();
        Self { caller, tool, arguments, idempotency_key: None, traceparent: None, test: false, progress: None }
    }
}

impl Permit {
    pub fn tool(&self) -> &Arc<Tool> {
        &self.0
    }
}

pub fn permit(catalog: &Catalog, caller: &Caller, name: &str) -> Result<Permit, Unavailable> {
    let tool = catalog.tool(name).ok_or(Unavailable::NoSuchTool)?;
    match catalog.access(caller, tool) {
        Access::Granted => Ok(Permit(tool.clone())),
        Access::LacksScope => Err(Unavailable::LacksScope(tool.scopes.clone())),
        Access::Hidden => Err(Unavailable::NoSuchTool),
    }
}

pub fn admit(live: Arc<Live>, Permit(tool): Permit, request: Request, trace: &Trace) -> Result<Admitted, Fault> {
    let Request { caller, arguments: mut given, test, .. } = request;
    let repeat_of = if tool.takes_repeat_of() { repeat_of(&mut given)? } else { None };
    let supplied_key = request.idempotency_key.map(supplied_key).transpose()?.flatten();
    let checked = tool.input.admit(given).map_err(|why| Code::InvalidArguments.because(why))?;

    let mut arguments = checked.filled;
    arguments.extend(tool.fixed.clone());
    arguments.extend(bound_claims(&live.catalog, &caller, &tool)?);
    check_arguments(&tool.target, &arguments)?;
    Ok(Admitted {
        live,
        tool,
        caller_id: caller.id(),
        caller,
        arguments: Arc::new(arguments),
        given: checked.given_digest,
        repeat_of,
        supplied_key,
        traceparent: trace.to_string(),
        test,
        _checked: (),
    })
}

/// The arguments that come from the caller's claims. An empty claim counts as missing: to a query it may mean "all".
pub fn bound_claims(catalog: &Catalog, caller: &Caller, tool: &Tool) -> Result<Object, Fault> {
    let is_empty = |value: &Value| value.is_null() || *value == "" || value.as_array().is_some_and(Vec::is_empty);
    let bind = |(argument, claim): (&String, &String)| {
        let value = catalog.claims_of(caller).and_then(|claims| claims.get(claim)).filter(|value| !is_empty(value));
        let missing = || format!("This tool needs the claim \"{claim}\", which your credential does not carry.");
        Ok((argument.clone(), value.ok_or_else(|| Code::Misconfigured.because(missing()))?.clone()))
    };
    tool.from_claims.iter().map(bind).collect()
}

/// Models fill an optional argument with `null` or `""`.
fn repeat_of(given: &mut Object) -> Result<Option<String>, Fault> {
    match given.shift_remove(REPEAT_OF) {
        None | Some(Value::Null) => Ok(None),
        Some(Value::String(id)) => Ok(Some(id.trim().to_owned()).filter(|id| !id.is_empty())),
        Some(_) => Err(Code::InvalidArguments.because("`repeat_of` must be the id of an earlier call, or left out.")),
    }
}

fn supplied_key(key: Value) -> Result<Option<String>, Fault> {
    match key {
        Value::Null => Ok(None),
        Value::Number(number) => Ok(Some(number.to_string())),
        Value::String(key) if key.len() <= MAX_SUPPLIED_KEY => Ok(Some(key).filter(|key| !key.trim().is_empty())),
        _ => Err(Code::InvalidArguments
            .because(format!("An idempotency key must be text of at most {MAX_SUPPLIED_KEY} bytes."))),
    }
}
