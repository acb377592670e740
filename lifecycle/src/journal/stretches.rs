//! Bevy's own command queues, one for each stretch of calls that the lanes do not take.
//!
//! A `CommandQueue` cannot be applied in part, and a `Commands` that has been lent out cannot be
//! asked to give its queue back. So each stretch gets a queue of its own, and a [`Lender`] splits
//! them off one by one.

use core::{
    fmt::{self, Write},
    iter,
    mem::{self, ManuallyDrop},
};

use bevy_ecs::world::{CommandQueue, World};

use super::retention::SMALL;

/// Up to this stretch, a queue is kept as Bevy keeps a system's, whatever it has grown to.
const ALWAYS_KEPT: u32 = 3;

/// Queues of the stretches after the first. Growing adds a shelf, so that no queue moves while it
/// is lent out.
struct Shelf {
    slots: Box<[Slot]>,
    next: Option<Box<Shelf>>,
}

/// The queue of one stretch.
struct Slot {
    queue: CommandQueue,
    /// The most bytes that it has held, where that is measured.
    peak: usize,
}

impl Shelf {
    #[cold]
    fn new(len: u32) -> Box<Self> {
        let slot = || Slot {
            queue: CommandQueue::silent(),
            peak: 0,
        };
        Box::new(Self {
            slots: iter::repeat_with(slot).take(len as usize).collect(),
            next: None,
        })
    }
}

/// The command queue of each stretch of a buffer.
pub(super) struct Stretches {
    /// Stretch 1, which every recorder starts with. Most need no other.
    first: CommandQueue,
    shelves: Option<Box<Shelf>>,
    applied: u32,
    /// Bytes of commands: in this flush, in the largest one, and the sum of the slots' peaks.
    used: usize,
    most_used: usize,
    held: usize,
}

impl Default for Stretches {
    fn default() -> Self {
        Self {
            first: CommandQueue::silent(),
            shelves: None,
            applied: 0,
            used: 0,
            most_used: 0,
            held: 0,
        }
    }
}

impl Stretches {
    #[inline]
    pub(super) fn lender(&mut self) -> (&mut CommandQueue, Lender<'_>) {
        (&mut self.first, Lender::new(&mut self.shelves))
    }

    /// The number of the stretch whose turn is next.
    #[inline]
    pub(super) fn next(&self) -> u32 {
        self.applied + 1
    }

    /// Returns its number.
    #[inline]
    pub(super) fn apply_next(&mut self, world: &mut World) -> u32 {
        self.applied += 1;
        if self.applied == 1 {
            self.first.apply(world);
        } else {
            self.apply_later(world);
        }
        self.applied
    }

    /// Gives up the next stretch and its number, in place of applying it.
    pub(super) fn take_next(&mut self) -> (u32, CommandQueue) {
        self.applied += 1;
        (
            self.applied,
            mem::replace(self.get(self.applied), CommandQueue::silent()),
        )
    }

    fn apply_later(&mut self, world: &mut World) {
        let slot = Lender::new(&mut self.shelves).split_off(self.applied);
        if self.applied > ALWAYS_KEPT {
            let bytes = len_in_bytes(&slot.queue);
            self.used += bytes;
            self.held += bytes.saturating_sub(slot.peak);
            slot.peak = slot.peak.max(bytes);
        }
        slot.queue.apply(world);
    }

    /// Starts over, once all are applied.
    #[inline]
    pub(super) fn rewind(&mut self) {
        if mem::take(&mut self.applied) > ALWAYS_KEPT {
            self.most_used = self.most_used.max(mem::take(&mut self.used));
            // If the long stretch is another one each time, every queue would grow to its length.
            if self.held > 2 * self.most_used + SMALL {
                self.shelves = None;
                self.held = 0;
            }
        }
    }

    #[inline]
    pub(super) fn get(&mut self, stretch: u32) -> &mut CommandQueue {
        match stretch {
            1 => &mut self.first,
            _ => &mut Lender::new(&mut self.shelves).split_off(stretch).queue,
        }
    }

    pub(super) fn heap_bytes(&self) -> usize {
        let shelves = iter::successors(self.shelves.as_ref(), |shelf| shelf.next.as_ref());
        self.held + shelves.map(|it| size_of_val(&*it.slots)).sum::<usize>()
    }
}

/// Runs the commands that wait in the world's own queue, as even an empty `CommandQueue` does. That
/// takes a third of the time of `World::flush`.
#[inline]
pub(super) fn flush_world(world: &mut World) {
    ManuallyDrop::new(CommandQueue::silent()).apply(world);
}

/// Bevy tells this only in the `Debug` output of a queue, where it is the first number.
fn len_in_bytes(queue: &CommandQueue) -> usize {
    struct FirstNumber(Option<usize>);
    impl Write for FirstNumber {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0 = text.parse().ok();
            self.0.map_or(Ok(()), |_| Err(fmt::Error))
        }
    }

    let mut number = FirstNumber(None);
    _ = write!(number, "{queue:?}");
    number.0.unwrap_or(0)
}

/// The queues after the one that was lent last.
pub(crate) struct Lender<'a> {
    lent: u32,
    rest_of_shelf: &'a mut [Slot],
    /// Always there between two calls, unless there is only one stretch.
    next_shelf: Option<&'a mut Option<Box<Shelf>>>,
}

impl<'a> Lender<'a> {
    /// For commands that stay in the first stretch.
    #[inline]
    pub(crate) fn none() -> Self {
        Self {
            lent: 1,
            rest_of_shelf: &mut [],
            next_shelf: None,
        }
    }

    #[inline]
    fn new(shelves: &'a mut Option<Box<Shelf>>) -> Self {
        Self {
            lent: 1,
            rest_of_shelf: &mut [],
            next_shelf: Some(shelves),
        }
    }

    #[inline]
    pub(crate) fn reborrow(&mut self) -> Lender<'_> {
        Lender {
            lent: self.lent,
            rest_of_shelf: self.rest_of_shelf,
            next_shelf: self.next_shelf.as_deref_mut(),
        }
    }

    /// The queue of `stretch`, unless that is the one lent last.
    #[inline]
    pub(crate) fn lend(&mut self, stretch: u32) -> Option<&'a mut CommandQueue> {
        (stretch != self.lent).then(|| &mut self.split_off(stretch).queue)
    }

    #[inline(never)]
    fn split_off(&mut self, stretch: u32) -> &'a mut Slot {
        loop {
            let slots = mem::take(&mut self.rest_of_shelf);
            let (skipped, len) = ((stretch - self.lent - 1) as usize, slots.len());
            if let Some((slot, rest)) = (slots.get_mut(skipped..)).and_then(<[_]>::split_first_mut)
            {
                self.rest_of_shelf = rest;
                self.lent = stretch;
                return slot;
            }
            self.lent += len as u32;
            let next = self.next_shelf.take().expect("it is put back below");
            let shelf = next.get_or_insert_with(|| Shelf::new(self.lent));
            self.rest_of_shelf = &mut shelf.slots;
            self.next_shelf = Some(&mut shelf.next);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bevy_still_tells_the_length_of_a_queue() {
        let (mut queue, payload) = (CommandQueue::silent(), [0_u8; 1_000]);
        queue.push(move |_: &mut World| _ = core::hint::black_box(payload));
        assert!((1_000..1_100).contains(&len_in_bytes(&queue)));
    }
}
