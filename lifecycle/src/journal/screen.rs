//! Looks through the next changes for children of a dead parent.

use bevy_ecs::prelude::*;
use smallvec::SmallVec;

use super::{Journal, log::Run};
use crate::{
    bundle::{Effect, Kind, ParentPlace},
    orphans::{self, Rule},
};

/// What to do with the next changes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Finding {
    /// So many changes can be applied as usual, and at least one.
    Clear(usize),
    /// The next is a spawn that must not land.
    Doomed,
    /// The next has a parent that cannot be seen yet.
    Unknown,
}

impl Finding {
    /// A slice ends before a change that needs care.
    fn after(self, changes: usize) -> Self {
        if changes > 0 {
            Self::Clear(changes)
        } else {
            self
        }
    }
}

impl Journal {
    /// Looks at up to `limit` changes. A child that is to land and then die gets a stand-in for a
    /// parent.
    pub(super) fn screen(&mut self, world: &mut World, limit: usize, rule: Rule) -> Finding {
        // For each lane that has children, how many have been looked at.
        let mut seen = SmallVec::<[(u32, usize); 8]>::new();
        let (mut changes, mut spawns, mut may_despawn) = (0, false, false);
        for &run in self.log.pending() {
            let is_attached = self.is_attached(run);
            if !is_attached && (changes == limit || (changes > 0 && run.lane == Run::FELLING)) {
                break;
            }
            // The change that the run's first step belongs to, and how many steps are offered.
            let (first, steps) = match is_attached {
                true => (changes.saturating_sub(1), run.steps()),
                false => (changes, run.steps().min(limit - changes)),
            };
            let lane = self.lanes.get_mut(run.lane);
            if !is_attached {
                changes += steps;
                spawns = lane.as_ref().is_some_and(|it| it.kind() == Kind::Spawn);
            }
            // Bevy's own commands and a bundle's effect can give a parent that is out of sight.
            if lane
                .as_ref()
                .is_none_or(|it| it.operation().effect != Effect::None)
            {
                orphans::post_lookout(world);
            }
            let Some(lane) = lane.filter(|it| it.kind() != Kind::Despawn) else {
                may_despawn = true;
                continue;
            };
            match lane.values().parent_place(world) {
                ParentPlace::Nowhere => continue,
                ParentPlace::Unknown => return Finding::Unknown.after(first),
                // Its parents are looked at once those changes have landed.
                ParentPlace::At(_) if may_despawn && first > 0 => return Finding::Clear(first),
                ParentPlace::At(_) => {}
            }
            let place = seen
                .iter()
                .position(|it| it.0 == run.lane)
                .unwrap_or_else(|| {
                    seen.push((run.lane, 0));
                    seen.len() - 1
                });
            let skipped = seen[place].1;
            seen[place].1 += steps;
            for (step, ChildOf(parent)) in lane.values().parents(skipped, steps).enumerate() {
                if !rule.dooms(world, *parent) {
                    continue;
                }
                // A parent that is not spawned may yet be, by one of the changes before.
                let before = if is_attached { first } else { first + step };
                let is_pending = before > 0 && world.entities().contains(*parent);
                if is_pending || (spawns && rule.excuses(world, *parent)) {
                    return Finding::Doomed.after(before);
                }
                *parent = orphans::stand_in(world);
            }
        }
        Finding::Clear(changes)
    }
}
