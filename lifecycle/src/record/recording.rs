//! What a system that is not staged keeps between its run and its sync point.

use core::mem;
use std::sync::OnceLock;

use bevy_ecs::{
    prelude::*,
    system::{SystemBuffer, SystemMeta},
    utils::Parallel,
    world::{CommandQueue, DeferredWorld},
};
use bevy_platform::cell::SyncCell;

use super::{DeferredCommands, Ids, Route, Streak, begin};
use crate::{
    apply::{OnDeadParent, orphans},
    buffer::{Abandoned, Origin, Retention},
    compat::{DirtyFlag, HAS_NAMES, probe},
    ledger::Ledger,
    report,
    unwind::{attempt, resume},
};

/// About how much memory a command takes.
const COMMAND_BYTES: usize = 64;

/// The changes of one system on one thread.
pub(super) struct Tape {
    queue: CommandQueue,
    pub(super) streak: Streak,
    retention: Retention,
}

impl Default for Tape {
    fn default() -> Self {
        Self {
            queue: CommandQueue::silent(),
            streak: Streak::default(),
            retention: Retention::default(),
        }
    }
}

impl Tape {
    #[inline]
    pub(super) fn recorder<'w, 's>(
        &'s mut self,
        origin: &'static Origin,
        (allocator, entities): Ids<'w>,
    ) -> DeferredCommands<'w, 's> {
        let bevy = Commands::new_from_entities(&mut self.queue, allocator, entities);
        let route = Route {
            streak: Some(&mut self.streak),
            ..Route::of_system(origin, allocator)
        };
        DeferredCommands::new(bevy, route)
    }

    /// Lets `flush` empty the queue.
    fn empty(&mut self, flush: impl FnOnce(&mut CommandQueue)) {
        let commands = mem::take(&mut self.streak.commands);
        if commands > 0 {
            (self.streak.close().into_iter()).for_each(|lane| self.queue.push(lane));
        }
        flush(&mut self.queue);
        self.streak.reserved.clear();
        self.streak.rest();
        if self.retention.releases(commands * COMMAND_BYTES) {
            (self.queue, self.streak.reserved) = (CommandQueue::silent(), Vec::new());
        }
    }
}

/// One `T`, or one for each thread.
pub(super) trait PerThread<T: 'static>: Default + Send {
    fn each(&mut self) -> impl Iterator<Item = &mut T>;
}

impl<T: Default + Send + 'static> PerThread<T> for T {
    fn each(&mut self) -> impl Iterator<Item = &mut T> {
        core::iter::once(self)
    }
}

impl<T: Send + 'static> PerThread<T> for Parallel<T> {
    fn each(&mut self) -> impl Iterator<Item = &mut T> {
        self.iter_mut()
    }
}

/// The state of one parameter.
pub(super) struct Recording<T: PerThread<Tape>> {
    pub(super) tapes: SyncCell<T>,
    pub(super) flag: DirtyFlag,
    abandoned: Abandoned,
    /// Bevy's name for the system, in case the attribute does not supply one.
    origin: OnceLock<&'static Origin>,
}

impl<T: PerThread<Tape>> Recording<T> {
    pub(super) fn new(world: &mut World) -> Self {
        let (mut tapes, flag) = (T::default(), DirtyFlag::default());
        (tapes.each()).for_each(|it| it.streak.flag = Some(flag.clone()));
        Self {
            tapes: SyncCell::new(tapes),
            flag,
            abandoned: Ledger::abandoned(world),
            origin: OnceLock::new(),
        }
    }

    pub(super) fn declare(&self, meta: &mut SystemMeta, world: &mut World) {
        if HAS_NAMES {
            self.origin.get_or_init(|| begin::named(meta.name()));
        }
        probe::declare(&self.flag, meta, world);
    }

    pub(super) fn origin(&self) -> &'static Origin {
        self.origin.get().unwrap_or(&Origin::UNKNOWN)
    }

    pub(super) fn apply(&mut self, meta: &SystemMeta, world: &mut World) {
        let has_work = self.has_work();
        report::count(world, |it| report::count_flush(it, has_work));
        // Applying even an empty queue runs the commands that wait in the world's own.
        let mut apply = |world: &mut World| {
            for tape in self.tapes.get().each() {
                tape.empty(|queue| SystemBuffer::apply(queue, meta, world));
            }
        };
        if !has_work {
            apply(world);
        } else {
            // Bevy begins with this too. A panic in it must leave the tapes as they are.
            world.flush();
            let outcome =
                attempt(|| report::scope(world, |it| orphans::enforce(it, &mut None, apply)));
            // A panic costs the rest of one thread's changes, and leaves the other threads' waiting.
            if outcome.is_err() {
                self.abandon(|tape| tape.streak.commands == 0);
            }
            let has_work = self.has_work();
            self.flag.set(has_work);
            resume(outcome);
        }
        self.abandoned.free(world);
    }

    /// Moves the work to the world's own command queue, for observers and one-shot systems, which
    /// get no `&mut World`.
    pub(super) fn queue(&mut self, mut world: DeferredWorld) {
        let has_work = self.has_work();
        if report::IS_ON
            && let Some(mut ledger) = world.get_resource_mut::<Ledger>()
        {
            (ledger.counters.iter_mut()).for_each(|it| report::count_flush(it, has_work));
        }
        let tapes = self.tapes.get().each();
        if !has_work {
            return tapes.for_each(|tape| tape.empty(|_| {}));
        }
        self.flag.set(false);
        let despawns = OnDeadParent::despawns(&world);
        let hand_over = |commands: &mut Commands, queue: &mut CommandQueue| {
            if !despawns {
                return commands.append(queue);
            }
            let mut queue = mem::replace(queue, CommandQueue::silent());
            commands.queue(move |world: &mut World| {
                orphans::enforce(world, &mut None, |world| queue.apply(world));
            });
        };
        report::scope_commands(&mut world.commands(), |commands| {
            tapes.for_each(|tape| tape.empty(|queue| hand_over(commands, queue)));
        });
    }

    fn has_work(&mut self) -> bool {
        self.tapes.get().each().any(|tape| tape.streak.commands > 0)
    }

    /// Has the next flush free the ids of those tapes whose changes are dropped.
    fn abandon(&mut self, is_dropped: impl Fn(&Tape) -> bool) {
        for tape in self.tapes.get().each().filter(|it| is_dropped(it)) {
            tape.streak.close();
            self.abandoned.adopt(tape.streak.reserved.drain(..));
        }
    }
}

impl<T: PerThread<Tape>> Drop for Recording<T> {
    fn drop(&mut self) {
        if self.has_work() {
            self.abandon(|_| true);
            log::warn!(
                "A system was dropped with changes that were never applied. \
                 Call `apply` on a `SystemState`, or `apply_deferred` on a system, first."
            );
        }
    }
}
