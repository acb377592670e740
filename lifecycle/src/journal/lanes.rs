//! A journal's lanes, and the way from a change's type to its lane.

use core::{
    mem,
    ops::{Index, IndexMut},
};

use bevy_ecs::entity::Entity;
use bevy_platform::collections::HashMap;

use super::{
    lane::{Caller, Lane, LaneKey},
    log::Run,
};
use crate::apply::{Changes, Kind};

#[derive(Default)]
pub(super) struct Lanes {
    lanes: Vec<Lane>,
    index: HashMap<LaneKey, u32>,
    /// The lane used last, even if a stretch or a flush has come since.
    recent: u32,
    /// The lane that followed it the time before.
    expected: u32,
}

impl Lanes {
    /// Nothing for a stretch.
    #[inline]
    pub(super) fn get_mut(&mut self, lane: u32) -> Option<&mut Lane> {
        self.lanes.get_mut(lane as usize)
    }

    #[inline]
    pub(super) fn recent(&self) -> &Lane {
        &self[self.recent]
    }

    /// Finds or adds the lane for `C` from `caller`, and returns its number and its contents.
    #[inline]
    pub(super) fn switch<C: Changes>(
        &mut self,
        caller: Caller,
        create: impl FnOnce() -> C,
    ) -> (u32, (&mut Vec<Entity>, &mut C)) {
        let key = LaneKey::of::<C>(caller);
        if (self.lanes.get(self.expected as usize)).is_none_or(|lane| lane.key() != key)
            && !self.expect(key)
        {
            self.add(caller, create);
        }
        let lane = &mut self.lanes[self.expected as usize];
        self.recent = mem::replace(&mut self.expected, lane.next);
        let open = lane.open(caller).expect("the lane was found by this key");
        (self.recent, open)
    }

    /// Notes that the lane for `key` follows the recent one, if it exists.
    #[cold]
    fn expect(&mut self, key: LaneKey) -> bool {
        let Some(&lane) = self.index.get(&key) else {
            return false;
        };
        self.lanes[self.recent as usize].next = lane;
        self.expected = lane;
        true
    }

    #[cold]
    #[inline(never)]
    fn add<C: Changes>(&mut self, caller: Caller, create: impl FnOnce() -> C) {
        self.push(Lane::new(caller, create()));
    }

    fn push(&mut self, lane: Lane) {
        let key = lane.key();
        self.index.insert(key, self.lanes.len() as u32);
        self.lanes.push(lane);
        self.expect(key);
    }

    /// Whether the first run ends in a spawn, and the second begins with an insert on that entity.
    /// `skipped` tells how many pending changes of a run's lane come before it.
    #[inline]
    pub(super) fn is_followed(&mut self, runs: &[Run], skipped: impl Fn(Run) -> usize) -> bool {
        if let &[run, next, ..] = runs
            && self[run.lane].operation().kind == Kind::Spawn
            && let &[id] = self[run.lane].upcoming(skipped(run) + run.steps() - 1, 1)
        {
            return self.inserts_on(next, skipped(next), id);
        }
        false
    }

    #[inline]
    pub(super) fn inserts_on(&mut self, run: Run, skipped: usize, entity: Entity) -> bool {
        self.get_mut(run.lane).is_some_and(|lane| {
            lane.operation().kind == Kind::Insert && lane.upcoming(skipped, 1) == [entity]
        })
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.lanes.len()
    }

    #[inline]
    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Lane> {
        self.lanes.iter_mut()
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.lanes.iter().map(Lane::heap_bytes).sum()
    }
}

impl Index<u32> for Lanes {
    type Output = Lane;

    #[inline]
    fn index(&self, lane: u32) -> &Lane {
        &self.lanes[lane as usize]
    }
}

impl IndexMut<u32> for Lanes {
    #[inline]
    fn index_mut(&mut self, lane: u32) -> &mut Lane {
        &mut self.lanes[lane as usize]
    }
}
