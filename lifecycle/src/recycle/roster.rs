//! A world's recycling queues.

use core::{any::TypeId, mem};

use bevy_ecs::prelude::*;
use bevy_platform::hash::NoOpHash;
use indexmap::IndexMap;

use super::{Keep, LifeId, Member, Sequel, State};
use crate::{
    buffer::UNNAMED,
    queues::{Registry, is_flushing},
};

/// The queues, in the order of their creation. Each stays listed when its resource is removed.
#[derive(Default)]
pub(crate) struct Roster {
    members: IndexMap<TypeId, Entry, NoOpHash>,
    /// How many calls of [`flush`](Self::flush) have found work.
    rounds: u32,
    /// How many have begun, and the queue of the latest.
    lives: u64,
    latest: usize,
    /// The entities that may have been given several children in this flush.
    pub(super) families: Vec<Entity>,
    /// Whether the world has the plugin, or has been told that it lacks it.
    pub(crate) is_introduced: bool,
}

struct Entry {
    member: &'static Member,
    keep: Vec<Keep>,
    /// Unless it lives in a resource.
    state: Option<State>,
}

impl Roster {
    pub(crate) fn with<R>(world: &mut World, action: impl FnOnce(&mut Self) -> R) -> R {
        Registry::with(world, |it| action(&mut it.recyclers))
    }
    fn entry(&mut self, member: &'static Member) -> &mut Entry {
        let entry = self.members.entry(member.id);
        self.latest = entry.index();
        entry.or_insert(Entry {
            member,
            keep: Vec::new(),
            state: None,
        })
    }

    pub(super) fn enrol<T: Bundle>(world: &mut World, keep: Option<Keep>) -> &'static Member {
        let member = const { &Member::of_queue::<T>() };
        Self::with(world, |it| it.entry(member).keep.extend(keep));
        member
    }

    /// Queues a value of `spawn_recycled` or of its `with_child`.
    pub(super) fn enqueue<T: Bundle, const IS_CHILD: bool>(world: &mut World, value: T) {
        let member = const { &Member::of_lives::<T, IS_CHILD>() };
        Self::with(world, |it| {
            let (number, entity) = (it.lives, UNNAMED);
            it.lives += 1;
            it.introduce();
            let new = || State::new(member);
            let state = it.entry(member).state.get_or_insert_with(new);
            state.push((LifeId { number, entity }, value));
        });
    }

    /// Adds to the value that has just been queued.
    pub(super) fn add_sequel(&mut self, sequel: Sequel) {
        let state = self.members[self.latest].state.as_mut();
        let state = state.expect("the command before has queued the value");
        state.sequels.push((state.values.len() - 1, sequel));
    }

    pub(super) fn introduce(&mut self) {
        if cfg!(feature = "app") && !mem::replace(&mut self.is_introduced, true) {
            log::error!(
                "`spawn_recycled` and `retire` wait for a flush, but the world has no \
                 `LifecyclePlugin`. Add that plugin to the app."
            );
        }
    }

    pub(super) fn state_mut(&mut self, member: &Member) -> Option<&mut State> {
        self.members.get_mut(&member.id)?.state.as_mut()
    }

    fn get(world: &World) -> Option<&Self> {
        Some(&Registry::get(world)?.recyclers)
    }

    fn states(world: &World) -> impl Iterator<Item = &State> {
        let entries = (Self::get(world).into_iter()).flat_map(|it| it.members.values());
        entries.filter_map(|it| it.state.as_ref().or_else(|| it.member.resource(world)))
    }

    /// Visits each queue, also one that an earlier visit has added.
    fn for_each(world: &mut World, mut visit: impl FnMut(&mut World, &'static Member)) {
        let mut place = 0;
        while let Some((_, entry)) = Self::get(world).and_then(|it| it.members.get_index(place)) {
            visit(world, entry.member);
            place += 1;
        }
    }

    pub(super) fn keep<'w>(world: &'w World, member: &Member) -> &'w [Keep] {
        (Self::get(world).and_then(|it| it.members.get(&member.id))).map_or(&[], |it| &it.keep)
    }

    pub(super) fn begin_round(world: &mut World) -> u32 {
        Self::with(world, |it| {
            it.rounds = it.rounds.checked_add(1).unwrap_or(1);
            it.rounds
        })
    }

    /// Flushes each queue, those of children last, and returns whether any held work.
    pub(crate) fn flush(world: &mut World) -> bool {
        let (mut round, mut executed) = (None, false);
        Self::for_each(world, |world, member| {
            executed |= !member.is_child() && member.flush(world, &mut round);
        });
        if Self::get(world).is_some_and(|it| it.lives > 0) {
            Self::for_each(world, |world, member| {
                executed |= member.is_child() && member.flush(world, &mut round);
            });
        }
        if executed && !is_flushing(world, TypeId::of::<LifeId>()) {
            Self::order_families(world);
        }
        executed
    }

    /// Children have landed type by type, and are put in the order of their calls.
    fn order_families(world: &mut World) {
        let mut order = Vec::new();
        for parent in Self::with(world, |it| mem::take(&mut it.families)) {
            order.clear();
            order.extend(world.get::<Children>(parent).into_iter().flatten());
            order.sort_by_key(|&child| LifeId::of(world, child));
            if let Some(mut children) = world.get_mut::<Children>(parent) {
                children.collection_mut_risky().copy_from_slice(&order);
            }
        }
    }

    /// Whether a living entity, which was retired to several queues, has a new value by now.
    pub(super) fn has_reused(world: &World, entity: Entity, round: u32) -> bool {
        let mut recyclers = Self::states(world).filter_map(|state| state.recycler.as_ref());
        recyclers.any(|recycler| recycler.births.was_retired_in(entity, round))
    }

    pub(crate) fn has_pending(world: &World) -> bool {
        Self::states(world).any(|state| state.len() > 0)
            || Registry::get(world).is_some_and(|it| !it.endings.retired.is_empty())
    }

    /// Empties each queue that is not in the middle of its flush.
    pub(crate) fn discard(world: &mut World) {
        if Self::has_pending(world) {
            Registry::with(world, |it| it.endings.retired.clear());
        }
        Self::for_each(world, |world, member| {
            if !is_flushing(world, member.lock()) {
                member.edit(world, State::clear);
            }
        });
    }

    /// Moves those of `entities` that a queue has made to its retired ones. With `only_children`,
    /// that must be a queue of `with_child`.
    pub(super) fn retire_own(world: &mut World, entities: &mut Vec<Entity>, only_children: bool) {
        Self::for_each(world, |world, member| {
            if !entities.is_empty() && (member.is_child() || !only_children) {
                member.edit(world, |state| {
                    if let Some(recycler) = &state.recycler {
                        let own = entities.extract_if(.., |it| recycler.births.contains(*it));
                        state.retired.extend(own);
                    }
                });
            }
        });
    }
}
