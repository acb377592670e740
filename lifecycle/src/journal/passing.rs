//! Logs the calls that go to Bevy's own commands, and decides when the batched ones go there too.
//!
//! That is the *bypass*: a change that could take a lane is passed to Bevy, because its neighbours
//! would keep it out of any batch.

use bevy_ecs::entity::Entity;

use super::{Journal, log::Run};

/// How many changes a bypass lasts, before the lanes get another chance.
const BYPASS: u32 = 32;
/// A bypass can begin once there are more stretches than this.
const FEW_STRETCHES: u32 = 4;
/// The longest run between two stretches that begins a bypass.
const SHORT_RUN: u32 = 2;
/// Up to this many stretches, each line of the game gets its own, for the report.
const MAX_TIMED_APART: u32 = 4;

impl Journal {
    /// Logs a call that goes to Bevy's commands, and returns the number of the stretch it is in.
    #[inline]
    #[cfg_attr(feature = "perf-counters", track_caller)]
    pub(crate) fn stretch(&mut self, attached: bool, unbatched: bool) -> u32 {
        let splits = self.meter.is_new_site() && self.may_split_for_report(attached);
        self.sealed |= splits;
        let stretch = self.join_stretch(attached, unbatched);
        self.meter
            .note_call(stretch, self.origin.system, unbatched, splits);
        stretch
    }

    /// Whether the current stretch may end only so that the report can time the next call apart.
    /// That must change nothing else: no budget may count the stretches, and no bypass be on.
    #[inline]
    fn may_split_for_report(&self, attached: bool) -> bool {
        self.stretches < MAX_TIMED_APART
            && self.log.all().last().is_some_and(|it| it.is_stretch())
            && !(attached || self.staged || self.bypass > 0)
    }

    /// [`stretch`](Self::stretch), for a call that the report does not show.
    #[inline]
    pub(super) fn join_stretch(&mut self, attached: bool, unbatched: bool) -> u32 {
        // What is attached to a spawn is dropped with that, if its parent dies while it waits.
        let joins = |run: &Run| match run.lane {
            Run::STRETCH => true,
            Run::ATTACHED_STRETCH => attached || !self.staged,
            _ => false,
        };
        match self.log.last_mut() {
            Some(run) if joins(run) && !self.sealed => {
                run.count = run.count.saturating_add(unbatched.into());
            }
            _ if attached => self.start_stretch(Run::ATTACHED_STRETCH, unbatched.into()),
            _ => self.start_stretch(Run::STRETCH, unbatched.into()),
        }
        self.stretches
    }

    #[inline]
    pub(super) fn start_stretch(&mut self, lane: u32, count: u32) {
        self.sealed = false;
        self.stretches += 1;
        if !self.staged && self.keeps_alternating() {
            self.bypass = BYPASS;
        }
        self.log.push(Run { lane, count });
    }

    /// Whether short runs and stretches keep taking turns, as in a loop of
    /// `spawn(..).with_children(..)`. Nothing can be batched then, and one long stretch is cheaper
    /// than many short ones. The stretches that exist only for the report do not count.
    #[inline]
    fn keeps_alternating(&self) -> bool {
        self.stretches - self.meter.splits(MAX_TIMED_APART) > FEW_STRETCHES
            && matches!(self.log.all(), [.., before, between]
                if before.is_stretch() && between.count <= SHORT_RUN)
    }

    /// Ends the current stretch, if a budget may have to stop before the next command.
    pub(crate) fn seal_stretch(&mut self) {
        self.sealed |= self.staged;
    }

    /// Sends the first few changes to Bevy's commands. Most observers make only a few, and there
    /// can be thousands of observers, or of their runs that wait, which lanes for each would not
    /// repay.
    #[inline]
    pub(crate) fn begin_with_bypass(&mut self) {
        if !self.staged && self.is_empty() {
            self.bypass = BYPASS;
        }
    }

    /// Whether the next change is better off in Bevy's commands than in its lane.
    #[inline]
    pub(crate) fn bypasses_lanes(&mut self) -> bool {
        let bypasses = self.bypass > 0;
        if bypasses {
            self.bypass -= 1;
        }
        bypasses
    }

    #[inline]
    pub(crate) fn note_passed_id(&mut self, id: Entity) {
        self.passed_ids.push(id);
    }
}
