//! The context that every change is applied in.

use core::{
    any::Any,
    panic::{AssertUnwindSafe, Location},
};
use std::panic::catch_unwind;

use bevy_ecs::{
    error::{BevyError, ErrorContext},
    utils::DebugName,
    world::World,
};

use super::{
    Site,
    counters::{self, FlushCounters},
};

/// Who recorded a set of changes, and under which ordering rule.
#[derive(Clone, Copy, Default)]
pub(crate) struct Origin {
    /// The system's path, or nothing where it is unknown.
    pub(crate) system: &'static str,
    pub(crate) relaxed: bool,
    /// Whether the changes are part of one that is counted as a whole.
    pub(crate) uncounted: bool,
}

impl Origin {
    #[inline]
    pub(crate) fn site(
        self,
        operation: &'static str,
        location: &'static Location<'static>,
    ) -> Site {
        Site {
            system: self.system,
            location,
            operation,
        }
    }
}

/// A world that is being changed, with a tally that is booked when the applier is dropped.
pub(crate) struct Applier<'w> {
    pub(crate) world: &'w mut World,
    pub(crate) origin: Origin,
    #[cfg(feature = "perf-counters")]
    tally: FlushCounters,
}

impl<'w> Applier<'w> {
    #[inline]
    pub(crate) fn new(world: &'w mut World, origin: Origin) -> Self {
        Self {
            world,
            origin,
            #[cfg(feature = "perf-counters")]
            tally: FlushCounters::default(),
        }
    }

    #[inline]
    pub(crate) fn count(&mut self, _update: impl FnOnce(&mut FlushCounters)) {
        #[cfg(feature = "perf-counters")]
        _update(&mut self.tally);
    }

    /// Runs `change` as Bevy runs a command: a panic goes to the error handler, which decides
    /// whether the flush goes on.
    #[inline]
    pub(crate) fn catch<F: FnOnce(&mut Self)>(&mut self, change: F) {
        if let Err(payload) = catch_unwind(AssertUnwindSafe(|| change(self))) {
            self.panicked(payload, DebugName::type_name::<F>());
        }
    }

    #[cold]
    fn panicked(&mut self, payload: Box<dyn Any + Send>, name: DebugName) {
        let error = BevyError::panic("Command panicked", payload);
        self.world.fallback_error_handler()(error, ErrorContext::Command { name });
    }
}

impl Drop for Applier<'_> {
    #[inline]
    fn drop(&mut self) {
        if !self.origin.uncounted {
            counters::count(self.world, |_total| {
                #[cfg(feature = "perf-counters")]
                _total.add(&self.tally);
            });
        }
    }
}
