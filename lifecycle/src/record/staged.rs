//! The parameters of staged systems, which submit to a shared queue when the system returns.
//!
//! They ask for no sync point, and use no resource that another system could conflict with.

use core::marker::PhantomData;
use std::sync::Arc;

use bevy_ecs::{prelude::*, system::SystemParam, utils::Parallel};

use super::{DeferredCommands, DeferredParallelCommands, Ids, PerThread, Route, Threads};
use crate::{
    buffer::{Journal, Origin, Shelves},
    compat::resident::can_hold,
    queues::{EntityQueue, Registry, SharedQueue},
};

/// What a staged system has recorded in this turn, on one thread.
#[derive(Default)]
pub(super) struct Turn {
    journal: Journal,
    shelves: Shelves,
}

impl Turn {
    pub(super) fn recorder<'w, 's>(
        &'s mut self,
        is_budgeted: bool,
        (allocator, entities): Ids<'w>,
    ) -> DeferredCommands<'w, 's> {
        let mut lender = self.shelves.lender();
        let bevy = Commands::new_from_entities(lender.lend(1), allocator, entities);
        self.journal.is_budgeted = is_budgeted;
        let route = Route {
            journal: Some(&mut self.journal),
            lender,
            ..Route::of_system(Origin::UNKNOWN, allocator)
        };
        DeferredCommands::new(bevy, route)
    }
}

/// What a staged system keeps for one such parameter.
struct Producer<Q, T> {
    queue: Arc<SharedQueue>,
    turns: T,
    name: PhantomData<fn() -> Q>,
}

impl<Q: 'static, T: PerThread<Turn>> FromWorld for Producer<Q, T> {
    fn from_world(world: &mut World) -> Self {
        if can_hold::<EntityQueue<Q>>(world) {
            world.init_resource::<EntityQueue<Q>>();
        }
        Self {
            queue: Registry::queue::<Q>(world),
            turns: T::default(),
            name: PhantomData,
        }
    }
}

impl<Q, T: PerThread<Turn>> Producer<Q, T> {
    fn submit(&mut self) {
        for Turn { journal, shelves } in self.turns.each() {
            self.queue.submit(journal, shelves);
        }
    }
}

/// The parameter that a staged system takes in place of `Commands`.
#[derive(SystemParam)]
pub struct StagedCommands<'w, 's, Q: 'static> {
    producer: Local<'s, Producer<Q, Turn>>,
    ids: Ids<'w>,
}

impl<'w, Q: 'static> StagedCommands<'w, '_, Q> {
    /// The recorder for the system's body.
    pub fn recorder(&mut self) -> DeferredCommands<'w, '_> {
        let Producer { queue, turns, .. } = &mut *self.producer;
        turns.recorder(queue.is_budgeted(), self.ids)
    }
}

impl<Q: 'static> Drop for StagedCommands<'_, '_, Q> {
    fn drop(&mut self) {
        self.producer.submit();
    }
}

/// The parameter that a staged system takes in place of `ParallelCommands`.
#[derive(SystemParam)]
pub struct StagedParallelCommands<'w, 's, Q: 'static> {
    producer: Local<'s, Producer<Q, Parallel<Turn>>>,
    ids: Ids<'w>,
}

impl<'w, Q: 'static> StagedParallelCommands<'w, '_, Q> {
    /// The recorder for the system's body.
    pub fn recorder(&mut self) -> DeferredParallelCommands<'w, '_> {
        let Producer { queue, turns, .. } = &*self.producer;
        let threads = Threads::Staged(turns, queue.is_budgeted());
        DeferredParallelCommands::new(threads, Origin::UNKNOWN, self.ids)
    }
}

impl<Q: 'static> Drop for StagedParallelCommands<'_, '_, Q> {
    fn drop(&mut self) {
        self.producer.submit();
    }
}
