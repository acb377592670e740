//! The `system_commands` span of Bevy's `trace` feature.

#![expect(unsafe_code, reason = "a command must be `'static`")]

use core::{mem, panic::AssertUnwindSafe};
use std::panic::{catch_unwind, resume_unwind};

use bevy_ecs::{
    change_detection::Tick,
    prelude::*,
    system::{SystemBuffer, SystemMeta, SystemStateFlags},
    utils::DebugName,
    world::CommandQueue,
};

/// Whether a `SystemMeta` holds spans.
const TRACING: bool = size_of::<SystemMeta>() > size_of::<(DebugName, SystemStateFlags, Tick)>();

/// Only Bevy's own buffers can enter that span, so with the feature on, `apply` runs as a command.
#[inline]
pub(super) fn in_commands_span(
    meta: &SystemMeta,
    world: &mut World,
    mut apply: impl FnMut(&mut World) + Send,
) {
    if const { !TRACING } {
        return apply(world);
    }
    // The error handler has seen such a panic already.
    let mut outcome = Ok(());
    let mut command = |world: &mut World| outcome = catch_unwind(AssertUnwindSafe(|| apply(world)));
    let command: &mut (dyn FnMut(&mut World) + Send) = &mut command;
    let mut queue = CommandQueue::silent();
    // SAFETY: Only the lifetime changes. The queue holds the only copy, and is dropped first.
    let command: &'static mut (dyn FnMut(&mut World) + Send) = unsafe { mem::transmute(command) };
    queue.push(command);
    SystemBuffer::apply(&mut queue, meta, world);
    drop(queue);
    outcome.unwrap_or_else(|payload| resume_unwind(payload));
}
