//! The values of a lane: a queue that is filled, and then emptied from the front.

use core::{alloc::Layout, ptr};
use std::alloc::{alloc, dealloc, handle_alloc_error, realloc};

use bevy_ecs::prelude::*;

use super::{Effect, Owned, ParentPlace, Shape};

/// A `Vec` of the shape's type, whose values are initialised and owned from `taken` on.
pub(crate) struct Values {
    start: *mut u8,
    len: usize,
    capacity: usize,
    taken: usize,
    shape: &'static Shape,
    /// Where each value has its `ChildOf`, once that has been asked for.
    parent: ParentPlace,
}

// SAFETY: It owns bundles, which are `Send`.
unsafe impl Send for Values {}

impl Values {
    pub(crate) fn new(shape: &'static Shape) -> Self {
        Self {
            start: ptr::without_provenance_mut(shape.layout.align()),
            len: 0,
            capacity: if shape.layout.size() == 0 {
                usize::MAX
            } else {
                0
            },
            taken: 0,
            shape,
            parent: ParentPlace::Unknown,
        }
    }

    /// A queue of one value.
    pub(crate) fn of(value: Owned) -> Self {
        let mut values = Self::new(value.shape());
        // SAFETY: It is of this very shape.
        unsafe { values.push_owned(value) };
        values
    }

    /// Returns the value's place.
    ///
    /// # Safety
    /// `T` must be the shape's type.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) unsafe fn push<T>(&mut self, value: T) -> usize {
        let place = self.make_room();
        // SAFETY: There is room for one more.
        unsafe { self.start.cast::<T>().add(place).write(value) };
        self.len = place + 1;
        place
    }

    /// [`push`](Self::push), for a value whose type is not known.
    ///
    /// # Safety
    /// Its shape must have the type and the kind of this queue's.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) unsafe fn push_owned(&mut self, value: Owned) -> usize {
        let shape = value.shape();
        let place = self.make_room();
        // SAFETY: There is room for one more, of that type.
        unsafe { value.move_to(self.start.add(place * shape.layout.size())) };
        self.len = place + 1;
        place
    }

    #[inline]
    fn make_room(&mut self) -> usize {
        if self.len == self.capacity {
            self.grow();
        }
        self.len
    }

    #[cold]
    fn grow(&mut self) {
        let least = if self.shape.layout.size() <= 64 { 4 } else { 1 };
        let capacity = self.capacity.checked_mul(2).expect(TOO_LARGE).max(least);
        let (old, new) = (self.layout(self.capacity), self.layout(capacity));
        // SAFETY: Values that take no memory never get here, and `old` is the allocation's layout.
        let start = unsafe {
            match self.capacity {
                0 => alloc(new),
                _ => realloc(self.start, old, new.size()),
            }
        };
        if start.is_null() {
            handle_alloc_error(new);
        }
        (self.start, self.capacity) = (start, capacity);
    }

    fn layout(&self, capacity: usize) -> Layout {
        let one = self.shape.layout;
        let size = one.size().checked_mul(capacity).expect(TOO_LARGE);
        Layout::from_size_align(size, one.align()).expect(TOO_LARGE)
    }

    #[inline]
    fn advance(&mut self) -> Option<usize> {
        let place = self.taken;
        (place < self.len).then(|| {
            self.taken += 1;
            place
        })
    }

    #[inline]
    fn at(&self, place: usize) -> *mut u8 {
        self.start.wrapping_add(place * self.shape.layout.size())
    }

    /// Gives up the next value, which must be there.
    #[inline]
    pub(crate) fn take(&mut self) -> Owned<'_> {
        let place = self.advance().expect("the log counts a lane's values");
        // SAFETY: The value is initialised, and the queue has just given it up.
        unsafe { Owned::new(self.at(place), self.shape) }
    }

    /// Gives up the next value, for a caller that knows its type.
    #[inline]
    pub(super) fn take_as<T>(&mut self) -> Option<*mut T> {
        Some(self.start.cast::<T>().wrapping_add(self.advance()?))
    }

    /// Passes over some values without dropping them.
    pub(crate) fn skip(&mut self, count: usize) {
        self.taken = self.len.min(self.taken + count);
    }

    #[inline]
    pub(crate) fn taken(&self) -> usize {
        self.taken
    }

    #[inline]
    pub(crate) fn pending(&self) -> usize {
        self.len - self.taken
    }

    /// What swaps two pending values, unless they take no memory.
    #[inline]
    pub(crate) fn swapper(&mut self) -> Option<impl FnMut(usize, usize)> {
        let size = self.shape.layout.size();
        (size > 0).then_some(move |a: usize, b: usize| {
            assert!(a != b && a.max(b) < self.pending());
            let (a, b) = (self.at(self.taken + a), self.at(self.taken + b));
            // SAFETY: They are two values of this queue.
            unsafe { ptr::swap_nonoverlapping(a, b, size) }
        })
    }

    #[inline]
    pub(crate) fn parent_place(&mut self, world: &mut World) -> ParentPlace {
        if self.parent == ParentPlace::Unknown {
            self.parent = self.shape.parent_place(world);
        }
        self.parent
    }

    /// The `ChildOf` of each of `count` pending values after the first `skipped`. There are none
    /// unless their place is known.
    pub(crate) fn parents(
        &mut self,
        skipped: usize,
        count: usize,
    ) -> impl Iterator<Item = &mut ChildOf> {
        let (offset, count) = match self.parent {
            ParentPlace::At(offset) => (offset, count),
            ParentPlace::Unknown | ParentPlace::Nowhere => (0, 0),
        };
        let places = (self.taken + skipped..self.len).take(count);
        // SAFETY: Each is another initialised value, and its type has given its `ChildOf` from
        // there.
        places.map(move |place| unsafe { &mut *self.at(place).add(offset).cast() })
    }

    pub(crate) fn has_batch(&self) -> bool {
        self.shape.batch.is_some()
    }

    /// Hands the next `count` values to Bevy's batch call, if there is one. A panic ends it.
    ///
    /// Inserts go to `entities`, which must be alive. Spawns write their first ids there.
    pub(crate) fn write_batch(&mut self, world: &mut World, entities: &mut [Entity], count: usize) {
        debug_assert!((self.shape.ty.effect)() == Effect::None, "it would leak");
        if let Some(batch) = self.shape.batch {
            // SAFETY: The function is for the type of these values.
            unsafe { batch(world, self, entities, count) }
        }
    }

    /// Starts at the front of the allocation again. Values that were not taken are leaked.
    #[inline]
    pub(crate) fn rewind(&mut self) {
        self.len = 0;
        self.taken = 0;
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        self.capacity * self.shape.layout.size()
    }
}

const TOO_LARGE: &str = "too many changes for one queue";

impl Drop for Values {
    fn drop(&mut self) {
        /// Goes on after a value's `drop` has panicked, as a `Vec` does.
        struct Rest<'a>(&'a mut Values);
        impl Rest<'_> {
            fn drop_values(&mut self) {
                while self.0.shape.drop.is_some() && self.0.pending() > 0 {
                    self.0.take();
                }
            }
        }
        impl Drop for Rest<'_> {
            fn drop(&mut self) {
                self.drop_values();
                if self.0.heap_bytes() > 0 {
                    // SAFETY: That is the allocation's layout.
                    unsafe { dealloc(self.0.start, self.0.layout(self.0.capacity)) }
                }
            }
        }

        Rest(self).drop_values();
    }
}
