//! One flush of a recycling queue, and what it remembers for the next.

use core::mem;

use bevy_ecs::{prelude::*, relationship::RelationshipHookMode};

use super::{
    Advice, Births, Kinship, Member, Newborns, Outfit, Pairing, Refusal, Roster, State, advice,
    drawn, fit,
    reuse::{self, Newcomers},
};
use crate::{
    apply::{
        ChangeOrder, Manner, apply_one, apply_run, catch,
        orphans::{self, parents},
    },
    buffer::{Call, End, Lane, ParentPlace, Retention, Shape, Site, UNNAMED},
    bundle::Effect,
    compat::renderer::Bounds,
    queues::OwnedQueue,
    report,
    unwind::{attempt, resume},
};

/// From this many retired entities, it pays to put a long list of children in order once.
const MANY: usize = 8;
const DESPAWN: Call = Call::new(Shape::DESPAWN, None);
/// After this many flushes, idle ones too, the table of births is looked at.
const TIDY_EVERY: u32 = 64;
/// Stands for a retired entity that is not to be despawned.
const SPARED: Entity = Entity::PLACEHOLDER;

/// What a recycling queue keeps from one flush to the next.
#[derive(Default)]
pub(super) struct Recycler {
    pub(super) births: Births,
    pub(super) pairing: Pairing,
    advice: Advice,
    despawns: OwnedQueue,
    newcomers: Newcomers,
    /// Those that have been reused in this flush.
    bounded: Vec<(Entity, Bounds)>,
    newborns: Newborns,
    /// For the lists of retired entities.
    retention: Retention,
    flushes: u32,
}

impl Recycler {
    /// The `job` is what the flush has taken out of the queue.
    pub(super) fn flush(&mut self, world: &mut World, job: &mut State) {
        let before = job.counters;
        let site = Site {
            system: (job.member.name)(),
            location: None,
            operation: report::RECYCLE,
        };
        world.flush();
        self.newborns.0.clear();
        report::scope(world, |world| {
            report::begin(world, site);
            let apply = |world: &mut World| report::scope(world, |it| self.apply(it, job));
            orphans::enforce(world, &mut None, apply);

            let reused = job.counters.reused - before.reused;
            let spawned = job.counters.spawned - before.spawned;
            let figures = [reused + spawned, spawned].map(|it| it as usize);
            let cause = advice::main_cause(job.counters);
            report::count(world, |it| it.reused += reused);
            report::book(world, site, figures, cause, |world| {
                advice::explain(world, job.member, cause, &self.pairing)
            });
        });
        job.values.rest();
        self.births.bound(world);
        (self.advice).review(world, job.member, job.counters, &self.pairing);
        self.advice.review_losses(job.member, self.births.losses);
        if self.rest(&mut job.retired) {
            self.births.tidy(world);
        }
    }

    fn apply(&mut self, world: &mut World, job: &mut State) {
        // Reuse changes the order of queries, and by more where fewer observers prevent it.
        let offered = self.offer(world, job, ChangeOrder::is_exact(world));
        // Before any value, so that the game's watchers see the old go before the new come.
        self.despawn(world);
        #[cfg(feature = "time")]
        if !job.member.renews() {
            super::lifetime::restart(world, &job.retired);
        }

        let before = job.counters.reused;
        let has_values = job.values.len() > 0;
        if has_values {
            let place = self.disown_retired_parents(world, job);
            let outcome = attempt(|| self.reuse(world, job, place));
            self.newcomers.settle(world);
            drawn::doubt_bounds(world, &mut self.bounded);
            resume(outcome);
        }
        let blocked = self.pairing.end() as u64;
        job.counters.watched += blocked;
        job.counters.surplus += offered - (job.counters.reused - before) - blocked;

        for &entity in job.retired.iter().filter(|&&entity| entity != SPARED) {
            self.births.remove(entity);
            if world.entities().contains(entity) {
                self.despawns.record(&DESPAWN).push_list(Some(entity), End);
            }
        }
        self.despawn(world);
        if has_values {
            self.spawn(world, job, usize::MAX);
        }
        if self.pairing.is_for(world) {
            let is_retired = |world: &World, entity| self.is_retired(world, entity, job.round);
            (self.newborns).unlink(world, self.pairing.outfits.all_components(), is_retired);
            self.newborns.follow(world, mem::take(&mut job.sequels));
        }
    }

    fn despawn(&mut self, world: &mut World) {
        if self.despawns.len() > 0 {
            self.despawns.flush(world, None);
        }
    }

    /// Offers each retired entity for reuse, and returns how many were accepted. The despawns of
    /// those that are refused are recorded.
    fn offer(&mut self, world: &mut World, job: &mut State, is_exact: bool) -> u64 {
        let mut accepted = 0;
        self.pairing.begin(world, job.member);
        for (place, entity) in job.retired.iter_mut().enumerate() {
            // One that is not spawned yet stays in the list, so that its despawn can wait for it.
            let Ok(location) = world.entities().get_spawned(*entity) else {
                continue;
            };
            let answer = match self.births.retire(*entity, job.round) {
                Kinship::Own(_) if is_exact => Err(Refusal::Unsuited),
                Kinship::Own(outfit) => {
                    let key = (location.archetype_id, outfit);
                    let is_needed = accepted < job.values.len() as u64;
                    (self.pairing).offer(world, (*entity, place), key, job.member, is_needed)
                }
                Kinship::Foreign if Roster::has_reused(world, *entity, job.round) => {
                    self.births.remove(mem::replace(entity, SPARED));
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
                    self.despawns.record(&DESPAWN).push_list(Some(*entity), End);
                }
            }
        }
        accepted
    }

    /// Returns where the values have their parent.
    fn disown_retired_parents(&mut self, world: &mut World, job: &mut State) -> ParentPlace {
        let shape = job.values.lanes()[0].call.shape;
        // The first goes alone even if another world has made its type known, to get the same ids.
        if job.counters.spawned == 0 || parents::known_place(world, shape).is_none() {
            self.spawn_alone(world, job);
        }
        let place = parents::known_place(world, shape).unwrap_or(ParentPlace::NOWHERE);
        let (lane, mut staying) = (&mut job.values.lanes()[0], None);
        for value in (0..lane.pending()).take_while(|_| place != ParentPlace::NOWHERE) {
            let parent = lane.values.peek(value).parent(place);
            if let Some(parent) = parent.filter(|it| Some(**it) != staying) {
                self.disown(world, parent, job.member, job.round);
                staying = Some(*parent);
            }
        }
        place
    }

    fn is_retired(&self, world: &World, entity: Entity, round: u32) -> bool {
        self.births.was_retired_in(entity, round) || Roster::has_reused(world, entity, round)
    }

    /// A parent that retires is dead to the new values, even if its id lives on. Only `with_child`
    /// means its next life.
    fn disown(&self, world: &World, parent: &mut Entity, member: &Member, round: u32) {
        if !member.is_child() && self.is_retired(world, *parent, round) {
            let earlier = parent.generation().after_versions(u32::MAX);
            *parent = Entity::from_index_and_generation(parent.index(), earlier);
        }
    }

    /// Applies values for as long as entities wait. One that none of them suits is spawned.
    fn reuse(&mut self, world: &mut World, job: &mut State, place: ParentPlace) {
        let are_many = job.retired.len() >= MANY;
        // The last outfit, and whether it can be overwritten.
        let mut judged = (Outfit::UNKNOWN, false);
        while let [lane, ..] = job.values.lanes()
            && lane.pending() > 0
            && self.pairing.has_offers(world)
        {
            let value = lane.values.peek(0);
            let outfit = self.pairing.outfits.of(world, &value);
            let parent = value.parent(place).copied();
            let has_home = parent.is_none_or(|it| world.entities().contains_spawned(it));
            let found = has_home.then(|| self.pairing.find(world, outfit));
            let Some(Some(mut found)) = found else {
                self.newcomers.settle(world);
                self.spawn(world, job, 1);
                continue;
            };
            let bounds = found.bounds;
            let mut note_reuse = |place: usize| {
                let entity = mem::replace(&mut job.retired[place], SPARED);
                self.bounded.extend(bounds.map(|it| (entity, it)));
                job.counters.reused += 1;
            };
            if judged.0 != outfit {
                judged = (outfit, fit::can_overwrite(world, found.components));
            }
            let differs = found.outfit != outfit || found.next_is_touched(world);
            if !differs && judged.1 {
                let start = self.newborns.0.len();
                reuse::overwrite(world, lane, &mut found, |lane: &mut Lane, entity, place| {
                    self.newborns.name(job.member, lane.values.peek(0), entity);
                    note_reuse(place);
                });
                if let Some(renewal) = found.renewal {
                    (self.newborns.0[start..].iter()).for_each(|&it| renewal.renew(world, it));
                }
            } else if let Some((entity, place)) = found.waiting.next(world) {
                if found.outfit != outfit {
                    self.births.add(entity, outfit);
                }
                let hooks = parent.map_or(RelationshipHookMode::Run, |parent| {
                    // Skipping holds for the hooks of every relationship.
                    let may_skip = are_many && fit::relationships(world, found.components) == 1;
                    self.newcomers.add(world, entity, parent, may_skip)
                });
                self.newborns.name(job.member, lane.values.peek(0), entity);
                let value = lane.values.take().with_shape(job.member.insert);
                if reuse::reinsert(world, entity, value, &found, hooks, differs) {
                    note_reuse(place);
                }
            }
            self.newborns.close_tick(world);
        }
    }

    /// Spawns the next values, `limit` of them at most.
    fn spawn(&mut self, world: &mut World, job: &mut State, limit: usize) {
        let lane = &mut job.values.lanes()[0];
        let count = lane.pending().min(limit);
        self.births.reserve(count);
        if (lane.call.shape.effect)() == Effect::Derived || job.member.renews() || count == 0 {
            return (0..count).for_each(|_| self.spawn_alone(world, job));
        }
        let (outfits, start) = (&mut self.pairing.outfits, lane.values.taken());
        let mut outfit = Outfit::UNKNOWN;
        catch(world, |it| outfit = outfits.of(it, &lane.values.peek(0)));
        lane.want_ids();
        apply_run(world, lane, count, Manner::default());
        for &id in (lane.targets(start..start + count).iter()).filter(|&&id| id != UNNAMED) {
            self.births.add(id, outfit);
            job.counters.spawned += 1;
        }
    }

    /// For a value that may have to be taken apart, or must know its entity.
    fn spawn_alone(&mut self, world: &mut World, job: &mut State) {
        let (call, id, mut value) = job.values.lanes()[0].take(world);
        self.newborns.name(job.member, value.peek(), id);
        catch(world, |world| {
            let outfits = &mut self.pairing.outfits;
            if (call.shape.effect)() == Effect::Derived {
                (outfits.anatomy).get_or_insert_with(|| parents::anatomy(world, &mut value));
            }
            self.births.add(id, outfits.of(world, &value.peek()));
            job.counters.spawned += 1;
            let place = parents::place(world, &mut value);
            if let Some(parent) = value.peek().parent(place) {
                self.disown(world, parent, job.member, job.round);
            }
            apply_one(world, call, value, id, Manner::default());
        });
        self.newborns.close_tick(world);
    }

    /// Notes a flush that has found nothing, and returns whether [`Births::tidy`] is due.
    pub(super) fn idle(&mut self, retired: &mut Vec<Entity>) -> bool {
        self.despawns.rest();
        self.rest(retired)
    }

    fn rest(&mut self, retired: &mut Vec<Entity>) -> bool {
        // Each has had a place in the pairing too, of twice the size.
        let bytes =
            (3 * retired.drain(..).len() + self.newborns.0.drain(..).len()) * size_of::<Entity>();
        if self.retention.releases(bytes) {
            *retired = Vec::new();
            self.pairing.reset();
            (self.newcomers, self.bounded, self.newborns) = Default::default();
        }
        self.flushes = self.flushes.wrapping_add(1);
        self.flushes.is_multiple_of(TIDY_EVERY) && self.births.is_large()
    }
}
