//! One flush of a recycling queue, and what it remembers for the next.

use bevy_ecs::prelude::*;
use bevy_platform::cell::SyncCell;

use super::{
    RecycleCounters, Roster,
    advice::{self, Advice},
    births::{Births, Kinship},
    roster::Member,
};
#[cfg(feature = "time")]
use crate::lifetime::DespawnAfter;
use crate::{
    apply::{self, Applier, Callers, Operation, Origin},
    bundle::{Effect, UNNAMED},
    journal::{Buffer, Retention},
    plan::{ChangeOrder, Outfit, Pairing, Refusal},
    report::{self, Outcome, Stopwatch, Tally},
};

/// After this many flushes, idle ones too, the table of births is looked at.
const TIDY_EVERY: u32 = 64;
/// Stands for a retired entity that is not to be despawned.
const SPARED: Entity = Entity::PLACEHOLDER;

/// What a recycling queue keeps from one flush to the next.
pub(super) struct Recycler {
    pub(super) births: Births,
    pairing: Pairing,
    advice: Advice,
    despawns: SyncCell<Buffer>,
    /// For the lists of retired entities.
    retention: Retention,
    flushes: u32,
}

/// What a flush has taken out of its queue.
pub(super) struct Job {
    pub(super) member: &'static Member,
    /// The number of the call that flushes all of the world's recycling queues.
    pub(super) round: u32,
    pub(super) values: Box<Buffer>,
    pub(super) retired: Vec<Entity>,
    pub(super) counters: RecycleCounters,
}

impl Recycler {
    pub(super) fn new(world: &World) -> Self {
        Self {
            births: Births::default(),
            pairing: Pairing::new(world),
            advice: Advice::default(),
            despawns: SyncCell::new(Buffer::default()),
            retention: Retention::default(),
            flushes: 0,
        }
    }

    /// A queue can be moved to another world, where its ids mean nothing.
    pub(super) fn is_for(&self, world: &World) -> bool {
        self.pairing.is_for(world)
    }

    pub(super) fn apply(&mut self, world: &mut World, job: &mut Job) {
        world.flush();
        let (mut stopwatch, before) = (Stopwatch::start(), job.counters);
        let spawn = Operation::new(job.member.reusable.spawn, Callers::QUIET, Origin::UNKNOWN);
        // Reuse changes the order of queries, and by more where fewer observers prevent it.
        let is_exact = ChangeOrder::is_exact(world);
        let is_unpacked = spawn.effect == Effect::Derived && !is_exact;
        let offered = self.offer(world, job, is_exact);
        // Before any value, so that the game's watchers see the old go before the new come.
        if !self.despawns.get().journal.is_empty() {
            self.despawns.get().apply(world);
        }
        #[cfg(feature = "time")]
        self.restart_lifetimes(world);

        if is_unpacked {
            self.place_archetypes(world, job, &spawn, Pairing::has_offers);
        } else if self.pairing.has_offers() {
            self.reuse_plain(world, job, &spawn);
        }
        let reused = job.counters.reused - before.reused;
        let blocked = self.pairing.end() as u64;
        job.counters.watched += blocked;
        job.counters.surplus += offered - reused - blocked;
        let mut tally = Tally::default();
        tally.add(Outcome::Reused, reused as usize);
        tally.book(world);

        self.despawn_rest(world, &job.retired);
        if is_unpacked {
            self.place_archetypes(world, job, &spawn, |_| true);
        }
        job.values.apply_rest(world, |world, ids| {
            let outfit = self.plain_outfit(world, &spawn);
            self.note_spawns(&mut job.counters, ids, outfit);
        });

        self.births.bound(world);
        let (name, cause) = ((job.member.name)(), advice::main_cause(job.counters));
        self.advice.review(world, name, job.counters, &self.pairing);
        let values = [reused, job.counters.spawned - before.spawned];
        report::book_recycling(world, name, values, stopwatch.lap(), cause, |world| {
            advice::explain(world, cause, &self.pairing)
        });
        if self.rest(&mut job.retired) {
            self.births.tidy(world);
        }
    }

    /// Offers each retired entity for reuse, and returns how many were accepted. The despawns of
    /// those that are refused are recorded.
    fn offer(&mut self, world: &World, job: &mut Job, is_exact: bool) -> u64 {
        let (keep, mut accepted) = (Roster::keep(world, job.member), 0);
        self.pairing.begin(keep);
        for (place, entity) in job.retired.iter_mut().enumerate() {
            // One that is not spawned yet stays in the list, so that its despawn can wait for it.
            let Ok(location) = world.entities().get_spawned(*entity) else {
                continue;
            };
            let answer = match self.births.retire(*entity, job.round) {
                Kinship::Own(_) if is_exact => Err(Refusal::Unsuited),
                Kinship::Own(outfit) => {
                    let key = (location.archetype_id, outfit);
                    self.pairing.offer(world, (*entity, place), key, keep)
                }
                Kinship::Foreign if Roster::has_reused(world, *entity, job.round) => {
                    self.births.remove(core::mem::replace(entity, SPARED));
                    continue;
                }
                Kinship::Foreign => Err(Refusal::Foreign),
                Kinship::Repeat => {
                    *entity = SPARED;
                    continue;
                }
            };
            match answer {
                Ok(()) => accepted += 1,
                Err(refusal) => {
                    *job.counters.of(refusal) += 1;
                    self.despawns.get().journal.despawn(*entity);
                }
            }
        }
        accepted
    }

    /// The outfit of every value, if the type has no optional fields and no other effect.
    fn plain_outfit(&mut self, world: &World, spawn: &Operation) -> Outfit {
        let id = (spawn.shape.ty.id_in(world)).filter(|_| spawn.effect == Effect::None);
        match id.and_then(|id| world.bundles().get(id)) {
            Some(bundle) => self.pairing.outfit(bundle.explicit_components()),
            None => Outfit::UNKNOWN,
        }
    }

    /// A lifetime that is only required or kept would end the new value at once.
    #[cfg(feature = "time")]
    fn restart_lifetimes(&mut self, world: &mut World) {
        let Some(id) = world
            .component_id::<DespawnAfter>()
            .filter(|_| self.is_for(world))
        else {
            return;
        };
        self.pairing.for_each_keeping(world, id, |world, entity| {
            if let Some(mut lifetime) = world.get_mut::<DespawnAfter>(entity) {
                lifetime.restart();
            }
        });
    }

    /// Applies values without optional fields, for as long as there are entities for them.
    fn reuse_plain(&mut self, world: &mut World, job: &mut Job, spawn: &Operation) {
        let (outfit, reusable) = (self.plain_outfit(world, spawn), &job.member.reusable);
        let cx = &mut Applier::new(world);
        while job.values.has_pending()
            && let Some(mut matched) = self.pairing.find(cx.world, outfit)
        {
            if matched.overwrites {
                cx.catch(|cx| {
                    let mut writer = reusable.writer(cx.world, matched.archetype);
                    while job.values.has_pending()
                        && let Some((entity, place)) = matched.next(writer.world())
                    {
                        job.note_reuse(place);
                        writer.write(entity, matched.upcoming(), job.values.take_value());
                    }
                });
            } else if let Some((entity, place)) = matched.next(cx.world) {
                let value = job.values.take_value();
                let insert = |cx: &mut Applier| reusable.insert(cx.world, entity, value);
                if apply::reinsert(cx, &matched, entity, insert) {
                    job.note_reuse(place);
                }
            }
        }
    }

    /// Applies values with optional fields one by one, for as long as `goes_on` says.
    fn place_archetypes(
        &mut self,
        world: &mut World,
        job: &mut Job,
        spawn: &Operation,
        goes_on: fn(&Pairing) -> bool,
    ) {
        let cx = &mut Applier::new(world);
        while job.values.has_pending() && goes_on(&self.pairing) {
            let value = job.values.take_value();
            if let Err(entity) = apply::unpack(cx, spawn, value) {
                self.note_spawns(&mut job.counters, &[entity], Outfit::UNKNOWN);
                continue;
            }
            let outfit = self.pairing.outfit(cx.merger().0.components());
            let matched = self.pairing.find(cx.world, outfit);
            let Some(((entity, place), matched)) =
                matched.and_then(|mut it| Some((it.next(cx.world)?, it)))
            else {
                let entity = apply::spawn_unpacked(cx);
                self.note_spawns(&mut job.counters, &[entity], outfit);
                continue;
            };
            if matched.outfit != outfit {
                self.births.add(entity, outfit);
            }
            if apply::reuse_unpacked(cx, &matched, entity) {
                job.note_reuse(place);
            }
        }
    }

    fn despawn_rest(&mut self, world: &mut World, retired: &[Entity]) {
        let despawns = self.despawns.get();
        for &entity in retired.iter().filter(|&&entity| entity != SPARED) {
            self.births.remove(entity);
            if world.entities().contains(entity) {
                despawns.journal.despawn(entity);
            }
        }
        despawns.apply(world);
    }

    fn note_spawns(&mut self, counters: &mut RecycleCounters, ids: &[Entity], outfit: Outfit) {
        self.births.reserve(ids.len());
        for &entity in ids.iter().filter(|&&entity| entity != UNNAMED) {
            self.births.add(entity, outfit);
            counters.spawned += 1;
        }
    }

    /// Notes a flush that has found nothing, and returns whether [`Births::tidy`] is due.
    #[inline]
    pub(super) fn idle(&mut self, retired: &mut Vec<Entity>) -> bool {
        self.despawns.get().rest();
        self.rest(retired)
    }

    #[inline]
    fn rest(&mut self, retired: &mut Vec<Entity>) -> bool {
        let limit = self.retention.note_flush(retired.len());
        retired.clear();
        // Each has had a place in the pairing too, of twice the size.
        if limit.is_some_and(|limit| 3 * retired.capacity() * size_of::<Entity>() > limit) {
            *retired = Vec::new();
            self.pairing.reset();
        }
        self.flushes = self.flushes.wrapping_add(1);
        self.flushes.is_multiple_of(TIDY_EVERY) && self.births.is_large()
    }
}

impl Job {
    #[inline]
    fn note_reuse(&mut self, place: usize) {
        self.retired[place] = SPARED;
        self.counters.reused += 1;
    }
}
