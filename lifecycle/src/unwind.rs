//! For tidying up however a call ends: [`attempt`] it, tidy up, and [`resume`].
//!
//! Unlike a guard's `drop`, what comes in between may borrow anything, and may panic itself.

use core::panic::AssertUnwindSafe;
use std::{
    panic::{catch_unwind, resume_unwind},
    thread,
};

pub(crate) fn attempt<R>(call: impl FnOnce() -> R) -> thread::Result<R> {
    catch_unwind(AssertUnwindSafe(call))
}

pub(crate) fn resume<R>(outcome: thread::Result<R>) -> R {
    outcome.unwrap_or_else(|payload| resume_unwind(payload))
}
