//! The lanes that have joined the batch which is being planned, and how much of each.

use bevy_ecs::world::World;

use super::{lane::Lane, log::Run};
use crate::{
    apply::{Applier, OnDeadTarget},
    bundle::{Kind, UNNAMED},
    plan::{Lists, Planner, Verdict},
};

/// What planning needs for each buffer.
#[derive(Default)]
pub(super) struct Scratch {
    lists: Lists,
    /// For each lane, one more than its turn in the batch, or zero.
    turns: Vec<usize>,
    /// The lanes of spawns and edits, in the order of their turns.
    shares: Vec<Share>,
    misses_are_errors: bool,
    /// How many the lists have held since the buffer was last empty, beside its own changes.
    pub(super) descendants: usize,
}

impl Scratch {
    /// Starts an empty batch, for a journal with this many `lanes`.
    #[inline]
    pub(super) fn begin(&mut self, world: &World, lanes: usize) {
        for share in self.shares.drain(..) {
            self.turns[share.lane as usize] = 0;
        }
        self.turns.resize(lanes, 0);
        self.misses_are_errors = OnDeadTarget::is_error(world);
    }

    /// Lends the lists to the planner, or takes them back.
    #[inline]
    pub(super) fn swap_lists(&mut self, planner: &mut Planner) {
        planner.swap_lists(&mut self.lists);
    }

    /// The share of the lane that has this turn.
    #[inline]
    pub(super) fn share(&mut self, turn: usize) -> &mut Share {
        &mut self.shares[turn]
    }

    /// Each lane of spawns or edits and the number of its changes, in the order of their turns.
    #[inline]
    pub(super) fn shares(&self) -> impl Iterator<Item = (u32, usize)> {
        self.shares.iter().map(|share| (share.lane, share.count))
    }

    /// The turn of a lane of spawns or edits, unless it cannot join the batch.
    #[inline]
    pub(super) fn turn_of(
        &mut self,
        index: u32,
        lane: &mut Lane,
        cx: &mut Applier,
        planner: &mut Planner,
    ) -> Option<usize> {
        let turn = &mut self.turns[index as usize];
        if *turn == 0 {
            let spawns = lane.kind() == Kind::Spawn;
            let lands = spawns || planner.is_alive(cx.world, lane.next_target(cx.world));
            let verdict = planner
                .has_room()
                .then(|| lane.operation().judge(cx, lands))?;
            let verdict = verdict.filter(|it| planner.admit_lane(it, spawns))?;
            self.shares.push(Share {
                lane: index,
                count: 0,
                verdict,
                must_land: !spawns && self.misses_are_errors && lane.operation().is_loud(),
            });
            *turn = self.shares.len();
        }
        Some(*turn - 1)
    }

    /// How many changes of the run's lane are in the batch so far.
    pub(super) fn planned(&self, run: Run) -> usize {
        let turn = self
            .turns
            .get(run.lane as usize)
            .and_then(|turn| turn.checked_sub(1));
        turn.map_or(0, |turn| self.shares[turn].count)
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.lists.heap_bytes()
    }
}

/// One lane's part in a batch.
pub(super) struct Share {
    lane: u32,
    count: usize,
    verdict: Verdict,
    /// Whether a miss may end the flush, so that it must come after all earlier changes and before
    /// all later ones.
    must_land: bool,
}

impl Share {
    /// Takes in as many of the lane's next `offered` changes as the planner admits.
    #[inline]
    pub(super) fn admit(
        &mut self,
        world: &World,
        planner: &mut Planner,
        lane: &mut Lane,
        turn: usize,
        offered: usize,
        alone: bool,
    ) -> usize {
        let spawns = lane.kind() == Kind::Spawn;
        let targets = lane.upcoming(self.count, offered);
        let admitted = match (spawns, alone) {
            (true, true) => offered,
            (true, false) => {
                let named = targets.iter().filter(|&&id| id != UNNAMED);
                named.for_each(|&id| planner.admit_spawn(id, turn));
                offered
            }
            (false, true) if !self.must_land => self.verdict.leading_unseen(world, targets),
            (false, _) => planner.admit_edits(world, targets, &self.verdict, turn, self.must_land),
        };
        self.count += admitted;
        admitted
    }
}
