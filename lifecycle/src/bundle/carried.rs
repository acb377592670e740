//! The value of a change while one of Bevy's commands carries it.

use core::{
    alloc::Layout,
    mem::{self, MaybeUninit},
};

use bevy_ecs::prelude::*;

use super::{Owned, Shape};

/// A bundle on its way to one of Bevy's commands, through a function that is not inlined.
///
/// Passed bare, it would need an address, so the way to the lane too would build it on the stack
/// and copy it from there, which stalls the processor. The flag forces a copy on this path alone.
pub(crate) struct Held<B> {
    bundle: MaybeUninit<B>,
    is_there: bool,
}

impl<B: Bundle> Held<B> {
    #[inline]
    pub(crate) fn new(bundle: B) -> Self {
        Self {
            bundle: MaybeUninit::new(bundle),
            is_there: true,
        }
    }

    /// Gives up the bundle, once.
    #[inline]
    pub(crate) fn take<const SPAWN: bool>(&mut self) -> Owned<'_> {
        assert!(mem::take(&mut self.is_there));
        // SAFETY: A list of one bundle has that bundle's layout.
        unsafe { Owned::new(self.bundle.as_mut_ptr().cast(), Shape::of::<B, SPAWN>()) }
    }
}

impl<B> Drop for Held<B> {
    #[inline]
    fn drop(&mut self) {
        if self.is_there {
            // SAFETY: It has not been given up.
            unsafe { self.bundle.assume_init_drop() }
        }
    }
}

/// Holds a value of any shape that fits `N` bytes. One of Bevy's commands can carry this without
/// being compiled anew for each type of chain.
#[repr(C, align(16))]
pub(crate) struct Packet<const N: usize> {
    bytes: MaybeUninit<[u8; N]>,
    /// `None` once the value is taken.
    shape: Option<&'static Shape>,
}

impl<const N: usize> Packet<N> {
    #[inline]
    pub(crate) const fn fits(layout: Layout) -> bool {
        layout.size() <= N && layout.align() <= align_of::<Self>()
    }

    #[inline]
    pub(crate) fn new(value: Owned) -> Self {
        assert!(Self::fits(value.shape().layout));
        let (mut bytes, shape) = (MaybeUninit::<[u8; N]>::uninit(), Some(value.shape()));
        // SAFETY: It fits.
        unsafe { value.move_to(bytes.as_mut_ptr().cast()) };
        Self { bytes, shape }
    }

    #[inline]
    pub(crate) fn take(&mut self) -> Option<Owned<'_>> {
        let shape = self.shape.take()?;
        // SAFETY: The bytes are aligned, and hold a value of that shape, which is given up here.
        Some(unsafe { Owned::new(self.bytes.as_mut_ptr().cast(), shape) })
    }
}

impl<const N: usize> Drop for Packet<N> {
    #[inline]
    fn drop(&mut self) {
        self.take();
    }
}
