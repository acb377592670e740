//! Finds a retired entity for each new value. No choice depends on a hash or an address, so equal
//! runs make equal pairs.

use core::mem;
use std::collections::VecDeque;

use bevy_ecs::{archetype::ArchetypeId, component::ComponentId, prelude::*, world::WorldId};
use bevy_platform::hash::FixedHasher;
use indexmap::{IndexMap, IndexSet};

use super::{
    fit::{Body, Flaw, Keep, Method, Refit, Refusal, is_watched, those},
    look_ahead::DISTANCE,
};

/// The components that a value brings. Two values of one type differ in it by their optional
/// fields.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Outfit(u32);

impl Outfit {
    /// The outfit of a value that could not be taken apart.
    pub(crate) const UNKNOWN: Self = Self(u32::MAX);
}

/// The retired entities of one recycling queue, in groups that are judged once each.
pub(crate) struct Pairing {
    /// The world that its ids are from.
    world: WorldId,
    outfits: IndexSet<Box<[ComponentId]>, FixedHasher>,
    groups: IndexMap<(ArchetypeId, Outfit), Group, FixedHasher>,
    /// The group of the last entity, which is likely to be that of the next.
    recent: usize,
    /// The groups that entities have waited in during this flush.
    open: Vec<usize>,
    /// Who watches is asked anew in each flush.
    flush: u64,
    /// How many `Keep` bundles the groups were judged by.
    keeps: usize,
    /// Whether a value has found entities, and none that its watchers let it take.
    is_blocked: bool,
}

/// Entities that are alike as far as reuse goes.
struct Group {
    kept: Vec<ComponentId>,
    flaw: Option<Flaw>,
    refusal: Judged<Option<Refusal>>,
    refits: Vec<(Outfit, Refit, Judged<Method>)>,
    /// Each with its place among the retired.
    waiting: VecDeque<(Entity, usize)>,
    refused: u64,
}

/// An answer, and the flush that it holds for.
struct Judged<T>(Option<(u64, T)>);

impl<T: Copy> Judged<T> {
    #[inline]
    fn get(&mut self, flush: u64, judge: impl FnOnce() -> T) -> T {
        match self.0 {
            Some((judged, answer)) if judged == flush => answer,
            _ => self.0.insert((flush, judge())).1,
        }
    }
}

/// Retired entities that values of one outfit can take, all in the same way.
pub(crate) struct Match<'a> {
    waiting: &'a mut VecDeque<(Entity, usize)>,
    pub(crate) archetype: ArchetypeId,
    /// The outfit that the entities have so far.
    pub(crate) outfit: Outfit,
    /// The components of the new values.
    pub(crate) components: &'a [ComponentId],
    /// Whether those can be written straight into their storage, and need not be inserted.
    pub(crate) overwrites: bool,
    /// What must be removed before an insert.
    pub(crate) leaving: &'a [ComponentId],
}

impl Match<'_> {
    /// The entity that has waited longest, with its place among the retired. There is one at first.
    #[inline]
    pub(crate) fn next(&mut self, world: &World) -> Option<(Entity, usize)> {
        drop_changed(self.waiting, world, self.archetype);
        self.waiting.pop_front()
    }

    /// An entity that is to come a little later.
    #[inline]
    pub(crate) fn upcoming(&self) -> Option<Entity> {
        Some(self.waiting.get(DISTANCE)?.0)
    }
}

/// The watchers of an earlier value may have changed an entity since it was offered.
#[inline]
fn drop_changed(waiting: &mut VecDeque<(Entity, usize)>, world: &World, archetype: ArchetypeId) {
    let is_there = |entity| {
        (world.entities().get_spawned(entity)).is_ok_and(|it| it.archetype_id == archetype)
    };
    while waiting.pop_front_if(|it| !is_there(it.0)).is_some() {}
}

impl Pairing {
    pub(crate) fn new(world: &World) -> Self {
        Self {
            world: world.id(),
            outfits: IndexSet::default(),
            groups: IndexMap::default(),
            recent: 0,
            open: Vec::new(),
            flush: 0,
            keeps: 0,
            is_blocked: false,
        }
    }

    /// A command can put another world in the place of the one that is being changed.
    pub(crate) fn is_for(&self, world: &World) -> bool {
        self.world == world.id()
    }

    pub(crate) fn outfit(&mut self, components: &[ComponentId]) -> Outfit {
        let known = self.outfits.get_index_of(components);
        Outfit(known.unwrap_or_else(|| self.outfits.insert_full(components.into()).0) as u32)
    }

    /// Begins a flush.
    pub(crate) fn begin(&mut self, keep: &[Keep]) {
        self.end();
        self.flush += 1;
        if mem::replace(&mut self.keeps, keep.len()) != keep.len() {
            self.reset();
        }
    }

    /// Withdraws the entities that still wait. Returns how many, if only watchers kept a value from
    /// them.
    pub(crate) fn end(&mut self) -> usize {
        let groups = self.open.drain(..);
        let left: usize = groups
            .map(|it| self.groups[it].waiting.drain(..).len())
            .sum();
        if mem::take(&mut self.is_blocked) {
            left
        } else {
            0
        }
    }

    /// Lets a retired entity wait for a value, unless it cannot take any.
    #[inline]
    pub(crate) fn offer(
        &mut self,
        world: &World,
        (entity, place): (Entity, usize),
        key @ (archetype, outfit): (ArchetypeId, Outfit),
        keep: &[Keep],
    ) -> Result<(), Refusal> {
        if self.groups.get_index(self.recent).map(|it| *it.0) != Some(key) {
            self.recent = self.group(world, key, keep);
        }
        let group = &mut self.groups[self.recent];
        let refusal = group.refusal.get(self.flush, || {
            let watched = || is_watched(world, world.archetypes()[archetype].components());
            (group.flaw.as_ref().map(|flaw| flaw.0))
                .or_else(|| watched().then_some(Refusal::Watched))
                .or((outfit == Outfit::UNKNOWN).then_some(Refusal::Unsuited))
        });
        if let Some(refusal) = refusal {
            group.refused += 1;
            return Err(refusal);
        }
        if group.waiting.is_empty() {
            self.open.push(self.recent);
        }
        group.waiting.push_back((entity, place));
        Ok(())
    }

    fn group(&mut self, world: &World, key: (ArchetypeId, Outfit), keep: &[Keep]) -> usize {
        let entry = self.groups.entry(key);
        let index = entry.index();
        entry.or_insert_with(|| {
            // If it is not known what the value gave, that may have been everything.
            let given = self.outfits.get_index(key.1.0 as usize);
            let given = given.map_or(world.archetypes()[key.0].components(), |it| it);
            let body = Body::new(world, key.0, given);
            let kept = body.kept(keep);
            Group {
                flaw: body.flaw(&kept),
                kept,
                refusal: Judged(None),
                refits: Vec::new(),
                waiting: VecDeque::new(),
                refused: 0,
            }
        });
        index
    }

    pub(crate) fn has_offers(&self) -> bool {
        (self.open.iter()).any(|&index| !self.groups[index].waiting.is_empty())
    }

    /// Visits the waiting entities that have a component which their value did not give them.
    #[cfg(feature = "time")]
    pub(crate) fn for_each_keeping(
        &self,
        world: &mut World,
        component: ComponentId,
        visit: fn(&mut World, Entity),
    ) {
        let groups = self.open.iter().filter_map(|&it| self.groups.get_index(it));
        for (&(archetype, outfit), group) in groups {
            if world.archetypes()[archetype].contains(component)
                && !self.outfits[outfit.0 as usize].contains(&component)
            {
                group.waiting.iter().for_each(|it| visit(world, it.0));
            }
        }
    }

    /// Entities that suit a value, if possible of its outfit.
    pub(crate) fn find(&mut self, world: &World, outfit: Outfit) -> Option<Match<'_>> {
        self.is_for(world).then_some(())?;
        loop {
            let Some((turn, refit, method)) = self.choose(world, outfit) else {
                self.is_blocked |= self.has_offers();
                return None;
            };
            let (&(archetype, _), group) = self.groups.get_index_mut(self.open[turn])?;
            drop_changed(&mut group.waiting, world, archetype);
            if group.waiting.is_empty() {
                self.open.remove(turn);
                continue;
            }
            let (&(_, old), group) = self.groups.get_index_mut(self.open[turn])?;
            return Some(Match {
                waiting: &mut group.waiting,
                archetype,
                outfit: old,
                components: &self.outfits[outfit.0 as usize],
                overwrites: method == Method::Overwrite,
                leaving: &group.refits[refit].1.leaving,
            });
        }
    }

    /// A place in `open`, one in that group's refits, and what the watchers allow of it.
    #[inline]
    fn choose(&mut self, world: &World, outfit: Outfit) -> Option<(usize, usize, Method)> {
        let new = self.outfits.get_index(outfit.0 as usize)?;
        let outfit_of = |&index: &usize| Some(self.groups.get_index(index)?.0.1);
        let alike = (self.open.iter()).position(|it| outfit_of(it) == Some(outfit));
        alike
            .into_iter()
            .chain(0..self.open.len())
            .find_map(|turn| {
                let (&(archetype, old), group) = self.groups.get_index_mut(self.open[turn])?;
                let known = group.refits.iter().position(|it| it.0 == outfit);
                let place = known.unwrap_or_else(|| {
                    let body = Body::new(world, archetype, &self.outfits[old.0 as usize]);
                    (group.refits).push((outfit, body.refit(new, &group.kept), Judged(None)));
                    group.refits.len() - 1
                });
                let (_, refit, method) = &mut group.refits[place];
                let method = method.get(self.flush, || refit.judge(world, new));
                (method != Method::Refused).then_some((turn, place, method))
            })
    }

    /// The components for which most entities were refused for this reason.
    pub(crate) fn blame(&self, world: &World, refusal: Refusal) -> Vec<ComponentId> {
        let has_it = |group: &Group| {
            self.is_for(world) && group.refusal.0.is_some_and(|it| it.1 == Some(refusal))
        };
        let groups = self.groups.iter().filter(|(_, group)| has_it(group));
        let Some((&(archetype, _), group)) = groups.max_by_key(|(_, group)| group.refused) else {
            return Vec::new();
        };
        match &group.flaw {
            Some(flaw) => flaw.1.clone(),
            // An observer that names no component watches even the empty list.
            None if is_watched(world, &[]) => Vec::new(),
            None => those(world.archetypes()[archetype].components(), |id| {
                is_watched(world, &[id])
            }),
        }
    }

    /// Forgets what it has found out about archetypes, and the memory that entities have waited in.
    pub(crate) fn reset(&mut self) {
        self.groups.clear();
        self.open.clear();
    }
}
