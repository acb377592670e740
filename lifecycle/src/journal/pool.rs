//! A producer's buffers: the one it records to, and the empty ones that have come back.
//!
//! Lanes are typed, so a buffer is of use only to the producer that filled it. Wherever a buffer
//! lies, it rests once in each of its producer's turns, and that alone releases memory.

use std::sync::Arc;

use bevy_ecs::{prelude::*, world::DeferredWorld};

use super::{Buffer, Setup};
use crate::{
    flagged::{Flagged, Work},
    orphans::OnDeadParent,
};

/// How many of a producer's runs between two flushes get a buffer each.
pub(crate) const MAX_SPARES: usize = 8;

/// The buffers of one producer.
#[derive(Default)]
pub(crate) struct Pool {
    current: Option<Box<Buffer>>,
    /// `None` until a buffer has been away.
    spares: Option<Spares>,
}

impl Pool {
    #[inline]
    pub(crate) fn buffer(&mut self, setup: &Setup) -> &mut Buffer {
        self.current
            .get_or_insert_with(|| fetch(self.spares.as_ref(), setup))
    }

    #[inline]
    pub(crate) fn has_work(&self) -> bool {
        (self.current.as_ref()).is_some_and(|buffer| !buffer.journal.is_empty())
    }

    pub(crate) fn spares(&mut self) -> Spares {
        self.spares.get_or_insert_default().clone()
    }

    /// Applies the buffer in place.
    #[inline]
    pub(crate) fn apply(&mut self, world: &mut World) {
        if let Some(buffer) = &mut self.current {
            buffer.apply(world);
        }
    }

    /// [`apply`](Self::apply), where there is no work.
    #[inline]
    pub(crate) fn idle(&mut self, world: &mut World) {
        if let Some(buffer) = &mut self.current {
            buffer.idle(world);
        }
    }

    /// Takes the buffer out for someone else to apply, if it holds work.
    #[inline]
    pub(crate) fn take(&mut self) -> Option<Parcel> {
        let buffer = self.current.take_if(|buffer| !buffer.journal.is_empty())?;
        Some(Parcel {
            buffer,
            home: self.spares(),
        })
    }

    /// [`take`](Self::take), at the end of a system's turn.
    #[inline]
    pub(crate) fn end_turn(&mut self) -> Option<Parcel> {
        self.spares.iter().for_each(Spares::rest);
        let parcel = self.take();
        if let Some(empty) = &mut self.current {
            empty.rest();
        }
        parcel
    }

    /// Moves the work to the world's own command queue, for observers and one-shot systems, which
    /// get no `&mut World`. Returns how many calls that counts as unbatched.
    #[inline]
    pub(crate) fn hand_over(&mut self, world: &mut DeferredWorld, setup: &Setup) -> u32 {
        let buffer = self.buffer(setup);
        // Orphans are looked for only while a buffer is being applied.
        let moves = buffer.has_pending() && !OnDeadParent::despawns(world);
        let unbatched = moves
            .then(|| buffer.move_lone_stretch(&mut world.commands()))
            .flatten();
        if buffer.journal.is_empty() {
            buffer.rest();
            buffer.journal.begin_with_bypass();
        } else {
            self.send_as_command(world, setup);
        }
        self.spares.iter().for_each(Spares::rest);
        unbatched.unwrap_or(0)
    }

    #[inline(never)]
    fn send_as_command(&mut self, world: &mut DeferredWorld, setup: &Setup) {
        if let Some(mut parcel) = self.take() {
            world.commands().queue(move |world: &mut World| {
                parcel.buffer.apply(world);
                parcel.send_home();
            });
        }
        self.buffer(setup).journal.begin_with_bypass();
    }
}

#[cold]
fn fetch(spares: Option<&Spares>, setup: &Setup) -> Box<Buffer> {
    let spare = spares.and_then(|it| it.0.update(|SpareList(spares)| spares.pop()));
    spare.map_or_else(|| Box::new(Buffer::new(setup.clone())), |it| it.buffer)
}

/// A buffer on its way to being applied.
pub(crate) struct Parcel {
    pub(crate) buffer: Box<Buffer>,
    home: Spares,
}

impl Parcel {
    /// Returns the emptied buffer to its producer.
    pub(crate) fn send_home(self) {
        let spare = Spare {
            is_large: self.buffer.is_large(),
            buffer: self.buffer,
        };
        self.home.0.update(|SpareList(spares)| {
            if spares.len() < MAX_SPARES {
                spares.push(spare);
            }
        });
    }
}

/// The empty buffers that have come back to a producer. The flag is up while one of them is large,
/// so that small ones cost an idle turn no lock.
#[derive(Clone, Default)]
pub(crate) struct Spares(Arc<Flagged<SpareList>>);

impl Spares {
    /// Notes a turn of the producer.
    #[inline]
    pub(crate) fn rest(&self) {
        if self.0.is_raised() {
            self.0.update(SpareList::rest);
        }
    }
}

#[derive(Default)]
struct SpareList(Vec<Spare>);

impl SpareList {
    fn rest(&mut self) {
        for spare in self.0.iter_mut().filter(|spare| spare.is_large) {
            spare.buffer.rest();
            spare.is_large = spare.buffer.is_large();
        }
    }
}

impl Work for SpareList {
    fn pending(&self) -> usize {
        self.0.iter().filter(|spare| spare.is_large).count()
    }
}

struct Spare {
    buffer: Box<Buffer>,
    is_large: bool,
}
