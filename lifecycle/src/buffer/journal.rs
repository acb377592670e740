//! The changes that wait in a queue: lanes, stretches, and a log of their order.
//!
//! A budget may have to stop between any two of them, so each takes its lane however short its run.

use core::mem;

use bevy_ecs::{prelude::*, world::CommandQueue};
use bevy_platform::collections::HashMap;

use super::{Abandoned, Call, Lane, Lender, Retention};

/// A stretch of up to this many calls is taken to be short.
const FEW_CALLS: u32 = 8;
/// So many stretches keep their memory however long they are, as a system's commands do in Bevy.
const ALWAYS_KEPT: u32 = 3;

/// In place of a lane's number.
const STRETCH: u32 = u32::MAX;

/// Consecutive changes in one lane, or one stretch of Bevy's own commands.
#[derive(Clone, Copy)]
pub(crate) struct Run {
    lane: u32,
    /// Whether it belongs to the spawn before it, and so is no change of its own.
    pub(crate) is_attached: bool,
    /// How many changes are left of it, or how many calls have made the stretch.
    pub(crate) count: u32,
}

impl Run {
    /// `None` for a stretch.
    pub(crate) fn lane(self) -> Option<usize> {
        (self.lane != STRETCH).then_some(self.lane as usize)
    }
}

/// It is filled, and then emptied from the front.
#[derive(Default)]
pub(crate) struct Journal {
    pub(crate) lanes: Vec<Lane>,
    index: HashMap<Call, u32>,
    /// The lane that was used last.
    recent: u32,
    log: Vec<Run>,
    /// The first run that is not wholly applied.
    next: usize,
    /// A system keeps its own on its shelves.
    stretches: Vec<CommandQueue>,
    /// How many stretches have begun, and how many of those are applied.
    begun: u32,
    applied: u32,
    /// Whether the next of Bevy's commands must begin a stretch of its own.
    pub(crate) is_sealed: bool,
    /// Whether the queue had a budget when the system that records here began.
    pub(crate) is_budgeted: bool,
    /// How many changes it has been given, and how many of those are applied.
    recorded: usize,
    done: usize,
    /// Each value of `recorded` at which a system's turn has begun or ended.
    turns: Vec<u32>,
    /// The children that an attached stretch gives to its spawn, with the number of that stretch.
    adopted: Vec<(u32, Entity)>,
    /// The ids of spawns in the stretches.
    pub(crate) reserved: Vec<Entity>,
    /// Where reserved ids go if their spawns are dropped.
    abandoned: Option<Abandoned>,
    /// How many bytes its lanes have given to another journal.
    given: usize,
    pub(crate) retention: Retention,
}

// Recording.
impl Journal {
    pub(crate) fn new(abandoned: Option<Abandoned>) -> Self {
        let mut journal = Self::default();
        journal.abandoned = abandoned;
        journal
    }

    /// Logs one more change, and returns the lane for it. One that `is_attached` is made through the
    /// handle of a spawn, and counts as part of that.
    pub(crate) fn record(&mut self, call: Call, is_attached: bool) -> &mut Lane {
        let lane = self.select(call);
        self.recorded += usize::from(!is_attached);
        let joins = |it: &Run| (it.lane, it.is_attached) == (lane, is_attached);
        match self.log.last_mut() {
            Some(last) if joins(last) && last.count < u32::MAX => last.count += 1,
            _ => self.log(lane, is_attached, 1),
        }
        &mut self.lanes[self.recent as usize]
    }

    fn log(&mut self, lane: u32, is_attached: bool, count: u32) {
        self.log.push(Run {
            lane,
            is_attached,
            count,
        });
    }

    /// Makes the lane for `call` the recent one.
    fn select(&mut self, call: Call) -> u32 {
        if (self.lanes.get(self.recent as usize)).is_none_or(|it| it.call != call) {
            self.recent = *self.index.entry(call).or_insert_with(|| {
                self.lanes.push(Lane::new(call));
                self.lanes.len() as u32 - 1
            });
        }
        self.recent
    }

    /// Gives an id to the spawn that was recorded last.
    pub(crate) fn name_latest(&self, id: Entity) {
        self.lanes[self.recent as usize].name_latest(id);
    }

    /// Logs a call that goes to Bevy's commands, and returns the number of its stretch. One that
    /// `lends` those can stand for any number of calls.
    pub(crate) fn stretch(&mut self, is_attached: bool, lends: bool) -> u32 {
        let calls = if lends { FEW_CALLS + 1 } else { 1 };
        // What is attached to a spawn is dropped with that, if its parent dies while it waits.
        let joins = |run: &Run| run.lane().is_none() && (is_attached || !run.is_attached);
        match (self.log.last_mut(), mem::take(&mut self.is_sealed)) {
            (Some(run), false) if joins(run) => run.count = run.count.saturating_add(calls),
            _ => {
                self.log(STRETCH, is_attached, calls);
                self.recorded += usize::from(!is_attached);
                self.begun += 1;
            }
        }
        self.begun
    }

    /// Notes that the current stretch gives `children` to its spawn, with which they must end if
    /// that is dropped.
    pub(crate) fn note_adoption(&mut self, children: &[Entity]) {
        (self.adopted).extend(children.iter().map(|&child| (self.begun, child)));
    }

    /// Moves all that a system has recorded in one turn to the end of this journal.
    pub(crate) fn absorb(&mut self, turn: &mut Self, mut stretches: Lender) {
        let adopted = turn.adopted.drain(..);
        (self.adopted).extend(adopted.map(|(stretch, child)| (self.begun + stretch, child)));
        self.reserved.append(&mut turn.reserved);
        let first = self.begun;
        for &run in &turn.log {
            let Some(lane) = run.lane().map(|it| &mut turn.lanes[it]) else {
                self.begun += 1;
                if self.stretches.len() < self.begun as usize {
                    self.stretches.push(CommandQueue::silent());
                }
                let own = &mut self.stretches[self.begun as usize - 1];
                mem::swap(own, stretches.lend(self.begun - first));
                self.log.push(run);
                continue;
            };
            let own = self.select(lane.call);
            if lane.pending() > 0 {
                turn.given += lane.bytes();
                self.lanes[own as usize].append(lane);
            }
            // It never joins the turn before, in whose batch a panic would take it along.
            self.log(own, run.is_attached, run.count);
        }
        for end in [self.recorded, self.recorded + turn.recorded] {
            if self.turns.last() != Some(&(end as u32)) {
                self.turns.push(end as u32);
            }
        }
        self.recorded += turn.recorded;
    }
}

// Emptying.
impl Journal {
    /// The number of changes left. A spawn is one with all that is attached to it.
    pub(crate) fn len(&self) -> usize {
        self.recorded - self.done
    }

    /// What is left to apply.
    pub(crate) fn pending(&self) -> &[Run] {
        &self.log[self.next..]
    }

    /// Notes that some changes of the first pending run, which is a lane's, have left their lane.
    pub(crate) fn advance(&mut self, count: usize) {
        let run = &mut self.log[self.next];
        run.count -= count as u32;
        self.done += if run.is_attached { 0 } else { count };
        self.next += usize::from(run.count == 0);
    }

    /// Applies the first pending run, which is a stretch.
    pub(crate) fn apply_stretch(&mut self, world: &mut World) {
        let may_be_long = self.log[self.next].count > FEW_CALLS && self.applied >= ALWAYS_KEPT;
        let queue = self.pass_stretch();
        queue.apply(world);
        // If the long stretch is another one each time, every queue would grow to its length.
        if may_be_long {
            *queue = CommandQueue::silent();
        }
    }

    /// Gives up that stretch instead, and the children which it would have given to its spawn.
    pub(crate) fn take_stretch(&mut self) -> (CommandQueue, impl Iterator<Item = Entity>) {
        let queue = mem::replace(self.pass_stretch(), CommandQueue::silent());
        let rest = self.adopted[self.adopted.partition_point(|it| it.0 < self.applied)..].iter();
        let children = rest.map_while(|it| (it.0 == self.applied).then_some(it.1));
        (queue, children)
    }

    fn pass_stretch(&mut self) -> &mut CommandQueue {
        self.done += usize::from(!self.log[self.next].is_attached);
        self.next += 1;
        self.applied += 1;
        &mut self.stretches[self.applied as usize - 1]
    }

    /// How many changes are left of the turn that the last one came from. Those of handles between
    /// two turns count as one.
    pub(crate) fn rest_of_turn(&self) -> usize {
        let end = self.turns.iter().find(|&&end| end as usize >= self.done);
        end.map_or(self.len(), |&end| end as usize - self.done)
    }

    /// Ends a flush or a turn after which nothing is pending. That may release the memory, and then
    /// this returns `true`.
    pub(crate) fn rest(&mut self) -> bool {
        // A stretch takes about this much, and any other run less.
        let mut bytes =
            64 * self.log.len() + size_of_val(&*self.turns) + mem::take(&mut self.given);
        if !self.log.is_empty() {
            bytes += self.lanes.iter_mut().map(Lane::rewind).sum::<usize>();
            self.log.clear();
            self.turns.clear();
            self.adopted.clear();
            (self.next, self.begun, self.applied) = (0, 0, 0);
            (self.recorded, self.done) = (0, 0);
        }
        // Some may be of a stretch that was dropped.
        if let (Some(abandoned), [_, ..]) = (&self.abandoned, &*self.reserved) {
            abandoned.adopt(self.reserved.drain(..));
        }
        let releases = self.retention.releases(bytes);
        if releases {
            self.retention = mem::take(&mut self.take().retention);
        }
        releases
    }

    /// Leaves an empty journal, with no memory.
    pub(crate) fn take(&mut self) -> Self {
        mem::replace(self, Self::new(self.abandoned.clone()))
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        if let Some(abandoned) = self.abandoned.as_ref().filter(|_| !self.log.is_empty()) {
            let in_lanes = self.lanes.iter_mut().flat_map(Lane::reserved_ids);
            abandoned.adopt(in_lanes.chain(self.reserved.drain(..)));
        }
    }
}
