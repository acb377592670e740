//! All that a world's flushes go through: its shared queues by name, and its recycling queues.

use core::any::{TypeId, type_name};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use bevy_ecs::{prelude::*, utils::prelude::ShortName, world::WorldId};

use super::{SharedQueue, Staged};
use crate::{
    compat::resident,
    ledger::Ledger,
    recycle::{Drawing, Endings, Roster},
};

/// The resource that lists them. It outlives the `EntityQueue` resources, so that systems and
/// handles keep working when one is removed or replaced. It goes when the world is dropped or
/// cleared, and then closes the handles.
#[derive(Resource)]
pub(crate) struct Registry {
    world: WorldId,
    queues: Vec<(TypeId, Arc<SharedQueue>)>,
    pub(crate) recyclers: Roster,
    pub(crate) drawing: Option<Drawing>,
    pub(crate) endings: Endings,
}

/// The queues whose registry is gone, while a system still records to them. A system cannot change
/// the world, so this is where that world's next registry finds them.
fn strays() -> MutexGuard<'static, Vec<(WorldId, TypeId, Weak<SharedQueue>)>> {
    static STRAYS: Mutex<Vec<(WorldId, TypeId, Weak<SharedQueue>)>> = Mutex::new(Vec::new());
    STRAYS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn strays_of(world: &World) -> Vec<(TypeId, Arc<SharedQueue>)> {
    let strays = strays();
    let own = strays.iter().filter(|(id, ..)| *id == world.id());
    own.filter_map(|(_, name, queue)| Some((*name, queue.upgrade()?)))
        .collect()
}

impl FromWorld for Registry {
    fn from_world(world: &mut World) -> Self {
        let queues = strays_of(world);
        strays().retain(|(id, ..)| *id != world.id());
        if let Some((_, queue)) = queues.first() {
            Ledger::with(world, |ledger| queue.rejoin(ledger));
        }
        Self {
            world: world.id(),
            queues,
            recyclers: Roster::default(),
            drawing: None,
            endings: Endings::default(),
        }
    }
}

impl Registry {
    /// The queue named `Q`, created on first use.
    pub(crate) fn queue<Q: 'static>(world: &mut World) -> Arc<SharedQueue> {
        let known = Self::with(world, |it| it.find::<Q>().cloned());
        known.unwrap_or_else(|| {
            let (id, name) = (TypeId::of::<Q>(), ShortName(type_name::<Q>()).to_string());
            let flush_name = match id == TypeId::of::<Staged>() {
                true => "flush_entity_queues".to_owned(),
                false => format!("flush_queue::<{name}>"),
            };
            let queue = Arc::new(SharedQueue::new(world, name, flush_name));
            Self::with(world, |it| it.queues.push((id, queue.clone())));
            queue
        })
    }

    pub(crate) fn with<R>(world: &mut World, action: impl FnOnce(&mut Self) -> R) -> R {
        resident::with(world, action)
    }

    pub(crate) fn get(world: &World) -> Option<&Self> {
        resident::get(world)
    }

    fn was_cleared(world: &World) -> bool {
        world.component_id::<Self>().is_some() && Self::get(world).is_none()
    }

    /// Gives a world that was cleared its registry back.
    pub(super) fn recover(world: &mut World) -> Option<&Self> {
        if Self::was_cleared(world) {
            Self::with(world, |_| {});
        }
        Self::get(world)
    }

    pub(super) fn find<Q: 'static>(&self) -> Option<&Arc<SharedQueue>> {
        let (_, queue) = (self.queues.iter()).find(|(name, _)| *name == TypeId::of::<Q>())?;
        Some(queue)
    }

    /// Every queue, in the order of their creation.
    pub(crate) fn all(world: &World) -> impl Iterator<Item = &Arc<SharedQueue>> {
        let queues = Self::get(world).into_iter().flat_map(|it| &it.queues);
        queues.map(|(_, queue)| queue)
    }

    pub(super) fn has_pending(world: &World) -> bool {
        Self::all(world).any(|it| it.has_pending())
            || (Self::was_cleared(world) && strays_of(world).iter().any(|it| it.1.has_pending()))
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        let mut strays = strays();
        strays.retain(|(.., queue)| queue.strong_count() > 0);
        let in_use = self.queues.iter().filter(|it| Arc::strong_count(&it.1) > 1);
        strays.extend(in_use.map(|(name, queue)| (self.world, *name, Arc::downgrade(queue))));
        drop(strays);
        for (_, queue) in &self.queues {
            queue.close_handles();
        }
    }
}
