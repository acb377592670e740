//! The order of a journal's changes.

use core::sync::atomic::{AtomicBool, Ordering};
use std::sync::Arc;

/// Raised by the first change that a system records, for the sync points after it to read.
#[derive(Clone, Default, Debug)]
pub(crate) struct DirtyFlag(Arc<AtomicBool>);

impl DirtyFlag {
    #[inline]
    pub(crate) fn is_raised(&self) -> bool {
        self.0.load(Ordering::Acquire)
    }

    #[inline]
    pub(crate) fn set(&self, raised: bool) {
        self.0.store(raised, Ordering::Release);
    }
}

/// Consecutive changes in one lane, or one stretch of Bevy's own commands.
#[derive(Clone, Copy)]
pub(super) struct Run {
    pub(super) lane: u32,
    /// For a stretch, the number of calls that it counts as unbatched.
    pub(super) count: u32,
}

impl Run {
    pub(super) const STRETCH: u32 = u32::MAX;
    pub(super) const ATTACHED_STRETCH: u32 = u32::MAX - 1;
    /// The stretch of a tree that goes gradually.
    pub(super) const FELLING: u32 = u32::MAX - 2;

    #[inline]
    pub(super) fn is_stretch(self) -> bool {
        self.lane >= Self::FELLING
    }

    /// A stretch cannot be applied in part, so it is one step.
    #[inline]
    pub(super) fn steps(self) -> usize {
        if self.is_stretch() {
            1
        } else {
            self.count as usize
        }
    }
}

/// The runs of a journal, in call order.
pub(super) struct Log {
    runs: Vec<Run>,
    /// The first run that is not wholly applied.
    next: usize,
    flag: Option<DirtyFlag>,
}

impl Log {
    pub(super) fn new(flag: Option<DirtyFlag>) -> Self {
        Self {
            runs: Vec::new(),
            next: 0,
            flag,
        }
    }

    /// The one path by which an empty journal gains work.
    #[inline]
    pub(super) fn push(&mut self, run: Run) {
        if self.runs.is_empty()
            && let Some(flag) = &self.flag
        {
            flag.set(true);
        }
        self.runs.push(run);
    }

    #[inline]
    pub(super) fn last_mut(&mut self) -> Option<&mut Run> {
        self.runs.last_mut()
    }

    /// Every run since the last [`clear`](Self::clear). The counts of those applied are stale.
    #[inline]
    pub(super) fn all(&self) -> &[Run] {
        &self.runs
    }

    /// What is left to apply.
    #[inline]
    pub(super) fn pending(&self) -> &[Run] {
        &self.runs[self.next..]
    }

    /// Notes that some steps of the first pending run are applied.
    #[inline]
    pub(super) fn advance(&mut self, steps: usize) {
        let run = &mut self.runs[self.next];
        if steps == run.steps() {
            self.next += 1;
        } else {
            run.count -= steps as u32;
        }
    }

    /// Notes that some whole runs are applied.
    pub(super) fn skip(&mut self, runs: usize) {
        self.next += runs;
    }

    /// Notes that the changes of `lane` are applied, in some `whole` runs and in `part` of the
    /// next.
    pub(super) fn strike(&mut self, lane: u32, whole: usize, part: usize) {
        let mut kept = self.next + whole;
        if part > 0 && self.runs[kept].lane == lane {
            self.runs[kept].count -= part as u32;
        }
        for place in (self.next..kept).rev() {
            if self.runs[place].lane != lane {
                kept -= 1;
                self.runs.swap(place, kept);
            }
        }
        self.next = kept;
    }

    #[inline]
    pub(super) fn clear(&mut self) {
        self.runs.clear();
        self.next = 0;
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.runs.capacity() * size_of::<Run>()
    }
}
