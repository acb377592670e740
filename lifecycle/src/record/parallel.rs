//! The recorder for parallel iteration.

use bevy_ecs::{
    entity::{Entities, EntityAllocator},
    prelude::*,
    utils::Parallel,
};

use super::{
    DeferredCommands,
    begin::{self, Replaces},
    sealed::Sealed,
};
use crate::{
    apply::Origin,
    journal::{Pool, Setup},
};

/// What a [`ParallelCommands`] parameter becomes under [`#[deferred]`](crate::deferred).
///
/// Each thread's changes are batched by themselves. As in Bevy, the order between threads is not
/// defined.
///
/// ```
/// # use bevy_ecs::{prelude::*, system::RunSystemOnce};
/// # use lifecycle::prelude::*;
/// # bevy_tasks::ComputeTaskPool::get_or_init(Default::default);
/// #[deferred]
/// fn reap(commands: ParallelCommands, named: Query<Entity, With<Name>>) {
///     named.par_iter().for_each(|entity| {
///         commands.command_scope(|mut commands| commands.entity(entity).despawn());
///     });
/// }
///
/// let mut world = World::new();
/// let ghost = world.spawn(Name::new("ghost")).id();
/// world.run_system_once(reap).unwrap();
/// assert!(world.get_entity(ghost).is_err());
/// ```
pub struct DeferredParallelCommands<'w, 's> {
    pools: &'s Parallel<Pool>,
    setup: &'s Setup,
    origin: &'static Origin,
    introduced: bool,
    budgeted: bool,
    allocator: &'w EntityAllocator,
    entities: &'w Entities,
}

impl<'w, 's> DeferredParallelCommands<'w, 's> {
    #[inline]
    pub(super) fn new(
        pools: &'s Parallel<Pool>,
        setup: &'s Setup,
        origin: &'static Origin,
        budgeted: bool,
        allocator: &'w EntityAllocator,
        entities: &'w Entities,
    ) -> Self {
        Self {
            pools,
            setup,
            origin,
            introduced: false,
            budgeted,
            allocator,
            entities,
        }
    }

    /// Calls `f` with this thread's commands, like [`ParallelCommands::command_scope`].
    #[inline]
    pub fn command_scope<R>(&self, f: impl FnOnce(DeferredCommands) -> R) -> R {
        self.pools.scope(|pool| {
            let buffer = pool.buffer(self.setup);
            buffer.journal.budgeted = self.budgeted;
            let recorder =
                DeferredCommands::new(buffer, self.origin, self.allocator, self.entities);
            f(begin::begin::<Commands, _>(recorder, self.origin))
        })
    }
}

impl Replaces<ParallelCommands<'_, '_>> for DeferredParallelCommands<'_, '_> {
    #[inline]
    fn introduce(&mut self, origin: &'static Origin) {
        if !core::mem::replace(&mut self.introduced, true) {
            self.origin = origin;
        }
    }
}

impl Replaces<DeferredParallelCommands<'_, '_>> for DeferredParallelCommands<'_, '_> {
    #[inline]
    fn introduce(&mut self, origin: &'static Origin) {
        Replaces::<ParallelCommands>::introduce(self, origin);
    }
}

/// Maps the `Commands` in `command_scope(|commands: Commands| ..)` to what the closure is given.
pub trait Scoped: Sealed {
    /// [`DeferredCommands`].
    type Recorder<'w, 's>;
}

impl Scoped for Commands<'_, '_> {
    type Recorder<'w, 's> = DeferredCommands<'w, 's>;
}

impl Scoped for DeferredCommands<'_, '_> {
    type Recorder<'w, 's> = DeferredCommands<'w, 's>;
}
