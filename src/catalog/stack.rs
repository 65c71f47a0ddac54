//! Room for other crates' recursion, whose depth the input decides.

use std::thread;

use super::report::{Flaw, flaw};

/// Only reserved, not used. Dropping a jq value takes stack in proportion to its depth, which only the steps bound.
const SIZE: usize = 512 << 20;

/// Runs `work` on a thread with a deep stack.
pub fn with_room<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T, Flaw> {
    let roomy = thread::Builder::new().name("deep-stack".into()).stack_size(SIZE);
    let result = thread::scope(|scope| roomy.spawn_scoped(scope, work).ok()?.join().ok());
    result.ok_or_else(|| flaw("The thread that reads this failed.", "Check the limits on threads and address space."))
}
