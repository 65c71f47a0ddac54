//! jaq has no limits of its own. It does ask for its table of terms at each step, and that is where they are checked.

use std::{
    cell::Cell,
    panic::{self, AssertUnwindSafe},
    time::{Duration, Instant},
};

use jaq_core::{DataT, Lut, data::HasLut};
use jaq_json::Val;
use serde_json::Value;

/// Of any string or array on the way, and of the output.
pub const MAX_BYTES: usize = 128 << 20;

const MAX_TIME: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum Overrun {
    #[error("The jq program ran for too long.")]
    Time,
    #[error("The jq program ran for too long.")]
    Steps,
    #[error("The jq program recursed too deeply.")]
    Stack,
    #[error("The jq program built a value that is too large.")]
    Size,
    #[error("The jq program could not be run.")]
    Crash,
}

impl Overrun {
    /// Unwinds to `catch`, past any `try` in the program and without the panic hook.
    pub fn stop(self) -> ! {
        panic::resume_unwind(Box::new(self))
    }
}

pub fn catch<T>(run: impl FnOnce() -> T) -> Result<T, Overrun> {
    panic::catch_unwind(AssertUnwindSafe(run)).map_err(|cause| cause.downcast().map_or(Overrun::Crash, |cause| *cause))
}

#[derive(Clone, Copy)]
pub struct Budget {
    steps: usize,
    stack: usize,
}

impl Budget {
    pub const BRIEF: Self = Self { steps: if cfg!(debug_assertions) { 500 } else { 3000 }, stack: 128 << 10 };

    pub fn full(input: &Value) -> Self {
        Self { steps: 2_000_000 + 100 * count(input), stack: 32 << 20 }
    }
}

fn count(value: &Value) -> usize {
    1 + match value {
        Value::Array(items) => items.iter().map(count).sum(),
        Value::Object(object) => object.values().map(count).sum(),
        Value::String(text) => text.len() / 16,
        _ => 0,
    }
}

pub struct Meter<'a> {
    lut: &'a Lut<Limited>,
    budget: Budget,
    steps: Cell<usize>,
    started: Instant,
    stack_base: usize,
}

impl<'a> Meter<'a> {
    pub fn new(lut: &'a Lut<Limited>, budget: Budget) -> Self {
        Self { lut, budget, steps: Cell::new(0), started: Instant::now(), stack_base: stack_position() }
    }

    pub fn step(&self) {
        let steps = self.steps.get() + 1;
        self.steps.set(steps);
        if steps > self.budget.steps {
            Overrun::Steps.stop();
        }
        if stack_position().abs_diff(self.stack_base) > self.budget.stack {
            Overrun::Stack.stop();
        }
        if steps.is_multiple_of(16) && self.started.elapsed() > MAX_TIME {
            Overrun::Time.stop();
        }
    }
}

fn stack_position() -> usize {
    let marker = 0_u8;
    std::ptr::from_ref(std::hint::black_box(&marker)).addr()
}

pub struct Limited;

impl DataT for Limited {
    type V<'a> = Val;
    type Data<'a> = &'a Meter<'a>;
}

impl<'a> HasLut<'a, Limited> for &'a Meter<'a> {
    fn lut(&self) -> &'a Lut<Limited> {
        self.step();
        self.lut
    }
}
