//! The recorder for parallel iteration.

use bevy_ecs::{prelude::*, utils::Parallel};

use super::{DeferredCommands, Ids, Replaces, Sealed, Tape, Turn, begin};
use crate::{buffer::Origin, compat::DirtyFlag};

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
    threads: Threads<'s>,
    origin: &'static Origin,
    introduced: bool,
    ids: Ids<'w>,
}

/// Where each thread records.
pub(super) enum Threads<'s> {
    System(&'s Parallel<Tape>, &'s DirtyFlag),
    /// With whether the queue has a budget.
    Staged(&'s Parallel<Turn>, bool),
}

impl<'w, 's> DeferredParallelCommands<'w, 's> {
    pub(super) fn new(threads: Threads<'s>, origin: &'static Origin, ids: Ids<'w>) -> Self {
        Self {
            threads,
            origin,
            introduced: false,
            ids,
        }
    }

    /// Calls `f` with this thread's commands, like [`ParallelCommands::command_scope`].
    pub fn command_scope<R>(&self, f: impl FnOnce(DeferredCommands) -> R) -> R {
        let Self { origin, ids, .. } = *self;
        let call = |recorder: DeferredCommands| f(begin::<Commands, _>(recorder, origin));
        match self.threads {
            Threads::System(tapes, flag) => tapes.scope(|tape| {
                tape.streak.flag.get_or_insert_with(|| flag.clone());
                call(tape.recorder(origin, ids))
            }),
            Threads::Staged(turns, budgeted) => turns.scope(|it| call(it.recorder(budgeted, ids))),
        }
    }
}

impl Replaces<ParallelCommands<'_, '_>> for DeferredParallelCommands<'_, '_> {
    fn introduce(&mut self, origin: &'static Origin) {
        if !core::mem::replace(&mut self.introduced, true) {
            self.origin = origin;
        }
    }
}

impl Replaces<DeferredParallelCommands<'_, '_>> for DeferredParallelCommands<'_, '_> {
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
