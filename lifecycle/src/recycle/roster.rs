//! A world's recycling queues, reached without their types.

use core::{
    any::{TypeId, type_name},
    mem,
};

use bevy_ecs::prelude::*;

use super::{RecycleQueue, State, fit::Keep, recycler::Job};
use crate::{
    buffer::{Kind, One, Shape},
    compat::resident,
    queues::{DespawnQueue, Registry, exclusively, is_flushing},
    unwind::{attempt, resume},
};

/// The queues, in the order of their creation. Each stays listed when its resource is removed.
#[derive(Default)]
pub(crate) struct Roster {
    members: Vec<(&'static Member, Vec<Keep>)>,
    /// How many calls of [`flush`](Self::flush) have found work.
    rounds: u32,
}

/// All that is compiled for each type of queue.
pub(super) struct Member {
    resource: TypeId,
    pub(super) name: fn() -> &'static str,
    pub(super) insert: &'static Shape,
    get: fn(&World) -> Option<&State>,
    get_mut: fn(&mut World) -> Option<Mut<'_, State>>,
}

impl Member {
    const fn of<T: Bundle>() -> Self {
        Self {
            resource: TypeId::of::<RecycleQueue<T>>(),
            name: type_name::<T>,
            insert: const { &Shape::part::<One<T>>(Kind::Insert) },
            get: |world| Some(&world.get_resource::<RecycleQueue<T>>()?.state),
            get_mut: |world| {
                let queue = world.get_resource_mut::<RecycleQueue<T>>()?;
                Some(queue.map_unchanged(|queue| &mut queue.state))
            },
        }
    }

    /// Returns whether the queue held work. A call from within its own flush does nothing.
    fn flush(&'static self, world: &mut World, round: &mut Option<u32>) -> bool {
        let Some(mut state) = (self.get_mut)(world) else {
            return false;
        };
        if state.len() == 0 {
            let state = state.bypass_change_detection();
            state.values.rest();
            if let Some(mut recycler) = state.recycler.take_if(|it| it.idle(&mut state.retired)) {
                recycler.births.tidy(world);
                self.edit(world, |state| state.recycler = Some(recycler));
            }
            return false;
        }
        // The despawns that are left of an outer flush would hit the successors of their targets.
        !is_flushing(world, TypeId::of::<DespawnQueue>())
            && exclusively(world, self.resource, |world| {
                let round = *round.get_or_insert_with(|| Roster::begin_round(world));
                self.apply(world, round);
            })
    }

    /// The resource stays in the world meanwhile, so that observers can add to it.
    fn apply(&'static self, world: &mut World, round: u32) {
        let state = (self.get_mut)(world).expect("it has work").into_inner();
        let mut job = Job {
            member: self,
            round,
            values: mem::take(&mut state.values),
            retired: mem::take(&mut state.retired),
            counters: state.counters,
        };
        let recycler = state.recycler.take().filter(|it| it.pairing.is_for(world));
        let mut recycler = recycler.unwrap_or_default();
        let outcome = attempt(|| recycler.flush(world, &mut job));
        self.edit(world, |state| {
            (state.counters, state.recycler) = (job.counters, Some(recycler));
            // A panic that the error handler has let through costs what is left, as in Bevy.
            if outcome.is_ok() {
                state.values.take_back(job.values);
                job.retired.append(&mut state.retired);
                state.retired = job.retired;
            }
        });
        resume(outcome);
    }

    /// Changes the queue, if it is there, in a way that is nothing to the game's systems.
    fn edit(&self, world: &mut World, change: impl FnOnce(&mut State)) {
        if let Some(mut state) = (self.get_mut)(world) {
            change(state.bypass_change_detection());
        }
    }
}

impl Roster {
    pub(super) fn enrol<T: Bundle>(world: &mut World, keep: Option<Keep>) {
        let member = const { &Member::of::<T>() };
        resident::with(world, |registry: &mut Registry| {
            let members = &mut registry.recyclers.members;
            match (members.iter_mut()).find(|(it, _)| it.resource == member.resource) {
                Some((_, all)) => all.extend(keep),
                None => members.push((member, keep.into_iter().collect())),
            }
        });
    }

    fn members(world: &World) -> &[(&'static Member, Vec<Keep>)] {
        Registry::get(world).map_or(&[], |registry| &registry.recyclers.members)
    }

    fn states(world: &World) -> impl Iterator<Item = &State> {
        (Self::members(world).iter()).filter_map(|(member, _)| (member.get)(world))
    }

    /// Visits each queue, also one that an earlier visit has added.
    fn for_each(world: &mut World, mut visit: impl FnMut(&mut World, &'static Member)) {
        let mut place = 0;
        while let Some(&(member, _)) = Self::members(world).get(place) {
            visit(world, member);
            place += 1;
        }
    }

    pub(super) fn keep<'w>(world: &'w World, member: &Member) -> &'w [Keep] {
        let mut members = Self::members(world).iter();
        (members.find(|(it, _)| it.resource == member.resource)).map_or(&[], |(_, keep)| keep)
    }

    fn begin_round(world: &mut World) -> u32 {
        resident::with(world, |registry: &mut Registry| {
            let rounds = &mut registry.recyclers.rounds;
            *rounds = rounds.checked_add(1).unwrap_or(1);
            *rounds
        })
    }

    /// Flushes each queue, and returns whether any held work.
    pub(crate) fn flush(world: &mut World) -> bool {
        let (mut round, mut executed) = (None, false);
        Self::for_each(world, |world, member| {
            executed |= member.flush(world, &mut round);
        });
        executed
    }

    /// Whether a living entity, which was retired to several queues, has a new value by now.
    pub(super) fn has_reused(world: &World, entity: Entity, round: u32) -> bool {
        let mut recyclers = Self::states(world).filter_map(|state| state.recycler.as_ref());
        recyclers.any(|recycler| recycler.births.was_retired_in(entity, round))
    }

    pub(crate) fn has_pending(world: &World) -> bool {
        Self::states(world).any(|state| state.len() > 0)
    }

    /// Empties each queue that is not in the middle of its flush.
    pub(crate) fn discard(world: &mut World) {
        Self::for_each(world, |world, member| {
            if !is_flushing(world, member.resource) {
                member.edit(world, State::clear);
            }
        });
    }

    /// Moves those of `entities` that a queue has made to its retired ones.
    #[cfg(feature = "time")]
    pub(crate) fn retire_own(world: &mut World, entities: &mut Vec<Entity>) {
        Self::for_each(world, |world, member| {
            member.edit(world, |state| {
                if let Some(recycler) = &state.recycler {
                    let own = entities.extract_if(.., |it| recycler.births.contains(*it));
                    state.retired.extend(own);
                }
            });
        });
    }
}
