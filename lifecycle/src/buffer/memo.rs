//! What has been found out about a type, for a question that each change asks.

use core::{
    ptr,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use super::Shape;

/// A set of shapes for the whole process. A look at the ledger would cost a change a fifth, and this
/// takes a few instructions. One that is nearly full may refuse a shape, which only costs speed.
pub(crate) struct Memo([AtomicUsize; 1 << 13]);

impl Memo {
    pub(crate) const fn new() -> Self {
        Self([const { AtomicUsize::new(0) }; _])
    }

    /// The shape's address, and the places that it may have.
    #[inline]
    fn places(&self, shape: &Shape) -> (usize, impl Iterator<Item = &AtomicUsize>) {
        let address = ptr::from_ref(shape).addr();
        let place = move |it: usize| &self.0[(address / 64 + it) % self.0.len()];
        (address, (0..16).map(place))
    }

    /// Like [`contains`](Self::contains), but may miss the shape.
    #[inline]
    pub(crate) fn glance(&self, shape: &Shape) -> bool {
        let (address, mut places) = self.places(shape);
        places.next().is_some_and(|it| it.load(Relaxed) == address)
    }

    #[inline]
    pub(crate) fn contains(&self, shape: &Shape) -> bool {
        let (address, places) = self.places(shape);
        let mut found = places.map(|it| it.load(Relaxed));
        found.find(|&it| it == address || it == 0) == Some(address)
    }

    pub(crate) fn insert(&self, shape: &Shape) {
        let (address, mut places) = self.places(shape);
        places.any(|it| it.compare_exchange(0, address, Relaxed, Relaxed).is_ok());
    }
}
