//! Finds a retired entity for each new value. No choice depends on a hash or an address, so equal
//! runs make equal pairs.

use core::mem;
use std::collections::VecDeque;

use bevy_ecs::{archetype::ArchetypeId, component::ComponentId, prelude::*};
use bevy_platform::hash::FixedHasher;
use indexmap::IndexMap;

use super::{Body, Flaw, Member, Outfit, Outfits, Refusal, Renewal, Roster, is_late, watched};
use crate::compat::{components::Ids, renderer::Bounds};

/// The retired entities of one recycling queue, in groups that are judged once each.
#[derive(Default)]
pub(super) struct Pairing {
    pub(super) outfits: Outfits,
    groups: Groups,
    /// The group of the last entity, which is likely to be that of the next.
    recent: usize,
    /// The groups that entities have waited in during this flush: all, and those of each outfit.
    open: VecDeque<usize>,
    alike: Vec<VecDeque<usize>>,
    /// Who watches is asked anew in each flush.
    flush: u64,
    /// How many `Keep` bundles the groups were judged by.
    keeps: usize,
    /// Whether a value has found entities, and none that its watchers let it take.
    is_blocked: bool,
    /// For the children of an entity that sheds.
    children: Vec<Entity>,
}

type Key = (ArchetypeId, Outfit);
type Groups = IndexMap<Key, Group, FixedHasher>;

/// Entities that are alike as far as reuse goes.
struct Group {
    /// For `spawn_recycled`. Without one, they keep the components of `Keep`, or have a flaw.
    renewal: Option<Box<Renewal>>,
    kept: Vec<ComponentId>,
    flaw: Option<Box<Flaw>>,
    bounds: Option<Bounds>,
    /// With the flush that it holds for.
    refusal: (u64, Option<Refusal>),
    /// How many have been refused, and why the last.
    refused: (u64, Option<Refusal>),
    waiting: Waiting,
}

impl Group {
    fn flaw(&self, world: &World) -> Option<Flaw> {
        let components = world.archetypes()[self.waiting.archetype].components();
        match &self.renewal {
            Some(renewal) => renewal.flaw(world),
            None => (self.flaw.as_deref().cloned()).or_else(|| watched(world, components)),
        }
    }

    fn refuse(&mut self, refusal: Refusal) -> Refusal {
        self.refused = (self.refused.0 + 1, Some(refusal));
        refusal
    }
}

/// Entities of one archetype, oldest first, each with its place among the retired.
pub(super) struct Waiting {
    pub(super) archetype: ArchetypeId,
    entities: VecDeque<(Entity, usize)>,
}

/// Retired entities that a value can take. There is one at least.
pub(super) struct Match<'a> {
    pub(super) waiting: &'a mut Waiting,
    /// The outfit that they have so far.
    pub(super) outfit: Outfit,
    /// The components of the new value, and those that must be removed first.
    pub(super) components: &'a [ComponentId],
    pub(super) leaving: Ids,
    pub(super) bounds: Option<Bounds>,
    pub(super) outfits: &'a Outfits,
    pub(super) renewal: Option<&'a Renewal>,
}

impl Waiting {
    /// The watchers of an earlier value may have changed an entity since it was offered.
    fn any(&mut self, world: &World) -> bool {
        let is_there = |entity| {
            (world.entities().get_spawned(entity)).is_ok_and(|it| it.archetype_id == self.archetype)
        };
        while self.entities.pop_front_if(|it| !is_there(it.0)).is_some() {}
        !self.entities.is_empty()
    }

    pub(super) fn next(&mut self, world: &World) -> Option<(Entity, usize)> {
        self.any(world).then(|| self.entities.pop_front())?
    }
}

impl Match<'_> {
    /// Whether the next entity needs more than the value's own components replaced.
    pub(super) fn next_is_touched(&self, world: &World) -> bool {
        (self.renewal).is_some_and(|it| it.is_touched(world, self.waiting.entities[0].0))
    }

    #[inline]
    pub(super) fn next_untouched(&mut self, world: &World) -> Option<(Entity, usize)> {
        let is_fit = self.waiting.any(world) && !self.next_is_touched(world);
        is_fit.then(|| self.waiting.entities.pop_front())?
    }
}

impl Pairing {
    /// A queue can be moved to another world, and a command can replace the world.
    pub(super) fn is_for(&self, world: &World) -> bool {
        self.outfits.world == Some(world.id())
    }

    /// Begins a flush.
    pub(super) fn begin(&mut self, world: &World, member: &Member) {
        let keep = Roster::keep(world, member);
        self.outfits.world = Some(world.id());
        self.end();
        self.flush += 1;
        if mem::replace(&mut self.keeps, keep.len()) != keep.len() {
            self.reset();
        }
    }

    /// Withdraws the entities that still wait. Returns how many, if only watchers kept a value from
    /// them.
    pub(super) fn end(&mut self) -> usize {
        self.alike.iter_mut().for_each(VecDeque::clear);
        let withdraw = |it: usize| self.groups[it].waiting.entities.drain(..).len();
        let left = self.open.drain(..).map(withdraw).sum();
        let was_blocked = mem::take(&mut self.is_blocked);
        if was_blocked { left } else { 0 }
    }

    /// Lets a retired entity wait for a value, unless it cannot take any. One that `is_needed` may be
    /// changed for that.
    #[inline]
    pub(super) fn offer(
        &mut self,
        world: &mut World,
        (entity, place): (Entity, usize),
        (mut archetype, outfit): Key,
        member: &Member,
        is_needed: bool,
    ) -> Result<(), Refusal> {
        // How many children it has kept, once it has shed.
        let mut spared = None;
        let group = loop {
            self.judge(world, (archetype, outfit), member)?;
            let group = &mut self.groups[self.recent];
            let Some(renewal) = &mut group.renewal else {
                break group;
            };
            match (renewal.check(world, entity, spared), spared) {
                (Some(refusal), _) => return Err(group.refuse(refusal)),
                (_, None) if renewal.must_shed() && !is_needed => return Ok(()),
                (_, None) if renewal.must_shed() => {
                    spared = Some(renewal.shed(world, entity, &mut self.children));
                }
                _ => break group,
            }
            match world.entities().get_spawned(entity) {
                Ok(location) if self.is_for(world) => archetype = location.archetype_id,
                _ => return Ok(()),
            }
        };
        if group.waiting.entities.is_empty() {
            let outfit = outfit.0 as usize;
            (self.alike).resize_with(self.alike.len().max(outfit + 1), VecDeque::new);
            self.alike[outfit].push_back(self.recent);
            self.open.push_back(self.recent);
        }
        group.waiting.entities.push_back((entity, place));
        Ok(())
    }

    /// Makes a group the recent one, and returns its refusal.
    fn judge(&mut self, world: &World, key: Key, member: &Member) -> Result<(), Refusal> {
        if self.groups.get_index(self.recent).map(|it| *it.0) != Some(key) {
            self.recent = self.group(world, key, member);
        }
        let group = &mut self.groups[self.recent];
        if mem::replace(&mut group.refusal.0, self.flush) != self.flush {
            (group.renewal.iter_mut()).for_each(|it| it.begin_flush(world));
            let components = world.archetypes()[key.0].components();
            group.refusal.1 = (group.flaw(world).map(|flaw| flaw.0))
                .or((key.1 == Outfit::UNKNOWN).then_some(Refusal::Unsuited))
                .or_else(|| is_late(world, components).then_some(Refusal::Late));
        }
        group.refusal.1.map_or(Ok(()), |it| Err(group.refuse(it)))
    }

    fn group(&mut self, world: &World, key: Key, member: &Member) -> usize {
        let entry = self.groups.entry(key);
        let index = entry.index();
        entry.or_insert_with(|| {
            // If it is not known what the value gave, that may have been everything.
            let all = world.archetypes()[key.0].components();
            let given = self.outfits.components(key.1).unwrap_or(all);
            let body = Body::new(world, key.0, given);
            let renewal =
                (member.renews()).then(|| Box::new(Renewal::new(&body, member.is_child())));
            let keep = Roster::keep(world, member);
            let kept = (renewal.as_ref()).map_or_else(|| body.kept(keep), |it| it.kept.clone());
            Group {
                flaw: body.flaw(&kept).map(Box::new),
                renewal,
                kept,
                bounds: body.kept_bounds(member.renews()),
                refusal: (0, None),
                refused: (0, None),
                waiting: Waiting {
                    archetype: key.0,
                    entities: VecDeque::new(),
                },
            }
        });
        index
    }

    pub(super) fn has_offers(&mut self, world: &World) -> bool {
        self.is_for(world) && first_busy(&mut self.open, &mut self.groups, world).is_some()
    }

    /// Entities that suit a value, if possible of its outfit.
    pub(super) fn find(&mut self, world: &World, outfit: Outfit) -> Option<Match<'_>> {
        let (groups, outfits) = (&mut self.groups, &self.outfits);
        let components = outfits.components(outfit)?;
        let alike = self.alike.get_mut(outfit.0 as usize);
        let alike = alike.and_then(|it| Some((first_busy(it, groups, world)?, Ids::new())));
        let refit = |&index: &usize| {
            let (&(archetype, old), group) = groups.get_index_mut(index)?;
            let body = Body::new(world, archetype, outfits.components(old)?);
            let leaving =
                (group.waiting.any(world)).then(|| body.refit(components, &group.kept))?;
            Some((index, leaving?))
        };
        let found = alike.or_else(|| self.open.iter().find_map(refit));
        self.is_blocked |= found.is_none();
        let (index, leaving) = found?;
        let (&(_, outfit), group) = groups.get_index_mut(index)?;
        Some(Match {
            waiting: &mut group.waiting,
            outfit,
            components,
            leaving,
            bounds: group.bounds,
            renewal: group.renewal.as_deref(),
            outfits,
        })
    }

    /// The components for which most entities were refused for this reason.
    pub(super) fn blame(&self, world: &World, refusal: Refusal) -> Ids {
        let has_it = |group: &&Group| self.is_for(world) && group.refused.1 == Some(refusal);
        let groups = self.groups.values().filter(has_it);
        let blamed = groups.max_by_key(|it| it.refused.0).and_then(|group| {
            let renewal = (group.renewal.as_ref()).filter(|_| refusal == Refusal::Gained);
            (group.flaw(world).map(|it| it.1)).or_else(|| Some(renewal?.suspects(world)))
        });
        blamed.unwrap_or_default()
    }

    /// Forgets what it has found out about archetypes, and the memory that entities have waited in.
    pub(super) fn reset(&mut self) {
        self.groups.clear();
        self.open.clear();
        self.alike.clear();
    }
}

/// Takes the leading groups off `list` in which no entity waits any more.
fn first_busy(list: &mut VecDeque<usize>, groups: &mut Groups, world: &World) -> Option<usize> {
    let mut is_idle = |group: &mut usize| !groups[*group].waiting.any(world);
    while list.pop_front_if(&mut is_idle).is_some() {}
    list.front().copied()
}
