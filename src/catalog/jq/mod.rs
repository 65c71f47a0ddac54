//! `jq` programs, with no access to the process and with limits on time, stack and size.

mod limits;
mod program;
mod values;

use std::sync::Arc;

use jaq_core::{Ctx, Filter, Vars};
use limits::{Budget, Limited, Meter, Overrun};
use serde_json::Value;

use super::{report::Flaw, stack::with_room};

#[derive(Clone)]
pub struct Jq {
    source: Arc<str>,
    filter: Arc<Filter<Limited>>,
}

impl Jq {
    pub(super) fn new(source: &str) -> Result<Self, Flaw> {
        // The parser and the compiler recurse once for each level, and for each term of a chain.
        let filter = with_room(|| program::compile(source))??;
        Ok(Self { source: source.into(), filter: Arc::new(filter) })
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    /// The program's one output, or else an array of all of them. Blocks for up to about a second.
    pub fn run(&self, input: &Value) -> Result<Value, String> {
        // Most runs are short enough for any stack. The others start again on one with room for what they may build.
        let result = self.attempt(input, Budget::BRIEF).or_else(|overrun| match overrun {
            Overrun::Steps | Overrun::Stack => {
                with_room(|| self.attempt(input, Budget::full(input))).map_err(|_| Overrun::Crash)?
            }
            other => Err(other),
        });
        result.unwrap_or_else(|overrun| Err(overrun.to_string()))
    }

    fn attempt(&self, input: &Value, budget: Budget) -> Result<Result<Value, String>, Overrun> {
        let meter = Meter::new(&self.filter.lut, budget);
        limits::catch(|| {
            let mut room = limits::MAX_BYTES;
            let outputs = self.filter.id.run((Ctx::<Limited>::new(&meter, Vars::new([])), values::from_json(input)));
            let as_json = |output: jaq_json::ValX| values::to_json(&output.map_err(values::describe)?, 1, &mut room);
            let mut outputs = outputs.map(as_json).collect::<Result<Vec<_>, _>>()?;
            Ok(if outputs.len() == 1 { outputs.remove(0) } else { outputs.into() })
        })
    }
}
