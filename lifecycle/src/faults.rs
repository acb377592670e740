//! Hands what goes wrong in a change to the world's error handler, as Bevy does for a command.

use core::{any::Any, cell::Cell, panic::AssertUnwindSafe};
use std::panic::{catch_unwind, resume_unwind};

use bevy_ecs::{
    bundle::NoBundleEffect, entity::SpawnError, error::ErrorContext, prelude::*, utils::DebugName,
};

/// Hands a panic to the error handler, which decides whether the flush goes on.
#[cold]
pub(crate) fn panicked(world: &mut World, payload: Box<dyn Any + Send>, name: DebugName) {
    let error = BevyError::panic("Command panicked", payload);
    world.fallback_error_handler()(error, ErrorContext::Command { name });
}

/// Runs `change` as Bevy runs a command. A flush that has an `Applier` uses that type's `catch`,
/// which also notes the panic.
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

/// [`World::spawn_batch`] for as many bundles as are `left`, which stops at a panic. The first ids
/// go to `ids`.
///
/// When it is dropped, Bevy's batch spawns the rest and runs commands. That must not happen while
/// unwinding, where a second panic would abort.
#[inline]
pub(crate) fn spawn_batch<B: Bundle<Effect: NoBundleEffect>>(
    world: &mut World,
    left: &Cell<usize>,
    ids: &mut [Entity],
    next: impl FnMut() -> Option<B>,
) {
    let mut batch = world.spawn_batch(Feed { left, next });
    let panic = drain(&mut || batch.next(), left, ids);
    drop(batch);
    if let Some(payload) = panic {
        resume_unwind(payload);
    }
}

#[inline(never)]
fn drain(
    spawn: &mut dyn FnMut() -> Option<Entity>,
    left: &Cell<usize>,
    ids: &mut [Entity],
) -> Option<Box<dyn Any + Send>> {
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        for slot in ids {
            let Some(id) = spawn() else { return };
            *slot = id;
        }
        while spawn().is_some() {}
    }));
    left.set(0);
    outcome.err()
}

/// An iterator over `next` that ends once `left` is zero.
struct Feed<'a, F> {
    left: &'a Cell<usize>,
    next: F,
}

impl<B, F: FnMut() -> Option<B>> Iterator for Feed<'_, F> {
    type Item = B;

    #[inline]
    fn next(&mut self) -> Option<B> {
        self.left.set(self.left.get().checked_sub(1)?);
        (self.next)()
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (0, Some(self.left.get()))
    }
}
