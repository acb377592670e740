//! The parameters of staged systems, which submit to a shared queue when the system returns.
//!
//! They ask for no sync point, and use no resource that another system could conflict with.

use core::marker::PhantomData;
use std::sync::Arc;

use bevy_ecs::{
    entity::{Entities, EntityAllocator},
    prelude::*,
    system::SystemParam,
    utils::Parallel,
};

use super::{DeferredCommands, DeferredParallelCommands, param::Pools};
use crate::{
    apply::Origin,
    journal::Pool,
    queues::{EntityQueue, Registry, SharedQueue, Turns},
    resident::can_hold,
};

/// What a staged system keeps for one such parameter.
struct Producer<Q, P> {
    queue: Arc<SharedQueue>,
    pools: P,
    turns: Turns,
    name: PhantomData<fn() -> Q>,
}

impl<Q: 'static, P: Pools> FromWorld for Producer<Q, P> {
    fn from_world(world: &mut World) -> Self {
        if can_hold::<EntityQueue<Q>>(world) {
            world.init_resource::<EntityQueue<Q>>();
        }
        Self {
            queue: Registry::queue::<Q>(world),
            pools: P::default(),
            turns: Turns::default(),
            name: PhantomData,
        }
    }
}

impl<Q, P: Pools> Producer<Q, P> {
    #[inline]
    fn submit(&mut self) {
        self.queue.submit(self.pools.each(), &mut self.turns);
    }
}

/// The parameter that a staged system takes in place of `Commands`.
#[derive(SystemParam)]
pub struct StagedCommands<'w, 's, Q: 'static> {
    producer: Local<'s, Producer<Q, Pool>>,
    allocator: &'w EntityAllocator,
    entities: &'w Entities,
}

impl<'w, Q: 'static> StagedCommands<'w, '_, Q> {
    /// The recorder for the system's body.
    #[inline]
    pub fn recorder(&mut self) -> DeferredCommands<'w, '_> {
        let Producer { queue, pools, .. } = &mut *self.producer;
        let buffer = pools.buffer(queue.setup());
        buffer.journal.budgeted = queue.is_budgeted();
        DeferredCommands::new(buffer, Origin::UNKNOWN, self.allocator, self.entities)
    }
}

impl<Q: 'static> Drop for StagedCommands<'_, '_, Q> {
    #[inline]
    fn drop(&mut self) {
        self.producer.submit();
    }
}

/// The parameter that a staged system takes in place of `ParallelCommands`.
#[derive(SystemParam)]
pub struct StagedParallelCommands<'w, 's, Q: 'static> {
    producer: Local<'s, Producer<Q, Parallel<Pool>>>,
    allocator: &'w EntityAllocator,
    entities: &'w Entities,
}

impl<'w, Q: 'static> StagedParallelCommands<'w, '_, Q> {
    /// The recorder for the system's body.
    pub fn recorder(&mut self) -> DeferredParallelCommands<'w, '_> {
        let Producer { queue, pools, .. } = &*self.producer;
        DeferredParallelCommands::new(
            pools,
            queue.setup(),
            Origin::UNKNOWN,
            queue.is_budgeted(),
            self.allocator,
            self.entities,
        )
    }
}

impl<Q: 'static> Drop for StagedParallelCommands<'_, '_, Q> {
    fn drop(&mut self) {
        self.producer.submit();
    }
}
