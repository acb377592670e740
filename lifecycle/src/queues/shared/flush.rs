//! One flush of a shared queue. It applies the oldest changes in slices, with a look at the budgets
//! after each.

use core::{mem, sync::atomic::Ordering};

use bevy_ecs::prelude::*;
use bevy_platform::time::Instant;

use super::{SharedQueue, pace::Pace};
use crate::{
    apply::{
        Felling, Manner, Waiting, apply_run, catch, despawn_now,
        orphans::{self, Wait, parents},
    },
    buffer::{Abandoned, Journal, Kind, Lane},
    report,
    unwind::{attempt, resume},
};

impl SharedQueue {
    /// [`apply`](Self::apply), within the queue's budgets.
    pub(in crate::queues) fn apply_budgeted(&self, world: &mut World) -> bool {
        let limits = self.limits();
        let pace = Pace::counted(limits.budget);
        let Some(time) = limits.time else {
            return self.apply(world, pace);
        };
        let start = Instant::now();
        self.apply(world, pace.timed(time, &|| start.elapsed()))
    }

    /// Applies the changes that are queued now, as far as `pace` allows, and then the despawns that
    /// were waiting for them. Returns whether there were any. A call from within this queue's own
    /// flush does nothing, as it would overtake it.
    pub(in crate::queues) fn apply(&self, world: &mut World, pace: Pace) -> bool {
        if self.flushing.swap(true, Ordering::Relaxed) {
            return false;
        }
        self.waiting.begin_flush(world);
        let (mut front, due, mut wait) = self.update(|backlog| {
            self.cancelled.store(false, Ordering::Relaxed);
            backlog.unflushed_weight = 0;
            let new = || Front::new(self.abandoned.clone());
            let mut front = backlog.front.take().unwrap_or_else(new);
            backlog.refill(&mut front);
            let wait = backlog.hold.begin(world, backlog.len, pace.is_limited());
            (front, backlog.len, wait)
        });
        let mut ration = Ration {
            pace,
            due,
            has_waited: wait.is_some(),
            waiting: &self.waiting,
            manner: Manner {
                cancelled: Some(&self.cancelled),
                is_wary: wait.as_ref().is_some_and(Wait::has_casualties),
                is_trusted: None,
            },
        };
        let apply = |world: &mut World| {
            // A thread may have gone on with an id that a clear has cancelled, which must be dead.
            self.abandoned.free(world);
            if ration.goes_on() {
                world.flush();
            }
            front.apply(world, &mut ration);
            if ration.goes_on() {
                self.update(|it| (!self.is_cancelled()).then(|| it.refill(&mut front)));
                front.apply(world, &mut ration);
            }
        };
        let outcome = attempt(|| report::scope(world, |it| orphans::enforce(it, &mut wait, apply)));
        self.waiting.end_flush(outcome.is_err());
        self.put_back(world, front, wait, [due, ration.due]);
        resume(outcome);

        let arrivals = self.waiting.take_arrivals(world);
        if !arrivals.is_empty() {
            despawn_now(world, arrivals);
        }
        due > 0
    }

    fn put_back(
        &self,
        world: &World,
        front: Box<Front>,
        wait: Option<Wait>,
        [due, left]: [usize; 2],
    ) {
        // The front of a queue that has been cleared stays here, and is dropped outside the lock.
        let mut front = Some(front);
        let warns = self.update(|backlog| {
            if let Some(mut front) = front.take_if(|_| !self.is_cancelled()) {
                backlog.settle(&mut front);
                backlog.front = Some(front);
                backlog.hold.end(world, wait, left.min(backlog.len));
                self.is_large.store(backlog.rest(), Ordering::Relaxed);
            }
            // One that has not moved is paused, or busy with one large tree.
            left < due
                && backlog.limits.limit.is_none_or(|it| backlog.len > it)
                && backlog.hold.keeps_growing(backlog.len)
                && !mem::replace(&mut backlog.warned_of_growth, true)
        });
        self.flushing.store(false, Ordering::Relaxed);
        if warns {
            log::warn!(
                "`EntityQueue<{}>` gets more changes than its budget lets through, and {} are \
                 waiting. Raise the budget, or call `set_limit` and let the loader use \
                 `try_spawn`.",
                self.name,
                self.len(),
            );
        }
    }

    fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed)
    }
}

/// The changes that are being applied, which are older than all that still come in.
pub(super) struct Front {
    pub(super) journal: Journal,
    /// How many changes the queue counts for it.
    pub(super) counted: usize,
    /// How far the first change has got, if that is a tree.
    felling: Felling,
}

/// What is left of a flush.
struct Ration<'a> {
    pace: Pace<'a>,
    /// The changes that were queued when it began.
    due: usize,
    /// Whether a budget has had a say.
    has_waited: bool,
    waiting: &'a Waiting,
    manner: Manner<'a>,
}

impl Ration<'_> {
    fn goes_on(&self) -> bool {
        self.due > 0 && self.pace.allowance() > 0 && !self.manner.is_cancelled()
    }
}

impl Front {
    fn new(abandoned: Abandoned) -> Box<Self> {
        Box::new(Self {
            journal: Journal::new(Some(abandoned)),
            counted: 0,
            felling: Felling::default(),
        })
    }

    /// A panic that the error handler lets through costs the rest of that system's turn, as in Bevy.
    fn apply(&mut self, world: &mut World, ration: &mut Ration) {
        // The lanes that have had a slice in this flush, so that their cost is known.
        let mut timed = 0;
        let outcome = attempt(|| {
            while !self.journal.pending().is_empty() && ration.goes_on() {
                self.apply_slice(world, ration, &mut timed);
            }
        });
        if outcome.is_err() {
            let left = self.journal.len() - self.journal.rest_of_turn();
            while self.journal.len() > left || self.is_attached_next() {
                self.drop_next(world, false);
            }
        }
        resume(outcome);
    }

    fn apply_slice(&mut self, world: &mut World, ration: &mut Ration, timed: &mut u64) {
        let (len, mut spent) = (self.journal.len(), 0);
        while let Some(&run) = self.journal.pending().first() {
            let taken = len - self.journal.len();
            // Some lanes share a bit. Bevy's own commands can be anything.
            let bit = run.lane().map_or(0, |lane| 1 << (lane % 64));
            if ration.pace.is_timed() && *timed & bit == 0 && !run.is_attached {
                if spent + taken > 0 {
                    break;
                }
                *timed |= bit;
                ration.pace.start_over();
            }
            let allowance = ration.pace.allowance() - spent.max(taken);
            let room = allowance.min(ration.due - taken);
            if !run.is_attached && (room == 0 || ration.manner.is_cancelled()) {
                break;
            }
            let (count, is_wary) = (run.count as usize, ration.manner.is_wary);
            let cost = match run.lane().map(|it| self.journal.lanes[it].kind()) {
                None => self.apply_stretch(world, ration),
                Some(_) if run.is_attached => self.apply_changes(world, ration, count),
                Some(Kind::Fell) if ration.has_waited => self.fell(world, ration, allowance),
                Some(Kind::Spawn) if is_wary => self.spawn_warily(world, ration, room),
                Some(_) => self.apply_changes(world, ration, room.min(count)),
            };
            spent += if run.is_attached { 0 } else { cost };
        }
        ration.due -= len - self.journal.len();
        ration.pace.spend(spent);
    }

    /// Returns how much it takes of a budget, as the next three do.
    fn apply_stretch(&mut self, world: &mut World, ration: &Ration) -> usize {
        ration.waiting.expect_unknown_ids(world);
        self.journal.apply_stretch(world);
        1
    }

    fn apply_changes(&mut self, world: &mut World, ration: &Ration, count: usize) -> usize {
        // A clear does not come between the parts of one change.
        let mut manner = ration.manner;
        manner.cancelled.take_if(|_| self.is_attached_next());
        self.with_lane(|lane, _| {
            let start = lane.values.taken();
            let dropped = apply_run(world, lane, count, manner);
            let places = start..lane.values.taken();
            if lane.kind() == Kind::Spawn && ration.waiting.any() {
                ration.waiting.note_spawned(lane.targets(places.clone()));
            }
            places.len() - dropped
        })
    }

    /// Each entity of a tree counts as one change.
    fn fell(&mut self, world: &mut World, ration: &mut Ration, limit: usize) -> usize {
        if !mem::replace(&mut ration.manner.is_wary, true) {
            orphans::post_lookout(world);
        }
        self.with_lane(|lane, felling| {
            let (site, root) = (lane.call.site(), lane.upcoming(1).1[0]);
            let changes = usize::from(!felling.is_under_way());
            report::begin(world, site);
            report::book(world, site, [changes, 0], 0, |_| String::new());
            let felled = felling.advance(world, root, limit, ration.manner);
            lane.values.skip(usize::from(!felling.is_under_way()));
            felled
        })
    }

    /// What is attached to the last spawn of a run goes with it, and can give it its parent.
    fn spawn_warily(&mut self, world: &mut World, ration: &Ration, room: usize) -> usize {
        let (run, next) = (self.journal.pending()[0], self.journal.pending().get(1));
        let plain = run.count as usize - usize::from(next.is_some_and(|it| it.is_attached));
        if plain > 0 {
            return self.apply_changes(world, ration, plain.min(room));
        }
        if self.is_given_lost_parent(world) {
            self.with_lane(|lane, _| {
                let (_, id, value) = lane.take(world);
                parents::drop_child(world, value, id)
            });
        } else if self.apply_changes(world, ration, 1) > 0 {
            return 1;
        }
        while self.is_attached_next() {
            catch(world, |world| self.drop_next(world, true));
        }
        0
    }

    fn is_given_lost_parent(&mut self, world: &World) -> bool {
        let mut place = 1;
        while let Some(&run) = (self.journal.pending().get(place)).filter(|it| it.is_attached) {
            if let Some(lane) = run.lane().map(|it| &mut self.journal.lanes[it])
                && parents::has_lost_parent(world, lane.values.peek(0))
            {
                return true;
            }
            place += 1;
        }
        false
    }

    fn is_attached_next(&self) -> bool {
        (self.journal.pending().first()).is_some_and(|it| it.is_attached)
    }

    /// Drops one change of a lane, or a stretch. One that `is_orphan` takes its children along.
    fn drop_next(&mut self, world: &mut World, is_orphan: bool) {
        if self.journal.pending()[0].lane().is_none() {
            let (stretch, adopted) = self.journal.take_stretch();
            if is_orphan {
                orphans::note_dropped(world, adopted);
            }
            return drop(stretch);
        }
        self.with_lane(|lane, _| {
            let (call, target, _value) = lane.take(world);
            if call.shape.kind == Kind::Spawn {
                Abandoned::free_one(world, target);
            }
        });
    }

    /// Lends the lane of the first run, and notes the changes that leave it, however that ends.
    fn with_lane<R>(&mut self, action: impl FnOnce(&mut Lane, &mut Felling) -> R) -> R {
        let lane = self.journal.pending()[0].lane().expect("it is no stretch");
        let lane = &mut self.journal.lanes[lane];
        let start = lane.values.taken();
        let outcome = attempt(|| action(lane, &mut self.felling));
        if outcome.is_err() && lane.kind() == Kind::Fell && lane.values.taken() == start {
            self.felling = Felling::default();
            lane.values.skip(1);
        }
        let count = lane.values.taken() - start;
        self.journal.advance(count);
        resume(outcome)
    }
}
