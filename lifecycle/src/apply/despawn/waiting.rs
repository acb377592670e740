//! Despawns that wait for a spawn which a queue may be holding back.
//!
//! A flush looks up the ids that it has spawned from lanes, so its cost does not grow with the
//! number of despawns that wait. What Bevy's own commands spawn is not known, so a flush that runs
//! some of those looks at every target.

use core::{
    mem,
    sync::atomic::{AtomicBool, AtomicUsize, Ordering},
};

use bevy_ecs::{entity::EntityHashMap, prelude::*};

use crate::buffer::{Flagged, Work};

/// A world's waiting despawns, shared with each of its shared queues.
#[derive(Default)]
pub(crate) struct Waiting {
    targets: Flagged<Targets>,
    /// How many queues hold work that came under a budget, or during their own flush.
    backlogs: AtomicUsize,
    /// How many flushes of shared queues are under way. It changes only under `&mut World`.
    depth: AtomicUsize,
    /// Whether they, or one that ended in a panic, may have spawned ids that are not known.
    blind: AtomicBool,
}

/// The entities that those despawns are for.
#[derive(Default)]
struct Targets {
    /// Each with its place in the call order.
    unspawned: EntityHashMap<usize>,
    arrived: Vec<(usize, Entity)>,
    added: usize,
    /// How many were left by the last look at all of them.
    checked: usize,
}

impl Work for Targets {
    fn pending(&self) -> usize {
        self.unspawned.len() + self.arrived.len()
    }
}

impl Targets {
    fn extract_spawned(&mut self, world: &World) -> Vec<(usize, Entity)> {
        let is_spawned = |target: &Entity, _: &mut _| world.entities().get(*target) != Ok(None);
        let spawned = self.unspawned.extract_if(is_spawned);
        let spawned = spawned.map(|(target, place)| (place, target)).collect();
        self.checked = self.unspawned.len();
        spawned
    }
}

impl Waiting {
    pub(crate) fn count_backlog(&self, begins: bool) {
        match begins {
            true => self.backlogs.fetch_add(1, Ordering::AcqRel),
            false => self.backlogs.fetch_sub(1, Ordering::AcqRel),
        };
    }

    fn has_backlog(&self) -> bool {
        self.backlogs.load(Ordering::Acquire) > 0
    }

    pub(crate) fn any(&self) -> bool {
        self.targets.is_raised()
    }

    /// Keeps the despawn of an id that is not spawned yet, if some queue has a backlog.
    pub(crate) fn add(&self, target: Entity) {
        if self.has_backlog() {
            self.targets.update(|targets| {
                targets.unspawned.entry(target).or_insert(targets.added);
                targets.added += 1;
            });
        }
    }

    /// Forgets every target, since the world may give out their ids anew.
    pub(crate) fn clear(&self) {
        self.targets.update(|targets| *targets = Targets::default());
    }

    /// Whether a flush that ended in a panic may have left targets that have arrived.
    pub(crate) fn is_overdue(&self) -> bool {
        self.any() && self.blind.load(Ordering::Relaxed)
    }

    pub(crate) fn begin_flush(&self, world: &World) {
        self.depth.fetch_add(1, Ordering::Relaxed);
        let has_doubled = |it: &mut Targets| it.unspawned.len() > 2 * it.checked;
        if self.any() && self.targets.update(has_doubled) {
            self.forget_spawned(world);
        }
    }

    /// An entity that has arrived some other way was never held back: its despawn came too early.
    fn forget_spawned(&self, world: &World) {
        if self.depth.load(Ordering::Relaxed) == 1 && !self.blind.load(Ordering::Relaxed) {
            self.targets.update(|it| it.extract_spawned(world));
        }
    }

    /// To be called before a flush runs some of Bevy's own commands.
    pub(crate) fn expect_unknown_ids(&self, world: &World) {
        if self.any() {
            self.forget_spawned(world);
        }
        self.blind.store(true, Ordering::Relaxed);
    }

    pub(crate) fn note_spawned(&self, ids: &[Entity]) {
        self.targets.update(|targets| {
            let arrivals =
                (ids.iter()).filter_map(|&id| Some((targets.unspawned.remove(&id)?, id)));
            targets.arrived.extend(arrivals);
        });
    }

    pub(crate) fn end_flush(&self, panicked: bool) {
        self.depth.fetch_sub(1, Ordering::Relaxed);
        self.blind.fetch_or(panicked, Ordering::Relaxed);
    }

    /// Takes the targets that have been spawned, in call order. With no backlog, the rest never
    /// will be.
    pub(crate) fn take_arrivals(&self, world: &World) -> Vec<Entity> {
        // In a nested flush, a despawn could come between a spawn and the inserts chained to it.
        if self.depth.load(Ordering::Relaxed) > 0 {
            return Vec::new();
        }
        let blind = self.blind.swap(false, Ordering::Relaxed);
        if !self.any() {
            return Vec::new();
        }
        let mut arrivals = self.targets.update(|targets| {
            let mut arrivals = mem::take(&mut targets.arrived);
            if blind {
                arrivals.extend(targets.extract_spawned(world));
            }
            if !self.has_backlog() {
                *targets = Targets::default();
            }
            arrivals
        });
        arrivals.sort_unstable();
        arrivals.into_iter().map(|(_, target)| target).collect()
    }
}
