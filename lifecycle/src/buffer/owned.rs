//! The value of one change, without its type.

#![expect(unsafe_code, reason = "values are moved without their types")]

use core::{
    marker::PhantomData,
    mem::{ManuallyDrop, MaybeUninit},
    ptr,
};

use bevy_ecs::{prelude::*, relationship::RelationshipHookMode as Hooks};

use super::{List, Shape};
use crate::compat::row::Row;

/// Owns a value that lies elsewhere.
pub(crate) struct Owned<'a> {
    pub(super) value: *mut u8,
    shape: &'static Shape,
    /// Its components, if it has been taken apart. Only its effect is left of the value then.
    pub(super) row: Option<Box<Row>>,
    memory: PhantomData<&'a mut ()>,
}

/// What is left of one that has been given up. Unlike the whole, it is passed in registers.
pub(super) type Raw = (*mut u8, Option<Box<Row>>);

impl<'a> Owned<'a> {
    /// # Safety
    /// `value` must point to an aligned value of the shape's type, which nothing else owns or uses
    /// during `'a`.
    pub(crate) unsafe fn from_raw(value: *mut u8, shape: &'static Shape) -> Self {
        Self {
            value,
            shape,
            row: None,
            memory: PhantomData,
        }
    }

    /// Puts a list of the shape's type in `place`.
    #[inline]
    pub(crate) fn new<L: List>(
        list: L,
        place: &'a mut MaybeUninit<L>,
        shape: &'static Shape,
    ) -> Self {
        assert!(shape.holds::<L>());
        // SAFETY: The place is borrowed, and never drops its value.
        unsafe { Self::from_raw(ptr::from_mut(place.write(list)).cast(), shape) }
    }

    /// The value as a list, which must be its type.
    #[inline]
    pub(crate) fn into_list<L: List>(self) -> L {
        assert!(self.shape.holds::<L>());
        // SAFETY: The value has just been given up.
        unsafe { self.into_whole().cast::<L>().read() }
    }

    pub(crate) fn shape(&self) -> &'static Shape {
        self.shape
    }

    pub(crate) fn is_apart(&self) -> bool {
        self.row.is_some()
    }

    #[inline]
    fn into_raw(self) -> Raw {
        let mut this = ManuallyDrop::new(self);
        (this.value, this.row.take())
    }

    #[inline]
    pub(super) fn into_whole(self) -> *mut u8 {
        assert!(!self.is_apart());
        self.into_raw().0
    }

    /// A spawn's value as that of an insert of the same type.
    pub(crate) fn with_shape(mut self, shape: &'static Shape) -> Self {
        assert!(shape.id == self.shape.id);
        self.shape = shape;
        self
    }

    /// Makes a spawn, an insert or a remove, with one call of Bevy's. Returns whether it has landed.
    /// A value that misses is dropped.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn write(self, world: &mut World, target: Entity, hooks: Hooks) -> bool {
        // SAFETY: The function is for the value's type, which is given up.
        unsafe { (self.shape.write)(world, target, self.into_raw(), hooks) }
    }

    /// The first bundle of a chain, and its tail.
    #[inline]
    pub(crate) fn split(self) -> (Self, Self) {
        let split = self.shape.split.expect("it is a chain");
        let value = self.into_whole();
        // SAFETY: Those are the two fields of the list, which has just been given up.
        let field = |offset, shape| unsafe { Self::from_raw(value.add(offset), shape) };
        (field(0, split.first), field(split.tail_offset, split.tail))
    }
}

impl Drop for Owned<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Some(drop) = self.shape.drop.filter(|_| !self.is_apart()) {
            // SAFETY: The function is for the value's type.
            unsafe { drop(self.value) }
        }
    }
}
