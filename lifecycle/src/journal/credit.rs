//! Whether merging has been paying for a lane.

/// What merging has saved a lane, less what it has cost. The unit is the move of one component to
/// another table.
pub(super) struct Credit {
    /// Merging is tried while this is positive. Below that, it counts the flushes of a break.
    balance: i32,
}

impl Credit {
    /// What it costs to copy an entity's bundles to a row. That is done before it shows which
    /// optional fields are set.
    pub(super) const ROW: i32 = 1;
    /// What it costs to fetch the merger, and to find out who watches.
    pub(super) const START: i32 = 12;
    /// How much a lane may lose, and for how many flushes it then stops.
    const MAX: i32 = 64;

    pub(super) const FULL: Self = Self { balance: Self::MAX };

    #[inline]
    pub(super) fn allows_merging(&self) -> bool {
        self.balance > 0
    }

    /// Stops merging for the rest of this flush.
    pub(super) fn suspend(&mut self) {
        self.balance = self.balance.min(0);
    }

    /// Notes what merging has saved or cost. A lane that keeps losing by it takes a break.
    #[inline]
    pub(super) fn earn(&mut self, amount: i32) {
        self.balance = (self.balance + amount).min(Self::MAX);
        if self.balance <= 0 {
            self.balance = -Self::MAX;
        }
    }

    #[inline]
    pub(super) fn end_flush(&mut self) {
        match self.balance {
            1.. => {}
            0 => self.balance = Self::MAX / 8,
            ..0 => self.balance += 1,
        }
    }
}
