//! What a recycling queue has done.

use crate::plan::Refusal;

/// Totals over every flush of one [`RecycleQueue`](crate::RecycleQueue).
///
/// Each value is `reused` or `spawned`. Each retired entity that was alive is `reused`, or was
/// despawned for one of the other reasons.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct RecycleCounters {
    /// Values that were written over a retired entity.
    pub reused: u64,
    /// Values that found none.
    pub spawned: u64,
    /// Entities for which their flush had no value.
    pub surplus: u64,
    /// Entities that this queue had not made.
    pub foreign: u64,
    /// Entities with a component that is neither their value's, nor required, nor in `Keep`.
    pub gained: u64,
    /// Entities that lacked one of their value's components, or one that those require.
    pub lost: u64,
    /// Entities with children, with an observer of their own, or in a relationship that their value
    /// had not given them.
    pub linked: u64,
    /// Entities with a component that a hook or an observer watches, which is not
    /// [trusted](crate::trust_watchers), or with other optional fields than the values that were
    /// left, where any hook or observer watches those.
    pub watched: u64,
    /// Entities whose value cannot be written over another, such as one with a custom effect, and all
    /// under [`ChangeOrder::Exact`](crate::ChangeOrder::Exact).
    pub unsuited: u64,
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
        }
    }

    /// How many of the queue's own entities have been retired.
    pub(super) fn retired(&self) -> u64 {
        let refused = self.gained + self.lost + self.linked + self.watched + self.unsuited;
        self.reused + self.surplus + refused
    }
}
