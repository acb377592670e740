//! Bevy's own command queues, one for each stretch of a staged system's calls that take no lane.
//!
//! A `CommandQueue` cannot be applied in part, and a `Commands` that has been lent out cannot be
//! asked to give its queue back. So each stretch gets a queue of its own, and a [`Lender`] splits
//! them off one by one.

use core::mem;

use bevy_ecs::world::CommandQueue;

/// A system's queues. Growing adds a shelf, so that no queue moves while it is lent out.
#[derive(Default)]
pub(crate) struct Shelves(Option<Box<(Vec<CommandQueue>, Shelves)>>);

impl Shelves {
    pub(crate) fn lender(&mut self) -> Lender<'_> {
        Lender {
            next_shelves: Some(self),
            ..Lender::default()
        }
    }
}

/// The queues after the one that was lent last.
///
/// The default is for commands that have no stretches.
#[derive(Default)]
pub(crate) struct Lender<'a> {
    lent: u32,
    rest_of_shelf: &'a mut [CommandQueue],
    /// Always there between two calls, if there are stretches.
    next_shelves: Option<&'a mut Shelves>,
}

impl<'a> Lender<'a> {
    pub(crate) fn reborrow(&mut self) -> Lender<'_> {
        Lender {
            lent: self.lent,
            rest_of_shelf: self.rest_of_shelf,
            next_shelves: self.next_shelves.as_deref_mut(),
        }
    }

    pub(crate) fn has_lent(&self, stretch: u32) -> bool {
        self.lent == stretch
    }

    /// A stretch that comes after all those lent so far. The first has the number 1.
    pub(crate) fn lend(&mut self, stretch: u32) -> &'a mut CommandQueue {
        loop {
            let shelf = mem::take(&mut self.rest_of_shelf);
            let (skipped, len) = ((stretch - self.lent - 1) as usize, shelf.len());
            if let Some([found, rest @ ..]) = shelf.get_mut(skipped..) {
                (self.lent, self.rest_of_shelf) = (stretch, rest);
                return found;
            }
            self.lent += len as u32;
            let next = self.next_shelves.take().expect("it is put back below");
            let (shelf, next) = &mut **next.0.get_or_insert_default();
            shelf.resize_with(self.lent.max(1) as usize, CommandQueue::silent);
            (self.rest_of_shelf, self.next_shelves) = (shelf, Some(next));
        }
    }
}
