//! A world's shared queues, by name.

use core::any::{TypeId, type_name};
use std::sync::Arc;

use bevy_ecs::{prelude::*, utils::prelude::ShortName};

use super::{SharedQueue, Staged};

/// Outlives the `EntityQueue` resources, so that systems and handles keep working when one is
/// removed or replaced. It goes only with the world, and then closes them all.
#[derive(Resource, Default)]
pub(crate) struct Registry(Vec<(TypeId, Arc<SharedQueue>)>);

impl Registry {
    /// The queue named `Q`, created on first use.
    pub(crate) fn queue<Q: 'static>(world: &mut World) -> Arc<SharedQueue> {
        if let Some(queue) = Self::find::<Q>(world) {
            return queue.clone();
        }
        let flush_name = if TypeId::of::<Q>() == TypeId::of::<Staged>() {
            "flush_entity_queues".to_owned()
        } else {
            format!("flush_queue::<{}>", ShortName(type_name::<Q>()))
        };
        let queue = Arc::new(SharedQueue::new(world, flush_name));
        let mut registry = world.get_resource_or_init::<Self>();
        registry.0.push((TypeId::of::<Q>(), queue.clone()));
        queue
    }

    #[inline]
    pub(super) fn find<Q: 'static>(world: &World) -> Option<&Arc<SharedQueue>> {
        let queues = &world.get_resource::<Self>()?.0;
        let (_, queue) = queues.iter().find(|(name, _)| *name == TypeId::of::<Q>())?;
        Some(queue)
    }

    /// Every queue, in the order of their creation.
    pub(crate) fn all(world: &World) -> impl Iterator<Item = &Arc<SharedQueue>> {
        let queues = world.get_resource::<Self>().into_iter();
        queues
            .flat_map(|registry| &registry.0)
            .map(|(_, queue)| queue)
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        for (_, queue) in &self.0 {
            queue.close();
        }
    }
}
