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
use bevy_platform::cell::SyncCell;

use super::{DeferredCommands, DeferredParallelCommands, begin, span::in_commands_span};
use crate::{
    apply::Origin,
    journal::{DirtyFlag, Pool, Setup},
    ledger::Ledger,
    report::{self, Outcome, Tally, reasons},
    schedule::probe,
};

/// One pool, or one for each thread.
pub(super) trait Pools: Default + Send {
    fn each(&mut self) -> impl Iterator<Item = &mut Pool>;
}

impl Pools for Pool {
    #[inline]
    fn each(&mut self) -> impl Iterator<Item = &mut Pool> {
        core::iter::once(self)
    }
}

impl Pools for Parallel<Pool> {
    fn each(&mut self) -> impl Iterator<Item = &mut Pool> {
        self.iter_mut()
    }
}

/// What a system keeps for one such parameter.
struct Recording<P: Pools> {
    pools: SyncCell<P>,
    flag: DirtyFlag,
    setup: Setup,
    /// Bevy's name for the system, in case the attribute does not supply one.
    origin: Option<&'static Origin>,
}

impl<P: Pools> Recording<P> {
    fn new(world: &mut World) -> Self {
        let flag = DirtyFlag::default();
        let setup = Setup {
            flag: Some(flag.clone()),
            abandoned: Some(Ledger::with(world, |ledger| ledger.abandoned.clone())),
        };
        // Applying even an empty buffer runs the commands that wait in the world's own queue.
        let mut pools = P::default();
        pools.each().for_each(|pool| _ = pool.buffer(&setup));
        Self {
            pools: SyncCell::new(pools),
            setup,
            flag,
            origin: None,
        }
    }

    #[inline]
    fn origin(&mut self, meta: &SystemMeta) -> &'static Origin {
        // Without Bevy's `debug` feature a name is empty, and reads as a placeholder.
        if !reasons::has_names() {
            return Origin::UNKNOWN;
        }
        self.origin.get_or_insert_with(|| begin::named(meta.name()))
    }

    #[inline]
    fn apply(&mut self, world: &mut World) {
        if self.has_work() {
            self.apply_work(world);
        } else {
            report::count(world, Outcome::Skipped);
            self.pools.get().each().for_each(|pool| pool.idle(world));
        }
        if let Some(abandoned) = self.setup.abandoned.as_ref().filter(|it| it.any()) {
            abandoned.free(world);
        }
    }

    #[inline(never)]
    fn apply_work(&mut self, world: &mut World) {
        /// A panic in one thread's changes leaves the other threads' waiting.
        struct Reflag<'a, P: Pools>(&'a mut Recording<P>);
        impl<P: Pools> Drop for Reflag<'_, P> {
            fn drop(&mut self) {
                let has_work = self.0.has_work();
                self.0.flag.set(has_work);
            }
        }

        report::count(world, Outcome::Executed);
        // `&mut self` rules out a racing push.
        self.flag.set(false);
        let guard = Reflag(self);
        (guard.0.pools.get().each()).for_each(|pool| pool.apply(world));
        core::mem::forget(guard);
    }

    #[inline]
    fn has_work(&mut self) -> bool {
        self.pools.get().each().any(|pool| pool.has_work())
    }

    #[inline]
    fn queue(&mut self, mut world: DeferredWorld) {
        let has_work = self.has_work();
        if has_work {
            self.flag.set(false);
        }
        let pools = self.pools.get().each();
        let unbatched: u32 = pools
            .map(|pool| pool.hand_over(&mut world, &self.setup))
            .sum();
        let mut tally = Tally::default();
        tally.add(Outcome::of_flush(has_work), 1);
        tally.add(Outcome::Unbatched, unbatched as usize);
        tally.book_deferred(&mut world);
    }
}

impl<P: Pools> Drop for Recording<P> {
    fn drop(&mut self) {
        if self.has_work() {
            log::warn!(
                "A system was dropped with changes that were never applied. \
                 Call `apply` on a `SystemState`, or `apply_deferred` on a system, first."
            );
        }
    }
}

/// The state of [`DeferredCommands`].
pub struct CommandsState(Recording<Pool>);

/// The state of [`DeferredParallelCommands`].
pub struct ParallelState(Recording<Parallel<Pool>>);

macro_rules! shared_methods {
    ($state:ident) => {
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
            probe::declare(&state.0.flag, meta, world);
        }

        #[inline]
        fn apply(state: &mut $state, meta: &SystemMeta, world: &mut World) {
            in_commands_span(meta, world, |world| state.0.apply(world));
        }

        #[inline]
        fn queue(state: &mut $state, _: &SystemMeta, world: DeferredWorld) {
            state.0.queue(world);
        }
    };
}

// SAFETY: Like `Commands`, this reads only `Entities` and the id allocator, and declares the shared
// access to the world's metadata that this takes.
unsafe impl SystemParam for DeferredCommands<'_, '_> {
    type State = CommandsState;
    type Item<'w, 's> = DeferredCommands<'w, 's>;

    shared_methods!(CommandsState);

    #[inline]
    unsafe fn get_param<'w, 's>(
        CommandsState(state): &'s mut CommandsState,
        meta: &SystemMeta,
        world: UnsafeWorldCell<'w>,
        _: Tick,
    ) -> Result<Self::Item<'w, 's>, SystemParamValidationError> {
        let origin = state.origin(meta);
        let buffer = state.pools.get().buffer(&state.setup);
        Ok(DeferredCommands::new(
            buffer,
            origin,
            world.entity_allocator(),
            world.entities(),
        ))
    }
}

// SAFETY: As for `DeferredCommands`.
unsafe impl SystemParam for DeferredParallelCommands<'_, '_> {
    type State = ParallelState;
    type Item<'w, 's> = DeferredParallelCommands<'w, 's>;

    shared_methods!(ParallelState);

    #[inline]
    unsafe fn get_param<'w, 's>(
        ParallelState(state): &'s mut ParallelState,
        meta: &SystemMeta,
        world: UnsafeWorldCell<'w>,
        _: Tick,
    ) -> Result<Self::Item<'w, 's>, SystemParamValidationError> {
        let origin = state.origin(meta);
        Ok(DeferredParallelCommands::new(
            state.pools.get(),
            &state.setup,
            origin,
            false,
            world.entity_allocator(),
            world.entities(),
        ))
    }
}

// SAFETY: The world is only read.
unsafe impl ReadOnlySystemParam for DeferredCommands<'_, '_> {}

// SAFETY: The world is only read.
unsafe impl ReadOnlySystemParam for DeferredParallelCommands<'_, '_> {}
