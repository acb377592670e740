//! The values of a lane: a queue that is filled, and then emptied from the front.

#![expect(unsafe_code, reason = "values are kept without their type")]

use core::{alloc::Layout, mem, ptr};
use std::alloc::{alloc, dealloc, handle_alloc_error, realloc};

use super::{List, Owned, Peek, Shape};
use crate::unwind::{attempt, resume};

/// A `Vec` of the shape's type, whose values are initialised and owned from `taken` on.
pub(crate) struct Values {
    start: *mut u8,
    len: usize,
    capacity: usize,
    taken: usize,
    shape: &'static Shape,
}

// SAFETY: It owns bundles, which are `Send`.
unsafe impl Send for Values {}

const TOO_LARGE: &str = "too many changes for one queue";

impl Values {
    pub(super) fn new(shape: &'static Shape) -> Self {
        Self {
            start: ptr::without_provenance_mut(shape.layout.align()),
            len: 0,
            capacity: match shape.layout.size() {
                0 => usize::MAX,
                _ => 0,
            },
            taken: 0,
            shape,
        }
    }

    /// The value must be of this very shape.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn push(&mut self, value: Owned) {
        let shape = value.shape();
        assert!(ptr::eq(shape, self.shape));
        if self.len == self.capacity {
            self.grow(1);
        }
        let size = shape.layout.size();
        // SAFETY: There is room for one more, and the value has just been given up.
        unsafe {
            (self.start.add(self.len * size)).copy_from_nonoverlapping(value.into_whole(), size)
        };
        self.len += 1;
    }

    /// [`push`](Self::push), for a list of the shape's type.
    pub(super) fn push_list<L: List>(&mut self, list: L) {
        assert!(self.shape.holds::<L>());
        if self.len == self.capacity {
            self.grow(1);
        }
        // SAFETY: There is room for one more.
        unsafe { self.start.cast::<L>().add(self.len).write(list) };
        self.len += 1;
    }

    /// Takes over all values of `other`, which must be of this very shape and have given up none.
    pub(super) fn append(&mut self, other: &mut Self) {
        assert!(ptr::eq(other.shape, self.shape) && other.taken == 0);
        if self.capacity - self.len < other.len {
            if self.len == 0 {
                return mem::swap(self, other);
            }
            self.grow(other.len);
        }
        let bytes = other.len * self.shape.layout.size();
        // SAFETY: There is room for them, and `other` forgets them below.
        unsafe { (self.at(self.len)).copy_from_nonoverlapping(other.start, bytes) };
        self.len += mem::take(&mut other.len);
    }

    #[cold]
    fn grow(&mut self, additional: usize) {
        let capacity = self.len.checked_add(additional.max(self.capacity));
        let capacity = capacity.expect(TOO_LARGE);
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

    fn at(&self, place: usize) -> *mut u8 {
        self.start.wrapping_add(place * self.shape.layout.size())
    }

    /// Gives up the next value, which must be there.
    #[inline]
    pub(crate) fn take(&mut self) -> Owned<'_> {
        assert!(self.pending() > 0);
        self.taken += 1;
        // SAFETY: The value is initialised, and the queue has just given it up.
        unsafe { Owned::from_raw(self.at(self.taken - 1), self.shape) }
    }

    /// The pending value after the first `skipped`, which must be there.
    pub(crate) fn peek(&mut self, skipped: usize) -> Peek<'_> {
        assert!(skipped < self.pending());
        Peek::new(self.at(self.taken + skipped), self.shape)
    }

    /// Passes over some values without dropping them.
    pub(crate) fn skip(&mut self, count: usize) {
        self.taken = self.len.min(self.taken + count);
    }

    pub(crate) fn taken(&self) -> usize {
        self.taken
    }

    pub(crate) fn pending(&self) -> usize {
        self.len - self.taken
    }

    /// Swaps two pending values.
    pub(crate) fn swap(&mut self, a: usize, b: usize) {
        assert!(a != b && a.max(b) < self.pending());
        let (a, b) = (self.at(self.taken + a), self.at(self.taken + b));
        // SAFETY: They are two values of this queue.
        unsafe { ptr::swap_nonoverlapping(a, b, self.shape.layout.size()) }
    }

    /// Starts at the front of the allocation again. Values that were not taken are leaked.
    pub(super) fn rewind(&mut self) {
        self.len = 0;
        self.taken = 0;
    }
}

impl Drop for Values {
    fn drop(&mut self) {
        // It goes on after a value's `drop` has panicked, as a `Vec` does.
        let mut outcome = Ok(());
        while self.shape.drop.is_some() && self.pending() > 0 {
            outcome = outcome.and(attempt(|| drop(self.take())));
        }
        if self.shape.layout.size() > 0 && self.capacity > 0 {
            // SAFETY: That is the allocation's layout.
            unsafe { dealloc(self.start, self.layout(self.capacity)) }
        }
        resume(outcome);
    }
}
