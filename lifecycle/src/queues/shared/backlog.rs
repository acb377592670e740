//! The changes that wait in a shared queue.

use core::{mem, time::Duration};

use super::{flush::Front, hold::Hold};
use crate::buffer::{Journal, Work};

/// The part of a shared queue that is behind its lock.
#[derive(Default)]
pub(super) struct Backlog {
    /// Where handles record, and systems leave their turns.
    pub(super) incoming: Journal,
    /// `None` while a flush has taken it out.
    pub(super) front: Option<Box<Front>>,
    /// The changes in both.
    pub(super) len: usize,
    /// Whether this queue is counted in the ledger's backlogs.
    pub(super) holds_back: bool,
    pub(super) hold: Hold,
    pub(super) limits: Limits,
    /// What has come in since the last flush.
    pub(super) unflushed_weight: usize,
    pub(super) warned_of_neglect: bool,
    pub(super) warned_of_growth: bool,
}

/// A queue's two budgets, and its limit.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Limits {
    pub(crate) budget: Option<usize>,
    pub(crate) time: Option<Duration>,
    pub(crate) limit: Option<usize>,
}

impl Work for Backlog {
    fn pending(&self) -> usize {
        self.len
    }
}

impl Backlog {
    /// Stops counting the changes that have left the `front` which a flush has taken out.
    pub(super) fn settle(&mut self, front: &mut Front) {
        self.len -= mem::replace(&mut front.counted, front.journal.len()) - front.counted;
    }

    /// Once that is empty, it trades places with what has come in.
    pub(super) fn refill(&mut self, front: &mut Front) {
        if front.journal.pending().is_empty() {
            if front.counted > 0 {
                self.settle(front);
                front.journal.rest();
            }
            mem::swap(&mut front.journal, &mut self.incoming);
            front.counted = front.journal.len();
        }
    }

    /// Takes all that no flush is applying, to be dropped outside the lock.
    pub(super) fn take_all(&mut self) -> (Option<Box<Front>>, Journal) {
        let (front, incoming) = (self.front.take(), self.incoming.take());
        self.len -= incoming.len() + front.as_ref().map_or(0, |it| it.journal.len());
        self.hold = Hold::default();
        (front, incoming)
    }

    /// Notes a flush that has found nothing, and returns whether there is still memory to release.
    pub(super) fn rest(&mut self) -> bool {
        let front = self.front.as_mut().map(|it| &mut it.journal);
        let journals = front.into_iter().chain([&mut self.incoming]);
        journals.fold(false, |is_large, journal| {
            if journal.pending().is_empty() {
                journal.rest();
            }
            is_large | journal.retention.is_large()
        })
    }
}
