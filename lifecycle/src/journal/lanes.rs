//! A journal's lanes, and the way from a change's type to its lane.

use core::{
    mem,
    ops::{Index, IndexMut},
    ptr,
};

use bevy_platform::collections::HashMap;

use super::{
    lane::{Lane, LaneKey},
    log::Run,
};
use crate::{apply::Operation, bundle::Kind};

/// Every lane that a journal has had. A run names its lane by its place here.
#[derive(Default)]
pub(super) struct Lanes {
    lanes: Vec<Lane>,
    /// The address of an origin keeps apart the lanes that a journal holds for others.
    index: HashMap<(LaneKey, usize), u32>,
    /// The lane used last, even if a stretch or a flush has come since.
    recent: u32,
    /// The lane that followed it the time before.
    expected: u32,
}

impl Lanes {
    /// `None` for a stretch.
    #[inline]
    pub(super) fn get_mut(&mut self, lane: u32) -> Option<&mut Lane> {
        self.lanes.get_mut(lane as usize)
    }

    #[inline]
    pub(super) fn recent(&self) -> &Lane {
        &self[self.recent]
    }

    /// Finds the lane for `key`, or else adds one for `operation`, and returns its number.
    #[inline]
    pub(super) fn switch(&mut self, key: LaneKey, operation: impl Fn() -> Operation) -> u32 {
        match self.lanes.get(self.expected as usize) {
            Some(lane) if lane.key() == key => {
                self.recent = mem::replace(&mut self.expected, lane.next)
            }
            _ => self.look_up(key, 0, &operation()),
        }
        self.recent
    }

    /// [`switch`](Self::switch), to a lane like one of another journal. The two share no code,
    /// since that would cost each run a few instructions.
    #[inline]
    pub(super) fn switch_to_twin(&mut self, other: &Lane) -> u32 {
        let is_twin = |it: &Lane| it.key() == other.key() && owner(it) == owner(other);
        match self.lanes.get(self.expected as usize) {
            Some(lane) if is_twin(lane) => {
                self.recent = mem::replace(&mut self.expected, lane.next)
            }
            _ => self.look_up(other.key(), owner(other), other.operation()),
        }
        self.recent
    }

    /// Makes the lane for `key` the recent one, and notes that it follows the one before.
    #[cold]
    fn look_up(&mut self, key: LaneKey, owner: usize, operation: &Operation) {
        let lane = *self.index.entry((key, owner)).or_insert_with(|| {
            if self.lanes.is_empty() {
                self.lanes.reserve_exact(1);
            }
            self.lanes.push(Lane::new(*operation, key.is_attached()));
            self.lanes.len() as u32 - 1
        });
        self.lanes[self.recent as usize].next = lane;
        (self.recent, self.expected) = (lane, self[lane].next);
    }

    /// Whether the first run ends in a spawn, and the second begins with an insert on that entity.
    /// `skipped` tells how many pending changes of a run's lane come before it.
    #[inline]
    pub(super) fn is_followed(&mut self, runs: &[Run], skipped: impl Fn(Run) -> usize) -> bool {
        if let &[run, next, ..] = runs
            && self[run.lane].kind() == Kind::Spawn
            && let &[id] = self[run.lane].upcoming(skipped(run) + run.steps() - 1, 1)
        {
            return (self.get_mut(next.lane)).is_some_and(|it| it.inserts_on(skipped(next), id));
        }
        false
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
        _ => ptr::from_ref(operation.origin).addr(),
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
