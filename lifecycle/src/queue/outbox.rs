//! A producer's buffer, and its way out and back when someone else applies it.

use bevy_ecs::{prelude::*, world::DeferredWorld};

use super::{
    Buffer, DirtyFlag, Journal,
    journal::PASS_THROUGH,
    spares::{self, Spares},
};
use crate::apply::Orphans;

/// What a producer's new buffers start with.
#[derive(Default)]
pub(crate) struct Setup {
    /// Nothing for a producer that submits to a shared queue.
    pub(crate) flag: Option<DirtyFlag>,
    pub(crate) orphans: Orphans,
}

#[derive(Default)]
pub(crate) struct Outbox {
    buffer: Option<Box<Buffer>>,
    spares: Spares,
    /// Runs since the spares were last swept.
    runs: u32,
}

impl Outbox {
    #[inline]
    pub(crate) fn buffer(&mut self, setup: &Setup) -> &mut Buffer {
        self.buffer
            .get_or_insert_with(|| Self::fetch(&self.spares, setup))
    }

    #[cold]
    fn fetch(spares: &Spares, setup: &Setup) -> Box<Buffer> {
        spares.take().unwrap_or_else(|| {
            let mut journal = Journal::default();
            journal.staged = setup.flag.is_none();
            journal.flag.clone_from(&setup.flag);
            Box::new(Buffer::new(journal, setup.orphans.clone()))
        })
    }

    #[inline]
    pub(crate) fn has_work(&self) -> bool {
        self.buffer
            .as_ref()
            .is_some_and(|buffer| !buffer.journal.is_empty())
    }

    /// Applies the buffer in place.
    #[inline]
    pub(crate) fn apply(&mut self, world: &mut World) {
        if let Some(buffer) = &mut self.buffer {
            buffer.apply(world);
        }
    }

    /// Takes the buffer out, if it holds work.
    #[inline]
    pub(crate) fn take(&mut self) -> Option<Parcel> {
        let buffer = self.buffer.take_if(|buffer| !buffer.journal.is_empty())?;
        Some(Parcel {
            buffer,
            home: self.spares.clone(),
        })
    }

    /// Moves the work to the world's own command queue, for observers and one-shot systems, which
    /// get no `&mut World`. Returns how many calls that counts as unbatched.
    #[inline]
    pub(crate) fn hand_over(&mut self, world: &mut DeferredWorld, setup: &Setup) -> u32 {
        self.age_spares();
        let mut unbatched = 0;
        if !self.has_work() {
            self.rest();
        } else if let Some(calls) = self.buffer(setup).move_lone_stretch(&mut world.commands()) {
            unbatched = calls;
        } else if let Some(mut parcel) = self.take() {
            world.commands().queue(move |world: &mut World| {
                parcel.buffer.apply(world);
                parcel.send_home();
            });
        }
        // Most observers make only a few changes, and thousands of runs can be waiting at once,
        // which a buffer for each would not repay.
        self.buffer(setup).journal.pass_through = PASS_THROUGH;
        unbatched
    }

    /// Notes a run that recorded nothing.
    #[inline]
    pub(crate) fn rest(&mut self) {
        if let Some(buffer) = &mut self.buffer {
            buffer.rest();
        }
    }

    /// Notes a run of a producer whose buffers travel.
    #[inline]
    pub(super) fn age_spares(&mut self) {
        self.runs += 1;
        if self.runs == spares::SWEEP_INTERVAL {
            self.runs = 0;
            self.spares.sweep();
        }
    }

    pub(super) fn release_spares(&self) {
        self.spares.clear();
    }
}

/// A buffer on its way to being applied.
pub(crate) struct Parcel {
    pub(super) buffer: Box<Buffer>,
    home: Spares,
}

impl Parcel {
    /// Returns the emptied buffer to its producer, whose types its lanes fit.
    pub(super) fn send_home(self) {
        self.home.put(self.buffer);
    }
}
