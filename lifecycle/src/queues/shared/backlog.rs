//! The changes that wait in a shared queue.

use std::collections::VecDeque;

use super::hold::Hold;
use crate::{
    flagged::Work,
    journal::{Parcel, Pool},
};

/// The part of a shared queue that is behind its lock.
#[derive(Default)]
pub(super) struct Backlog {
    /// Oldest first, each with the number of changes left in it.
    pub(super) parcels: VecDeque<(Parcel, usize)>,
    /// Where handles record, and systems that keep running. It is newer than every parcel.
    pub(super) open: Pool,
    /// The changes in both, and in the parcel that a flush is applying.
    pub(super) len: usize,
    /// Whether this queue is counted in the ledger's backlogs.
    pub(super) holds_back: bool,
    pub(super) hold: Hold,
    /// What has come in since the last flush.
    pub(super) unflushed_weight: usize,
    pub(super) warned_of_neglect: bool,
    pub(super) warned_of_growth: bool,
}

impl Work for Backlog {
    fn pending(&self) -> usize {
        self.len
    }
}

impl Backlog {
    pub(super) fn seal(&mut self) {
        if let Some(parcel) = self.open.take() {
            let len = parcel.buffer.journal.len();
            self.parcels.push_back((parcel, len));
        }
    }

    /// The open buffer is sealed only when its turn comes, so that a queue which is behind does not
    /// start another in each flush.
    pub(super) fn take_oldest(&mut self) -> Option<(Parcel, usize)> {
        if self.parcels.is_empty() {
            self.seal();
        }
        self.parcels.pop_front()
    }

    /// Takes all that no flush is applying, to be dropped outside the lock.
    pub(super) fn take_all(&mut self) -> VecDeque<(Parcel, usize)> {
        self.seal();
        let parcels = core::mem::take(&mut self.parcels);
        self.len -= parcels.iter().map(|(_, len)| len).sum::<usize>();
        self.hold = Hold::default();
        parcels
    }
}
