//! Where a recorder's changes go: to a lane, or to Bevy's own commands.

use core::panic::Location;

use bevy_ecs::{
    entity::{Entities, EntityAllocator},
    prelude::*,
};

use super::Streak;
use crate::{
    buffer::{Journal, Lender, Origin, Site},
    report,
};

/// All that a recorder or a handle has beside Bevy's type.
///
/// The default has no lanes, and is for one that wraps Bevy's commands.
#[derive(Default)]
pub(super) struct Route<'w, 's> {
    /// For a system that is not staged.
    pub(super) streak: Option<&'s mut Streak>,
    /// For one that is, as the next is.
    pub(super) journal: Option<&'s mut Journal>,
    pub(super) lender: Lender<'s>,
    /// For either.
    pub(super) allocator: Option<&'w EntityAllocator>,
    pub(super) origin: &'static Origin,
    /// Whether it is a system's own parameter, which `#[deferred]` has yet to give its origin.
    pub(super) is_anonymous: bool,
    /// Whether it is that of a spawn's handle, whose changes count as part of the spawn.
    pub(super) is_attached: bool,
}

/// What is about to go to Bevy's commands.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Passing {
    /// One call that has no lane.
    Call,
    /// A `spawn_batch`.
    Batch,
    /// A streaming job or recycling, which have rows of their own in the report.
    Ours,
    /// Whatever the game does with them.
    Anything,
}

/// What `Commands` read of a world.
pub(super) type Ids<'w> = (&'w EntityAllocator, &'w Entities);

impl<'w, 's> Route<'w, 's> {
    /// That of a system's parameter, without its lanes.
    #[inline]
    pub(super) fn of_system(origin: &'static Origin, allocator: &'w EntityAllocator) -> Self {
        Self {
            allocator: Some(allocator),
            origin,
            is_anonymous: true,
            ..Self::default()
        }
    }

    #[inline]
    pub(super) fn reborrow(&mut self, is_attached: bool) -> Route<'w, '_> {
        Route {
            streak: self.streak.as_deref_mut(),
            journal: self.journal.as_deref_mut(),
            lender: self.lender.reborrow(),
            is_anonymous: false,
            is_attached,
            ..*self
        }
    }

    /// The caller's line.
    #[track_caller]
    pub(super) fn site(&self, operation: &'static str) -> Site {
        self.origin.site(operation, Some(Location::caller()))
    }

    pub(super) fn is_budgeted(&self) -> bool {
        self.journal.as_ref().is_some_and(|it| it.is_budgeted)
    }

    /// Gives an id to the spawn that has just taken a lane.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn name_latest(&self) -> Entity {
        let id = self.allocator.expect("it has lanes").alloc();
        if let Some(streak) = &self.streak {
            streak.name_latest(id);
        } else if let Some(journal) = &self.journal {
            journal.name_latest(id);
        }
        id
    }

    #[track_caller]
    pub(super) fn spawn_with_bevy(
        &mut self,
        commands: &mut Commands<'_, 's>,
        bundle: impl Bundle,
    ) -> Entity {
        self.pass(commands, Passing::Call);
        let id = commands.spawn(bundle).id();
        self.streak.iter_mut().for_each(|it| it.reserved.push(id));
        self.journal.iter_mut().for_each(|it| it.reserved.push(id));
        id
    }

    /// Brings `commands` to this point in the order.
    #[inline]
    #[cfg_attr(feature = "perf-counters", track_caller)]
    pub(super) fn pass(&mut self, commands: &mut Commands<'_, 's>, passing: Passing) {
        if let Some(streak) = &mut self.streak {
            streak.precede(commands);
        } else if let Some(journal) = &mut self.journal {
            let stretch = journal.stretch(self.is_attached, passing == Passing::Anything);
            if !self.lender.has_lent(stretch) {
                *commands = commands.rebound_to(self.lender.lend(stretch));
            }
        } else {
            return;
        }
        match passing {
            Passing::Batch => report::mark(commands, self.site("a whole batch"), false),
            Passing::Ours => {}
            _ => report::mark(commands, self.site("Bevy's commands"), true),
        }
    }
}
