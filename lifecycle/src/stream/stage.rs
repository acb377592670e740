//! The place in the frame where jobs work.
//!
//! Its label is always among the app's stages, but its schedule exists only while there are jobs.

use core::mem;

use bevy_app::{App, MainScheduleOrder, PostUpdate, SpawnScene};
use bevy_ecs::{
    prelude::*,
    schedule::{InternedScheduleLabel, ScheduleLabel, SingleThreadedExecutor},
};

use super::{
    StreamBudget,
    agenda::{Agenda, Jobs, Turn},
    budget::Allowance,
    job::{self, Outcome},
    pace::Pace,
};
use crate::{compat::resident, report};

/// The schedule is removed after so many frames without a job.
const PATIENCE: u32 = 16;

#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
struct StreamJobs;

/// What a world keeps for all of its jobs.
#[derive(Resource, Default)]
pub(super) struct Streamer {
    /// Whether the plugin is there, or its absence has been reported.
    is_introduced: bool,
    jobs_begun: u64,
    /// While the schedule exists, for how many frames it has had nothing to do.
    idle_frames: Option<u32>,
    is_odd_frame: bool,
    /// While the jobs work, the roots of those that have begun meanwhile.
    newcomers: Option<Vec<Entity>>,
    pub(super) pace: Pace,
}

impl Streamer {
    /// Makes sure that a new job gets its turn, and returns its number.
    pub(super) fn note_job(world: &mut World, root: Entity) -> u64 {
        let (number, has_schedule) = resident::with(world, |it: &mut Self| {
            if !mem::replace(&mut it.is_introduced, true) {
                log::error!(
                    "Entity {root} cannot stream, because the world has no `LifecyclePlugin`. \
                     Add that plugin to the app."
                );
            }
            it.newcomers.iter_mut().for_each(|roots| roots.push(root));
            it.jobs_begun += 1;
            (it.jobs_begun, it.idle_frames.replace(0).is_some())
        });
        if !has_schedule && resident::can_hold::<Schedules>(world) {
            let mut schedule = Schedule::new(StreamJobs);
            schedule.set_executor(SingleThreadedExecutor::new());
            schedule.add_systems(work);
            world.add_schedule(schedule);
        }
        number
    }
}

/// The plugin's part.
#[derive(Clone, Copy)]
pub(crate) struct Stage {
    pub(crate) label: InternedScheduleLabel,
    /// It comes before these, so that scenes and transforms are ready in the same frame. Within
    /// `PostUpdate`, Bevy's systems hold commands for entities that a job might despawn.
    later: [InternedScheduleLabel; 2],
}

impl Stage {
    pub(crate) fn new(app: &mut App) -> Self {
        app.init_resource::<StreamBudget>();
        resident::with(app.world_mut(), |it: &mut Streamer| it.is_introduced = true);
        Self {
            label: StreamJobs.intern(),
            later: [SpawnScene.intern(), PostUpdate.intern()],
        }
    }

    pub(crate) fn begin_frame(self, world: &mut World) {
        if let Some(order) = world.get_resource_mut::<MainScheduleOrder>() {
            let labels = &mut order.into_inner().labels;
            let end = |all: &[_]| all.iter().take_while(|it| !self.later.contains(it)).count();
            if labels[..end(labels)].last() != Some(&self.label) {
                labels.retain(|&it| it != self.label);
                labels.insert(end(labels), self.label);
            }
        }
        resident::with(world, |it: &mut Streamer| it.pace.begin_frame());
    }

    pub(crate) fn end_frame(self, world: &mut World) {
        let is_unused = resident::with(world, |it: &mut Streamer| {
            it.pace.end_frame();
            let is_unused = it.idle_frames.take_if(|it| *it > PATIENCE).is_some();
            is_unused.then(|| it.pace.stop()).is_some()
        });
        if is_unused {
            world.resource_mut::<Schedules>().remove(self.label);
        }
    }
}

fn work(world: &mut World, mut jobs: Local<Jobs>) {
    let budget = world.get_resource().copied().unwrap_or_default();
    let agenda = Agenda::new(world, &mut jobs);
    let (mut pace, is_odd_frame) = resident::with(world, |it: &mut Streamer| {
        let idle_frames = it.idle_frames.filter(|_| agenda.is_empty());
        it.idle_frames = Some(idle_frames.map_or(0, |it| it + 1));
        it.newcomers = Some(Vec::new());
        let is_odd_frame = it.is_odd_frame;
        it.is_odd_frame = !is_odd_frame && !agenda.unloads.is_empty();
        (mem::take(&mut it.pace), is_odd_frame)
    });
    let allowance = Allowance::new(budget, &mut pace);
    if !agenda.is_empty() && budget != StreamBudget::Items(0) {
        report::scope(world, |world| {
            let share = allowance.share_of_unloads(is_odd_frame);
            let mut round = Round {
                world,
                agenda,
                allowance,
            };
            round.unload(share);
            round.load();
            round.unload(usize::MAX);
        });
    }
    resident::with(world, |it: &mut Streamer| {
        (it.pace, it.newcomers) = (pace, None);
    });
}

/// One frame's pass over the agenda.
struct Round<'a> {
    world: &'a mut World,
    agenda: Agenda,
    allowance: Allowance<'a>,
}

impl Round<'_> {
    fn unload(&mut self, mut share: usize) {
        while let Some(turn) = self.agenda.unloads.pop() {
            let outcome = job::unload_slice(self.world, turn.root, &mut self.allowance, &mut share);
            (self.agenda.unloads).extend((outcome != Outcome::Idle).then_some(turn));
            self.admit_newcomers(true);
            if outcome == Outcome::Refused {
                return;
            }
        }
    }

    fn load(&mut self) {
        while let Some(turn) = self.agenda.loads.pop() {
            let outcome = job::load_slice(self.world, turn.root, &mut self.allowance);
            (self.agenda.loads).extend((outcome == Outcome::Going).then_some(turn));
            self.admit_newcomers(true);
            match outcome {
                Outcome::Going => continue,
                Outcome::Refused => return,
                Outcome::Idle => self.finish(turn),
            }
            // Jobs without items use no quota.
            if self.allowance.is_overdue() {
                return;
            }
        }
    }

    /// Ends a load that waits for nothing, and then each that has only waited for it.
    fn finish(&mut self, turn: Turn) {
        let mut next = Some(turn);
        while let Some(turn) = next
            && !self.agenda.is_held_up(turn.root)
            && job::finish(self.world, turn.root)
        {
            // An observer that answers each end with an empty job must not keep the frame from ending.
            self.admit_newcomers(false);
            next = self.agenda.strike(turn);
        }
    }

    fn admit_newcomers(&mut self, may_start: bool) {
        let take = |it: &mut Streamer| it.newcomers.replace(Vec::new());
        for root in resident::with(self.world, take).into_iter().flatten() {
            self.agenda.admit(self.world, root, may_start);
        }
    }
}
