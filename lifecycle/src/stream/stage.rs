//! The place in the frame where jobs work.

use core::mem;

use bevy_app::{App, MainScheduleOrder, PostUpdate, SpawnScene};
use bevy_ecs::{
    prelude::*,
    schedule::{InternedScheduleLabel, ScheduleLabel, SingleThreadedExecutor},
};

use super::{Agenda, Job, Outcome, Pace, Start, StreamBudget, Turn, job, query_all};
use crate::{compat::resident, report};

/// After so many frames without a job, nothing looks for one until the next begins.
const PATIENCE: u32 = 16;
/// Loads have fallen behind once some were cut short in so many frames, and they never caught up.
const OUTRUN: u32 = 6;

#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
struct StreamJobs;

/// The system that runs the jobs.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Work;

/// What a world keeps for all of its jobs.
#[derive(Resource, Default)]
pub(super) struct Streamer {
    /// Whether the plugin is there, or its absence has been reported.
    is_introduced: bool,
    jobs_begun: u64,
    /// For how many more frames without a job it keeps looking.
    patience: u32,
    unloads_lead: bool,
    /// While the jobs work, the roots of those that have begun meanwhile.
    newcomers: Option<Vec<Entity>>,
    /// Whether a load has been unloaded since the last frame, and in how many frames that has happened
    /// since the loads last caught up.
    pub(super) has_cut_short: bool,
    frames_cut_short: u32,
    pub(super) pace: Pace,
}

impl Streamer {
    pub(super) fn with<R>(world: &mut World, action: impl FnOnce(&mut Self) -> R) -> R {
        resident::with(world, action)
    }
    /// Makes sure that a new job gets its turn, and returns its number.
    pub(super) fn note_job(world: &mut World, root: Entity) -> u64 {
        Self::with(world, |it| {
            if !mem::replace(&mut it.is_introduced, true) {
                log::error!(
                    "Entity {root} cannot stream, because the world has no `LifecyclePlugin`. \
                     Add that plugin to the app."
                );
            }
            it.newcomers.iter_mut().for_each(|roots| roots.push(root));
            it.jobs_begun += 1;
            it.patience = PATIENCE;
            it.jobs_begun
        })
    }

    /// A game that outruns its budget has smooth frames, and would not notice what is missing.
    fn note_backlog(&mut self, is_behind: bool) {
        let has_cut_short = mem::take(&mut self.has_cut_short);
        if self.frames_cut_short < OUTRUN {
            self.frames_cut_short =
                u32::from(is_behind) * (self.frames_cut_short + u32::from(has_cut_short));
            if self.frames_cut_short == OUTRUN {
                log::warn!(
                    "Streaming does not keep up: again and again, roots are unloaded before they have \
                     loaded. Unless they wait for assets, raise `StreamBudget`, or load less."
                );
            }
        }
    }

    fn is_asleep(&mut self) -> bool {
        if self.patience == 0 {
            self.pace.stop();
        }
        self.patience == 0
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
        Streamer::with(app.world_mut(), |it| it.is_introduced = true);
        let mut schedule = Schedule::new(StreamJobs);
        schedule.set_executor(SingleThreadedExecutor::new());
        schedule.add_systems(work.in_set(Work));
        app.add_schedule(schedule);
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
        Streamer::with(world, |it| it.pace.begin_frame());
    }

    pub(crate) fn end_frame(self, world: &mut World) {
        Streamer::with(world, |it| it.pace.end_frame());
    }
}

fn work(world: &mut World, mut jobs: Local<Option<QueryState<Job<'static>>>>) {
    if Streamer::with(world, Streamer::is_asleep) {
        return;
    }
    let budget = world.get_resource().copied().unwrap_or_default();
    let jobs = jobs.get_or_insert_with(|| query_all(world));
    let agenda = Agenda::new(world, jobs);
    let (mut pace, unloads_lead) = Streamer::with(world, |it| {
        it.patience = match agenda.is_empty() {
            true => it.patience - 1,
            false => PATIENCE,
        };
        it.note_backlog(!agenda.loads.is_empty() && matches!(budget, StreamBudget::Time(_)));
        it.newcomers = Some(Vec::new());
        let unloads_lead = it.unloads_lead;
        it.unloads_lead = !unloads_lead && !agenda.unloads.is_empty();
        (mem::take(&mut it.pace), unloads_lead)
    });
    pace.begin_shift(budget);
    if !agenda.is_empty() && budget != StreamBudget::Items(0) {
        report::scope(world, |world| {
            let pace = &mut pace;
            let mut round = Round {
                world,
                agenda,
                pace,
            };
            round.unload(budget.share_of_unloads(unloads_lead));
            round.load();
            round.unload(usize::MAX);
        });
    }
    Streamer::with(world, |it| {
        (it.pace, it.newcomers) = (pace, None);
    });
}

/// One frame's pass over the agenda.
struct Round<'a> {
    world: &'a mut World,
    agenda: Agenda,
    pace: &'a mut Pace,
}

impl Round<'_> {
    fn unload(&mut self, mut share: usize) {
        while let Some(turn) = self.agenda.unloads.pop() {
            let outcome = job::unload_slice(self.world, turn.root, self.pace, &mut share);
            (self.agenda.unloads).extend((outcome != Outcome::Idle).then_some(turn));
            self.admit_newcomers(Start::Now);
            if outcome == Outcome::Refused {
                return;
            }
        }
    }

    fn load(&mut self) {
        while let Some(turn) = self.agenda.loads.pop() {
            if job::is_waiting(self.world, turn.root) {
                self.pace.excuse();
                continue;
            }
            let outcome = job::load_slice(self.world, turn.root, self.pace);
            (self.agenda.loads).extend((outcome == Outcome::Going).then_some(turn));
            self.admit_newcomers(Start::Now);
            let is_over = match outcome {
                Outcome::Going => false,
                Outcome::Refused => true,
                // The end of a job takes time too, but no quota.
                Outcome::Idle => self.finish(turn) && self.pace.is_overdue(),
            };
            if is_over {
                return;
            }
        }
    }

    /// Ends a load that waits for nothing, and then each that has only waited for it. Returns
    /// whether there was any.
    fn finish(&mut self, turn: Turn) -> bool {
        let (mut next, mut has_ended) = (Some(turn), false);
        while let Some(turn) = next
            && !self.agenda.is_held_up(turn.root)
            && job::finish(self.world, turn.root)
        {
            // An observer that answers each end with an empty job must not keep the frame from ending.
            self.admit_newcomers(Start::NextFrame);
            (next, has_ended) = (self.agenda.strike(turn), true);
        }
        has_ended
    }

    fn admit_newcomers(&mut self, start: Start) {
        let take = |it: &mut Streamer| it.newcomers.replace(Vec::new());
        for root in Streamer::with(self.world, take).into_iter().flatten() {
            self.agenda.admit(self.world, root, start);
        }
    }
}
