//! What the queues that are plain resources share.

use core::{any::TypeId, fmt, mem};

use bevy_ecs::{component::Mutable, prelude::*};
use bevy_platform::cell::SyncCell;

use crate::{
    apply::{Manner, apply_run, orphans},
    buffer::{Call, Journal, Lane},
    ledger::Ledger,
    report,
    unwind::{attempt, resume},
};

/// A journal behind `&mut`, whose length is its dirty flag. It has no stretches.
#[derive(Default)]
pub(crate) struct OwnedQueue {
    journal: Option<SyncCell<Box<Journal>>>,
    len: usize,
}

impl fmt::Debug for OwnedQueue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} changes", self.len)
    }
}

impl OwnedQueue {
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// The lane for one more change.
    #[inline]
    pub(crate) fn record(&mut self, call: &Call) -> &mut Lane {
        self.len += 1;
        let journal = (self.journal).get_or_insert_with(|| SyncCell::new(Box::default()));
        journal.get().record(*call, false)
    }

    pub(crate) fn lanes(&mut self) -> &mut [Lane] {
        (self.journal.as_mut()).map_or(&mut [], |it| &mut it.get().lanes)
    }

    /// Notes a flush after which it is empty.
    pub(crate) fn rest(&mut self) {
        self.len = 0;
        if let Some(journal) = &mut self.journal {
            journal.get().rest();
        }
    }

    /// Applies all changes, and adds the ids of the spawns to `ids`. A panic that the error handler
    /// lets through costs the remaining ones, as in Bevy.
    pub(crate) fn flush(&mut self, world: &mut World, mut ids: Option<&mut Vec<Entity>>) {
        let mut queue = mem::take(self);
        if let Some(journal) = queue.journal.as_mut().filter(|_| queue.len > 0) {
            let journal = journal.get();
            world.flush();
            let apply = |world: &mut World| {
                while let Some(&run) = journal.pending().first() {
                    let lane = &mut journal.lanes[run.lane().expect("there are no stretches")];
                    let (start, count) = (lane.values.taken(), run.count as usize);
                    ids.is_some().then(|| lane.want_ids());
                    apply_run(world, lane, count, Manner::default());
                    if let Some(ids) = &mut ids {
                        ids.extend_from_slice(lane.targets(start..start + count));
                    }
                    journal.advance(count);
                }
            };
            report::scope(world, |world| orphans::enforce(world, &mut None, apply));
        }
        queue.rest();
        *self = queue;
    }

    /// Keeps an empty queue for its memory, unless its flush has made another necessary.
    pub(crate) fn take_back(&mut self, empty: Self) {
        self.journal = self.journal.take().or(empty.journal);
    }

    /// Flushes the queue in resource `R`, and returns whether it held work. The resource stays in
    /// the world meanwhile, so that observers can add to it. A call from within that flush does
    /// nothing, as it would overtake it.
    pub(super) fn flush_resource<R: Resource<Mutability = Mutable>>(
        world: &mut World,
        queue_of: impl Fn(&mut R) -> &mut Self,
    ) -> bool {
        let Some(mut resource) = world.get_resource_mut::<R>() else {
            return false;
        };
        let queue = queue_of(resource.bypass_change_detection());
        if queue.len == 0 {
            queue.rest();
            return false;
        }
        exclusively(world, TypeId::of::<R>(), |world| {
            let mut queue = mem::take(queue_of(world.resource_mut::<R>().into_inner()));
            queue.flush(world, None);
            if let Some(resource) = world.get_resource_mut::<R>() {
                queue_of(resource.into_inner()).take_back(queue);
            }
        })
    }
}

pub(crate) fn is_flushing(world: &World, resource: TypeId) -> bool {
    Ledger::get(world).is_some_and(|ledger| ledger.flushing.contains(&resource))
}

/// Runs the `flush` of a resource queue unless one is under way, and returns whether it has.
pub(crate) fn exclusively(world: &mut World, id: TypeId, flush: impl FnOnce(&mut World)) -> bool {
    if is_flushing(world, id) {
        return false;
    }
    Ledger::with(world, |ledger| ledger.flushing.push(id));
    let outcome = attempt(|| flush(world));
    Ledger::with(world, |ledger| ledger.flushing.pop());
    resume(outcome);
    true
}
