//! The recorders as system parameters whose changes land at the next sync point.

#![expect(unsafe_code, reason = "`SystemParam` is an unsafe trait")]

use bevy_ecs::{
    change_detection::Tick,
    prelude::*,
    system::{
        ReadOnlySystemParam, SystemAccess, SystemMeta, SystemParam, SystemParamValidationError,
    },
    utils::Parallel,
    world::{DeferredWorld, unsafe_world_cell::UnsafeWorldCell},
};

use super::{DeferredCommands, DeferredParallelCommands, Recording, Tape, Threads};

/// The state of [`DeferredCommands`].
pub struct CommandsState(Recording<Tape>);

/// The state of [`DeferredParallelCommands`].
pub struct ParallelState(Recording<Parallel<Tape>>);

macro_rules! param {
    ($param:ident, $state:ident, |$recording:ident, $ids:ident| $new:expr) => {
        // SAFETY: Like `Commands`, this reads only `Entities` and the id allocator, and declares the
        // shared access to the world's metadata that this takes.
        unsafe impl SystemParam for $param<'_, '_> {
            type State = $state;
            type Item<'w, 's> = $param<'w, 's>;

            fn init_state(world: &mut World) -> $state {
                $state(Recording::new(world))
            }

            fn init_access(
                state: &$state,
                meta: &mut SystemMeta,
                access: &mut SystemAccess,
                world: &mut World,
            ) {
                access.require_shared_access::<Self>(meta);
                state.0.declare(meta, world);
            }

            fn apply(state: &mut $state, meta: &SystemMeta, world: &mut World) {
                state.0.apply(meta, world);
            }

            fn queue(state: &mut $state, _: &SystemMeta, world: DeferredWorld) {
                state.0.queue(world);
            }

            #[inline]
            unsafe fn get_param<'w, 's>(
                $state($recording): &'s mut $state,
                _: &SystemMeta,
                world: UnsafeWorldCell<'w>,
                _: Tick,
            ) -> Result<Self::Item<'w, 's>, SystemParamValidationError> {
                let $ids = (world.entity_allocator(), world.entities());
                Ok($new)
            }
        }

        // SAFETY: The world is only read.
        unsafe impl ReadOnlySystemParam for $param<'_, '_> {}
    };
}

param!(DeferredCommands, CommandsState, |it, ids| {
    let origin = it.origin();
    it.tapes.get().recorder(origin, ids)
});
param!(DeferredParallelCommands, ParallelState, |it, ids| {
    let origin = it.origin();
    DeferredParallelCommands::new(Threads::System(it.tapes.get(), &it.flag), origin, ids)
});
