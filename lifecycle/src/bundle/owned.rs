//! The value of one change, without its type.

use core::{
    marker::PhantomData,
    mem::{self, ManuallyDrop},
    ptr,
};

use bevy_ecs::{entity::SpawnError, prelude::*};

use super::shape::{Node, Shape, Write};

/// Owns a value that lies elsewhere.
pub(crate) struct Owned<'a> {
    value: *mut u8,
    shape: &'static Shape,
    memory: PhantomData<&'a mut ()>,
}

/// Why a change did not land.
pub(crate) enum Miss {
    NotAlive,
    CannotSpawn(SpawnError),
}

impl<'a> Owned<'a> {
    /// # Safety
    /// `value` must point to an aligned value of the shape's type, which nothing else owns or uses
    /// during `'a`.
    #[inline]
    pub(crate) unsafe fn new(value: *mut u8, shape: &'static Shape) -> Self {
        Self {
            value,
            shape,
            memory: PhantomData,
        }
    }

    /// The value of a remove or a despawn.
    #[inline]
    pub(crate) fn nothing(shape: &'static Shape) -> Self {
        assert!(matches!(shape.write, Write::Remove(_) | Write::Despawn));
        // SAFETY: Those take no memory.
        unsafe { Self::new(ptr::dangling_mut(), shape) }
    }

    #[inline]
    pub(crate) fn shape(&self) -> &'static Shape {
        self.shape
    }

    #[inline]
    pub(super) fn into_raw(self) -> *mut u8 {
        ManuallyDrop::new(self).value
    }

    /// # Safety
    /// `place` must be other memory, with room for the value.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) unsafe fn move_to(self, place: *mut u8) {
        let size = self.shape.layout.size();
        // SAFETY: The caller vouches for the place.
        unsafe { place.copy_from_nonoverlapping(self.into_raw(), size) }
    }

    /// Makes the change, with one call of Bevy's. A value that misses is dropped.
    #[inline(always)]
    pub(crate) fn write(self, world: &mut World, target: Entity) -> Result<(), Miss> {
        let write = self.shape.write;
        if let Write::Spawn(spawn) = write {
            // SAFETY: The function is for the value's type, and takes it over.
            return unsafe { spawn(world, target, self.into_raw()) }.map_err(Miss::CannotSpawn);
        }
        let mut entity = world.get_entity_mut(target).map_err(|_| Miss::NotAlive)?;
        let value = self.into_raw();
        match write {
            // SAFETY: As above.
            Write::Insert(insert) => unsafe { insert(&mut entity, value) },
            Write::Remove(remove) => remove(&mut entity),
            Write::Spawn(_) | Write::Despawn => entity.despawn(),
        }
        Ok(())
    }

    /// The first bundle of a whole chain, and its tail.
    #[inline]
    pub(crate) fn split_first(self) -> (Self, Self) {
        let (node, tail) = self
            .shape
            .chain
            .zip(self.shape.tail)
            .expect("it is a whole chain");
        let value = self.into_raw();
        // SAFETY: Those are the two fields of the list, which has just been given up.
        unsafe {
            (
                Self::new(value, node.shape),
                Self::new(value.add(node.rest_offset), tail),
            )
        }
    }

    /// The bundles of a chain one by one, or else the value itself.
    #[inline]
    pub(crate) fn into_parts(self) -> Parts<'a> {
        let shape = self.shape;
        // SAFETY: The whole value has just been given up.
        unsafe { Parts::new(self.into_raw(), shape, shape.len()) }
    }
}

impl Drop for Owned<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Some(drop) = self.shape.drop {
            // SAFETY: The function is for the value's type.
            unsafe { drop(self.value) }
        }
    }
}

/// Owns the bundles that are left of a value.
pub(crate) struct Parts<'a> {
    cursor: Cursor,
    memory: PhantomData<&'a mut ()>,
}

/// Walks over some bundles of a value, and owns none.
#[derive(Clone)]
pub(super) struct Cursor {
    value: *mut u8,
    /// The shape of the whole, which is its only part if there is no `node`.
    whole: &'static Shape,
    node: Option<&'static Node>,
    left: usize,
}

impl Iterator for Cursor {
    type Item = (*mut u8, &'static Shape);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.left = self.left.checked_sub(1)?;
        let Some(node) = self.node else {
            return Some((self.value, self.whole));
        };
        self.node = node.rest;
        let rest = self.value.wrapping_add(node.rest_offset);
        Some((mem::replace(&mut self.value, rest), node.shape))
    }
}

impl Parts<'_> {
    /// # Safety
    /// As for [`Owned::new`], but only for the first `count` bundles. The shape must have as many.
    #[inline]
    pub(crate) unsafe fn new(value: *mut u8, shape: &'static Shape, count: usize) -> Self {
        Self {
            cursor: Cursor {
                value,
                whole: shape,
                node: shape.chain,
                left: count,
            },
            memory: PhantomData,
        }
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.cursor.left
    }

    pub(super) fn cursor(&self) -> Cursor {
        self.cursor.clone()
    }
}

impl<'a> Iterator for Parts<'a> {
    type Item = Owned<'a>;

    #[inline]
    fn next(&mut self) -> Option<Owned<'a>> {
        let (value, shape) = self.cursor.next()?;
        // SAFETY: The cursor has left that bundle behind.
        Some(unsafe { Owned::new(value, shape) })
    }
}

impl Drop for Parts<'_> {
    #[inline]
    fn drop(&mut self) {
        self.for_each(drop);
    }
}
