//! A journal's lanes, and the way from a change's type to its lane.

use core::{
    mem,
    ops::{Index, IndexMut},
};

use bevy_ecs::entity::Entity;
use bevy_platform::collections::HashMap;

use super::{
    lane::{Lane, LaneKey},
    log::Run,
};
use crate::{
    apply::{Callers, Operation, Origin},
    bundle::{Kind, Shape},
};

#[derive(Default)]
pub(super) struct Lanes {
    lanes: Vec<Lane>,
    /// The address of a system's name keeps apart the lanes that a journal holds for others.
    index: HashMap<(LaneKey, usize), u32>,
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

    /// Finds or adds the lane for a call, and returns its number.
    #[inline]
    pub(super) fn switch(
        &mut self,
        shape: &'static Shape,
        callers: Callers,
        attached: bool,
        origin: &Origin,
    ) -> u32 {
        let key = LaneKey::new(shape, callers, attached);
        if (self.lanes.get(self.expected as usize)).is_none_or(|lane| lane.key() != key) {
            self.expect(key, 0, &|| {
                Lane::new(Operation::new(shape, callers, *origin), attached)
            });
        }
        self.step()
    }

    /// [`switch`](Self::switch), to a lane like one of another journal.
    #[inline]
    pub(super) fn switch_to_twin(&mut self, other: &Lane) -> u32 {
        let is_twin = |it: &Lane| it.key() == other.key() && owner(it) == owner(other);
        if !self.lanes.get(self.expected as usize).is_some_and(is_twin) {
            let create = || Lane::new(*other.operation(), other.is_attached());
            self.expect(other.key(), owner(other), &create);
        }
        self.step()
    }

    #[inline]
    fn step(&mut self) -> u32 {
        let next = self[self.expected].next;
        self.recent = mem::replace(&mut self.expected, next);
        self.recent
    }

    /// Notes that the lane for `key` follows the recent one.
    #[cold]
    fn expect(&mut self, key: LaneKey, owner: usize, create: &dyn Fn() -> Lane) {
        self.expected = *self.index.entry((key, owner)).or_insert_with(|| {
            if self.lanes.is_empty() {
                self.lanes.reserve_exact(1);
            }
            self.lanes.push(create());
            self.lanes.len() as u32 - 1
        });
        self.lanes[self.recent as usize].next = self.expected;
    }

    /// Whether the first run ends in a spawn, and the second begins with an insert on that entity.
    /// `skipped` tells how many pending changes of a run's lane come before it.
    #[inline]
    pub(super) fn is_followed(&mut self, runs: &[Run], skipped: impl Fn(Run) -> usize) -> bool {
        if let &[run, next, ..] = runs
            && self[run.lane].kind() == Kind::Spawn
            && let &[id] = self[run.lane].upcoming(skipped(run) + run.steps() - 1, 1)
        {
            return self.inserts_on(next, skipped(next), id);
        }
        false
    }

    #[inline]
    pub(super) fn inserts_on(&mut self, run: Run, skipped: usize, entity: Entity) -> bool {
        self.get_mut(run.lane).is_some_and(|lane| {
            lane.kind() == Kind::Insert && lane.upcoming(skipped, 1) == [entity]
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

/// Whose lane it is matters only for messages and chains, and both come with callers.
fn owner(lane: &Lane) -> usize {
    let operation = lane.operation();
    match operation.callers.address() {
        0 => 0,
        _ => operation.origin.system.as_ptr().addr(),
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
