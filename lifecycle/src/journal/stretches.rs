//! Bevy's own command queues, one for each stretch of calls that the lanes do not take.
//!
//! A `CommandQueue` cannot be applied in part, and a `Commands` that has been lent out cannot be
//! asked to give its queue back. So each stretch gets a queue of its own, and a [`Lender`] splits
//! them off one by one.

use core::{iter, mem};

use bevy_ecs::world::{CommandQueue, World};

/// Shelf `n` holds `2^n` queues, so growing never moves a queue that is lent out.
type Shelf = Box<[CommandQueue]>;

const SHELVES: usize = u32::BITS as usize;

/// The shelf and place of a stretch after the first.
#[inline]
fn locate(stretch: u32) -> (usize, usize) {
    let shelf = (stretch - 1).ilog2();
    (shelf as usize, (stretch - 1 - (1 << shelf)) as usize)
}

pub(super) struct Stretches {
    /// Stretch 1, which every recorder starts with. Most need no other.
    first: CommandQueue,
    empty: CommandQueue,
    shelves: [Shelf; SHELVES],
    applied: u32,
}

impl Default for Stretches {
    fn default() -> Self {
        Self {
            first: CommandQueue::silent(),
            empty: CommandQueue::silent(),
            shelves: Default::default(),
            applied: 0,
        }
    }
}

impl Stretches {
    #[inline]
    pub(super) fn lender(&mut self) -> (&mut CommandQueue, Lender<'_>) {
        let lender = Lender {
            lent: 1,
            rest_of_shelf: &mut [],
            later_shelves: &mut self.shelves,
        };
        (&mut self.first, lender)
    }

    /// Runs the commands that wait in the world's own queue, as even an empty `CommandQueue` does.
    #[inline]
    pub(super) fn flush_world(&mut self, world: &mut World) {
        self.empty.apply(world);
    }

    #[inline]
    pub(super) fn apply_next(&mut self, world: &mut World) {
        self.applied += 1;
        self.get(self.applied).apply(world);
    }

    /// Starts over, once all are applied.
    #[inline]
    pub(super) fn rewind(&mut self) {
        self.applied = 0;
    }

    #[inline]
    pub(super) fn get(&mut self, stretch: u32) -> &mut CommandQueue {
        if stretch == 1 {
            return &mut self.first;
        }
        let (shelf, place) = locate(stretch);
        &mut self.shelves[shelf][place]
    }

    /// A guess, since Bevy does not tell how much a queue holds.
    pub(super) fn heap_bytes(&self) -> usize {
        let queues: usize = self.shelves.iter().map(|shelf| shelf.len()).sum();
        queues * 128
    }
}

/// The queues after the one that was lent last.
pub(crate) struct Lender<'a> {
    lent: u32,
    rest_of_shelf: &'a mut [CommandQueue],
    later_shelves: &'a mut [Shelf],
}

impl<'a> Lender<'a> {
    #[inline]
    pub(crate) fn reborrow(&mut self) -> Lender<'_> {
        Lender {
            lent: self.lent,
            rest_of_shelf: self.rest_of_shelf,
            later_shelves: self.later_shelves,
        }
    }

    /// The queue of `stretch`, unless that is the one lent last.
    #[inline]
    pub(crate) fn lend(&mut self, stretch: u32) -> Option<&'a mut CommandQueue> {
        (stretch != self.lent).then(|| self.split_off(stretch))?
    }

    fn split_off(&mut self, stretch: u32) -> Option<&'a mut CommandQueue> {
        let (shelf, mut place) = locate(stretch);
        match shelf.checked_sub(SHELVES - self.later_shelves.len()) {
            Some(skipped) => {
                let (queues, later) =
                    mem::take(&mut self.later_shelves)[skipped..].split_first_mut()?;
                if queues.is_empty() {
                    *queues = new_shelf(shelf);
                }
                self.rest_of_shelf = queues;
                self.later_shelves = later;
            }
            None => place = (stretch - self.lent - 1) as usize,
        }
        let (queue, rest) = mem::take(&mut self.rest_of_shelf)[place..].split_first_mut()?;
        self.rest_of_shelf = rest;
        self.lent = stretch;
        Some(queue)
    }
}

#[cold]
fn new_shelf(shelf: usize) -> Shelf {
    iter::repeat_with(CommandQueue::silent)
        .take(1 << shelf)
        .collect()
}
