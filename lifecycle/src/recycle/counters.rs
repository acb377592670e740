//! What a recycling queue has done.

use super::fit::Refusal;

/// Totals over every flush of one [`RecycleQueue`](crate::RecycleQueue).
///
/// Each queued value counts as `reused` or `spawned`. Each retired entity that was alive counts as
/// `reused`, or was despawned for the reason that one of the other fields gives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct RecycleCounters {
    /// Values that were written over a retired entity.
    pub reused: u64,
    /// Values that found no entity to reuse, and were spawned.
    pub spawned: u64,
    /// Entities that could have been reused, but their flush had no value left.
    pub surplus: u64,
    /// Entities that this queue had not made.
    pub foreign: u64,
    /// Entities that had gained a component: one that their value did not have or require, and that
    /// is not in `Keep`.
    pub gained: u64,
    /// Entities that had lost a component that their value had or required.
    pub lost: u64,
    /// Entities with children, with an observer of their own, or in a relationship that their value
    /// had not given them.
    pub linked: u64,
    /// Entities with a component that has a hook or an observer which is not
    /// [trusted](crate::trust_watchers).
    ///
    /// An entity also counts here if the values that were left had other optional fields, and any
    /// hook or observer would have seen those come or go.
    pub watched: u64,
    /// Entities whose value cannot be written over another, such as one with `children![]`. Under
    /// [`ChangeOrder::Exact`](crate::ChangeOrder::Exact), all of the queue's own entities count
    /// here.
    pub unsuited: u64,
    /// Entities with a trusted hook or observer, as all with a `Transform` have, whose flush came in
    /// `PostUpdate` or later. Bevy's renderer would have shown the new value in the old one's place.
    pub late: u64,
}

impl RecycleCounters {
    pub(super) fn of(&mut self, refusal: Refusal) -> &mut u64 {
        match refusal {
            Refusal::Foreign => &mut self.foreign,
            Refusal::Gained => &mut self.gained,
            Refusal::Lost => &mut self.lost,
            Refusal::Linked => &mut self.linked,
            Refusal::Watched => &mut self.watched,
            Refusal::Unsuited => &mut self.unsuited,
            Refusal::Late => &mut self.late,
        }
    }

    /// How many of the queue's own entities have been retired.
    pub(super) fn retired(&self) -> u64 {
        let refused = self.gained + self.lost + self.linked + self.watched + self.unsuited;
        self.reused + self.surplus + self.late + refused
    }
}
