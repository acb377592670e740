//! Bevy's `spawn_batch` across a panic. `tests/behaviour/trusted_panics.rs` covers it.
//!
//! A batch takes all of its ids at once. One that ends early frees the unused ones into the list
//! that it is still reading them from, and so gives an id to two entities. One that is dropped
//! while unwinding spawns the rest there. So a batch either runs to its end, or is never dropped.

use core::mem::ManuallyDrop;

use bevy_ecs::{
    bundle::NoBundleEffect,
    error::{ErrorContext, ErrorHandler},
    prelude::*,
    utils::DebugName,
};

use crate::unwind::attempt;

/// Spawns each bundle, and writes the first ids to `ids`. A panic goes to the error handler.
pub(crate) fn spawn_batch(
    world: &mut World,
    bundles: impl ExactSizeIterator<Item: Bundle<Effect: NoBundleEffect>>,
    ids: &mut [Entity],
) {
    let handler = world.fallback_error_handler();
    let mut batch = ManuallyDrop::new(world.spawn_batch(bundles));
    drain(&mut || batch.next(), ids, handler);
    drop(ManuallyDrop::into_inner(batch));
}

#[inline(never)]
fn drain(spawn: &mut dyn FnMut() -> Option<Entity>, ids: &mut [Entity], handler: ErrorHandler) {
    let mut ids = ids.iter_mut();
    let mut go_on = || {
        while let (place, Some(id)) = (ids.next(), spawn()) {
            if let Some(place) = place {
                *place = id;
            }
        }
    };
    while let Err(payload) = attempt(&mut go_on) {
        let name = DebugName::borrowed("spawn");
        let error = BevyError::panic("Command panicked", payload);
        handler(error, ErrorContext::Command { name });
    }
}
