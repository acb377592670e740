//! The state behind an [`EntityQueue`](super::EntityQueue), shared with its systems and handles.

use core::{
    mem,
    sync::atomic::{AtomicBool, AtomicUsize, Ordering},
};
use std::{collections::VecDeque, sync::Arc};

use bevy_ecs::prelude::*;

use crate::{
    flagged::{Flagged, Work},
    journal::{Journal, MAX_SPARES, Parcel, Pool, Setup, Spares, despawn_now},
    ledger::Ledger,
    waiting::Waiting,
};

/// A turn of a system, or a frame, weighs as much as this many changes from a handle.
const RUN_WEIGHT: usize = 1_000;
/// The weight at which a queue that nothing has flushed yet is reported.
const NEVER_FLUSHED: usize = 100 * RUN_WEIGHT;
/// The same for one whose flush has stopped running.
const NO_LONGER_FLUSHED: usize = 10_000 * RUN_WEIGHT;

const NO_BUDGET: usize = usize::MAX;

#[derive(Default)]
struct Backlog {
    /// Oldest first, each with the number of changes left in it.
    parcels: VecDeque<(Parcel, usize)>,
    /// Where handles record, and systems that keep running. It is newer than every parcel.
    open: Pool,
    /// The changes in both, and in the parcel that a flush is applying.
    len: usize,
    /// Whether this queue is counted in the ledger's backlogs.
    holds_back: bool,
    /// What has come in since the last flush.
    unflushed_weight: usize,
    warned: bool,
}

impl Work for Backlog {
    fn pending(&self) -> usize {
        self.len
    }
}

impl Backlog {
    fn seal(&mut self) {
        if let Some(parcel) = self.open.take() {
            let len = parcel.buffer.journal.len();
            self.parcels.push_back((parcel, len));
        }
    }
}

/// How many turns with work a system has had since its queue's last flush.
#[derive(Default)]
pub(crate) struct Turns {
    flush: usize,
    count: usize,
}

pub(crate) struct SharedQueue {
    backlog: Flagged<Backlog>,
    budget: AtomicUsize,
    /// The call that flushes this queue, for messages.
    flush_name: String,
    pub(crate) setup: Setup,
    waiting: Arc<Waiting>,
    /// How many `EntityQueue`s stand for this queue.
    pub(super) owners: AtomicUsize,
    /// How often the world has been cleared. A handle works until that changes, under the lock.
    era: AtomicUsize,
    /// How many flushes have begun.
    flushes: AtomicUsize,
    scheduled: AtomicBool,
    flushing: AtomicBool,
    /// Those of the handles, whose turn is a flush.
    spares: Spares,
}

impl SharedQueue {
    pub(super) fn new(world: &mut World, flush_name: String) -> Self {
        let (orphans, waiting) = Ledger::with(world, |ledger| {
            (ledger.orphans.clone(), ledger.waiting.clone())
        });
        let backlog = Flagged::<Backlog>::default();
        Self {
            spares: backlog.update(|backlog| backlog.open.spares()),
            backlog,
            budget: AtomicUsize::new(NO_BUDGET),
            flush_name,
            setup: Setup {
                flag: None,
                orphans: Some(orphans),
            },
            waiting,
            owners: AtomicUsize::new(0),
            era: AtomicUsize::new(0),
            flushes: AtomicUsize::new(0),
            scheduled: AtomicBool::new(false),
            flushing: AtomicBool::new(false),
        }
    }

    #[inline]
    pub(super) fn has_pending(&self) -> bool {
        self.backlog.is_raised()
    }

    pub(super) fn len(&self) -> usize {
        self.backlog.len()
    }

    #[inline]
    pub(super) fn era(&self) -> usize {
        self.era.load(Ordering::Acquire)
    }

    /// Makes the ledger of a world that was cleared share what the one before shared with this queue.
    pub(super) fn rejoin(&self, ledger: &mut Ledger) {
        ledger.waiting = self.waiting.clone();
        if let Some(orphans) = self.setup.orphans.as_ref().filter(|it| !it.is_outdated()) {
            ledger.orphans = orphans.clone();
        }
    }

    #[inline]
    pub(super) fn is_flushing(&self) -> bool {
        self.flushing.load(Ordering::Relaxed)
    }

    #[inline]
    pub(crate) fn budget(&self) -> Option<usize> {
        Some(self.budget.load(Ordering::Relaxed)).filter(|&budget| budget != NO_BUDGET)
    }

    pub(super) fn set_budget(&self, budget: Option<usize>) {
        self.update(|_| {
            self.budget
                .store(budget.unwrap_or(NO_BUDGET), Ordering::Relaxed)
        });
    }

    /// Notes that something flushes this queue regularly.
    #[inline]
    pub(crate) fn mark_scheduled(&self) {
        self.scheduled.store(true, Ordering::Relaxed);
    }

    #[inline]
    fn update<R>(&self, change: impl FnOnce(&mut Backlog) -> R) -> R {
        self.backlog.update(|backlog| {
            let counted = backlog.holds_back;
            let result = change(backlog);
            // What a budget has held back stays so when the budget is lifted.
            backlog.holds_back = backlog.len > 0 && (backlog.holds_back || self.budget().is_some());
            if backlog.holds_back != counted {
                self.waiting.count_backlog(backlog.holds_back);
            }
            result
        })
    }

    /// The one path that adds work. `add` returns how many changes it has made.
    #[inline]
    fn add(&self, weight: usize, add: &mut dyn FnMut(&mut Backlog) -> usize) {
        let warns = self.update(|backlog| {
            backlog.len += add(backlog);
            // What comes in during a flush is held back until the next.
            backlog.holds_back |= self.is_flushing();
            backlog.unflushed_weight = backlog.unflushed_weight.saturating_add(weight);
            let scheduled = self.scheduled.load(Ordering::Relaxed);
            let limit = if scheduled {
                NO_LONGER_FLUSHED
            } else {
                NEVER_FLUSHED
            };
            let neglected = backlog.unflushed_weight >= limit;
            neglected && !mem::replace(&mut backlog.warned, true)
        });
        if warns {
            log::warn!(
                "An entity queue is not being flushed, and its changes are waiting ({} so far). \
                 Add `{}` to a schedule. `LifecyclePlugin` does that for the staged queue, and \
                 for each one given to its `with_queue`.",
                self.len(),
                self.flush_name,
            );
        }
    }

    /// Notes the end of a frame, so that even one forgotten change is reported in time.
    #[cfg(feature = "app")]
    pub(crate) fn end_frame(&self) {
        if !self.scheduled.load(Ordering::Relaxed) && self.has_pending() {
            self.add(RUN_WEIGHT, &mut |_| 0);
        }
    }

    /// Queues what a staged system has recorded in one turn.
    #[inline]
    pub(crate) fn submit<'a>(&self, pools: impl Iterator<Item = &'a mut Pool>, turns: &mut Turns) {
        let mut earlier = None;
        for pool in pools {
            if pool.has_work() {
                let earlier = *earlier.get_or_insert_with(|| self.count_turn(turns));
                self.submit_work(pool, earlier);
            } else {
                pool.end_turn();
            }
        }
    }

    /// Returns how many have come before this one.
    fn count_turn(&self, turns: &mut Turns) -> usize {
        let flush = self.flushes.load(Ordering::Relaxed);
        let earlier = if turns.flush == flush { turns.count } else { 0 };
        *turns = Turns {
            flush,
            count: earlier.saturating_add(1),
        };
        earlier
    }

    fn submit_work(&self, pool: &mut Pool, earlier: usize) {
        let len = pool.buffer(&self.setup).journal.len();
        if earlier < MAX_SPARES {
            let mut parcel = pool.end_turn();
            self.add(RUN_WEIGHT, &mut |backlog| {
                backlog.seal();
                backlog.parcels.extend(parcel.take().map(|it| (it, len)));
                len
            });
        } else {
            // An observer can run thousands of times, and a buffer for each would not repay.
            self.add(RUN_WEIGHT, &mut |backlog| {
                (backlog.open.buffer(&self.setup)).absorb(pool.buffer(&self.setup));
                len
            });
        }
    }

    /// Queues one change from a handle of `era`, unless that is over.
    #[inline]
    pub(super) fn record(&self, era: usize, change: &mut dyn FnMut(&mut Journal)) {
        self.add(1, &mut |backlog| {
            let is_open = self.era() == era;
            if is_open {
                change(&mut backlog.open.buffer(&self.setup).journal);
            }
            is_open.into()
        });
    }

    /// Begins a scheduled flush, and returns whether it has anything to do.
    #[inline]
    pub(super) fn poll(&self) -> bool {
        self.mark_scheduled();
        self.spares.rest();
        if self.has_pending() || self.waiting.is_overdue() {
            return true;
        }
        if cfg!(debug_assertions) && self.backlog.hides_work() {
            log::warn!(
                "`{}` found a clean flag over {} queued changes. This is a bug in lifecycle; \
                 `force_flush` applies them.",
                self.flush_name,
                self.len(),
            );
        }
        false
    }

    /// Applies at most `budget` of the changes that are queued now, and then the despawns that were
    /// waiting for them. Returns whether there were any. A call from within this queue's own
    /// flush does nothing, as it would overtake it.
    pub(super) fn apply(&self, world: &mut World, mut budget: usize) -> bool {
        if self.flushing.swap(true, Ordering::Relaxed) {
            return false;
        }
        let flushes = self.flushes.load(Ordering::Relaxed);
        self.flushes
            .store(flushes.wrapping_add(1), Ordering::Relaxed);
        self.waiting.begin_flush(world);
        let mut flush = Flush {
            queue: self,
            parcel: None,
        };
        let (mut parcels, mut first) = self.update(|backlog| {
            backlog.seal();
            backlog.unflushed_weight = 0;
            (
                backlog.parcels.len(),
                backlog.parcels.pop_front_if(|_| budget > 0),
            )
        });
        let had_work = parcels > 0;
        while parcels > 0 && budget > 0 {
            parcels -= 1;
            let next = || self.update(|backlog| backlog.parcels.pop_front());
            let Some(parcel) = first.take().or_else(next) else {
                break;
            };
            let applied =
                flush
                    .parcel
                    .insert(parcel)
                    .0
                    .buffer
                    .apply_within(world, budget, &self.waiting);
            budget -= applied;
            flush.settle(applied);
        }
        drop(flush);
        let arrivals = self.waiting.take_arrivals(world);
        if !arrivals.is_empty() {
            despawn_now(world, arrivals);
        }
        had_work
    }

    /// Drops every change that no flush is applying.
    pub(super) fn discard(&self) {
        let parcels = self.update(|backlog| {
            backlog.seal();
            let parcels = mem::take(&mut backlog.parcels);
            backlog.len -= parcels.iter().map(|(_, len)| len).sum::<usize>();
            parcels
        });
        drop(parcels);
    }

    /// Drops the pending changes, and refuses those of the handles that exist now.
    pub(super) fn close_handles(&self) {
        self.update(|_| self.era.fetch_add(1, Ordering::AcqRel));
        self.waiting.clear();
        self.discard();
    }
}

/// Keeps the queue truthful however a flush ends.
struct Flush<'a> {
    queue: &'a SharedQueue,
    parcel: Option<(Parcel, usize)>,
}

impl Flush<'_> {
    /// Books the changes that have left the parcel, and puts it back or sends it home.
    fn settle(&mut self, applied: usize) {
        let Some((parcel, len)) = self.parcel.take() else {
            return;
        };
        if parcel.buffer.journal.is_empty() {
            self.queue.update(|backlog| backlog.len -= len);
            parcel.send_home();
        } else {
            self.queue.update(|backlog| {
                backlog.len -= applied;
                backlog.parcels.push_front((parcel, len - applied));
            });
        }
    }
}

impl Drop for Flush<'_> {
    fn drop(&mut self) {
        // A parcel is still here only after a panic, which has emptied it.
        self.queue.waiting.end_flush(self.parcel.is_some());
        self.settle(0);
        self.queue.flushing.store(false, Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use super::*;
    use crate::{EntityQueue, Staged, flush_entity_queues, force_flush, queues::Registry};

    struct Lines(Mutex<Vec<String>>);

    impl log::Log for Lines {
        fn enabled(&self, _: &log::Metadata) -> bool {
            true
        }

        fn log(&self, record: &log::Record) {
            self.0.lock().unwrap().push(record.args().to_string());
        }

        fn flush(&self) {}
    }

    #[test]
    fn a_clean_flag_that_hides_work_is_reported_in_debug_builds() {
        static LINES: Lines = Lines(Mutex::new(Vec::new()));
        log::set_logger(&LINES).unwrap();
        log::set_max_level(log::LevelFilter::Warn);

        let mut world = World::new();
        let hidden = world
            .get_resource_or_init::<EntityQueue>()
            .handle()
            .spawn(());
        Registry::queue::<Staged>(&mut world).backlog.break_flag();
        flush_entity_queues(&mut world);

        assert!(world.get_entity(hidden).is_err());
        let lines = LINES.0.lock().unwrap().clone();
        let reports = lines
            .iter()
            .filter(|line| line.contains("clean flag over 1 queued"));
        assert_eq!(reports.count(), usize::from(cfg!(debug_assertions)));

        force_flush(&mut world);
        assert!(world.get_entity(hidden).is_ok());
    }
}
