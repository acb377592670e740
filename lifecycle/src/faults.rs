//! Hands what goes wrong in a change to the world's error handler, as Bevy does for a command.

use core::{any::Any, cell::Cell, panic::AssertUnwindSafe};
use std::panic::{catch_unwind, resume_unwind};

use bevy_ecs::{
    bundle::NoBundleEffect, entity::SpawnError, error::ErrorContext, prelude::*, utils::DebugName,
};

/// The handler decides whether the flush goes on.
#[cold]
pub(crate) fn panicked(world: &mut World, payload: Box<dyn Any + Send>, name: DebugName) {
    let error = BevyError::panic("Command panicked", payload);
    world.fallback_error_handler()(error, ErrorContext::Command { name });
}

#[inline]
pub(crate) fn catch<F: FnOnce(&mut World)>(world: &mut World, change: F) {
    if let Err(payload) = catch_unwind(AssertUnwindSafe(|| change(world))) {
        panicked(world, payload, DebugName::type_name::<F>());
    }
}

#[cold]
pub(crate) fn spawn_failed(world: &mut World, error: SpawnError) {
    let name = DebugName::borrowed("spawn");
    world.fallback_error_handler()(error.into(), ErrorContext::Command { name });
}

/// [`World::spawn_batch`] for up to `count` bundles, which stops at a panic. The first ids go to `ids`.
///
/// When it is dropped, Bevy's batch spawns the rest and runs commands. That must not happen while
/// unwinding, where a second panic would abort.
#[inline]
pub(crate) fn spawn_batch<B: Bundle<Effect: NoBundleEffect>>(
    world: &mut World,
    count: usize,
    ids: &mut [Entity],
    mut next: impl FnMut() -> Option<B>,
) {
    let stopped = Cell::new(false);
    let mut batch =
        world.spawn_batch((0..count).map_while(|_| if stopped.get() { None } else { next() }));
    let spawned = catch_unwind(AssertUnwindSafe(|| {
        let mut ids = ids.iter_mut();
        for id in &mut batch {
            if let Some(slot) = ids.next() {
                *slot = id;
            }
        }
    }));
    stopped.set(true);
    drop(batch);
    spawned.unwrap_or_else(|payload| resume_unwind(payload));
}
