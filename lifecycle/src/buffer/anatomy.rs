//! Looks into a value that has not landed yet: for its parent, and for its optional fields.

#![expect(unsafe_code, reason = "a value's fields are read without its type")]

use core::{any::TypeId, marker::PhantomData, mem};

use bevy_ecs::{component::ComponentId, prelude::*};

use super::{Moved, One, Owned, Shape};
use crate::{
    bundle::{
        Effect,
        offers::{self, Offer},
    },
    compat::row::{Receiver, Row},
};

/// Where the values of one type keep what we look at.
pub(crate) struct Anatomy {
    id: TypeId,
    pub(crate) parent: ParentPlace,
    /// The place of each is its offset.
    optional: Vec<Offer>,
    /// Whether it has an effect beyond those fields.
    pub(crate) is_opaque: bool,
}

/// A type, the offset of its `ChildOf`, and whether that is in an `Option`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct ParentPlace(Option<(TypeId, usize, bool)>);

impl ParentPlace {
    /// Or out of sight, as within an optional bundle.
    pub(crate) const NOWHERE: Self = Self(None);

    /// For the one type that need not be taken apart.
    pub(crate) fn of_bare(shape: &Shape) -> Option<Self> {
        (shape.id == TypeId::of::<Moved<One<ChildOf>>>())
            .then_some(Self(Some((shape.id, 0, false))))
    }
}

impl Anatomy {
    /// Takes a value apart, which can still be written afterwards. Its effect can no longer be
    /// dropped.
    pub(crate) fn of(world: &mut World, value: &mut Owned) -> Self {
        assert!(!value.is_apart());
        let (shape, start) = (value.shape(), value.value);
        let memory = start..start.wrapping_add(shape.layout.size());
        let mut ids = shape.components(world).into_iter();
        let (row, mut parent) = (value.row.insert(Box::<Row>::default()), None);
        // SAFETY: The function is for the value's type, which gives its components in the order of
        // those ids. The value has a row from now on, and so no longer owns them.
        let offers = offers::gather(|| unsafe {
            (shape.take)(start, &mut |_, component| {
                let id = ids.next().expect("a bundle has an id for each value");
                let offset = row.push(world, id, component, memory.clone());
                parent = parent.or(offset.map(|it| (shape.id, it, false)));
            });
        });

        // A hand-written bundle may have taken the components from a copy, which is gone by now.
        let within = |mut offer: Offer| {
            offer.place = offer.place.wrapping_sub(start.addr());
            (offer.place < shape.layout.size()).then_some(offer)
        };
        let count = offers.len();
        let optional: Vec<_> = offers.into_iter().flatten().filter_map(within).collect();
        let link = optional.iter().find(|it| it.id == TypeId::of::<ChildOf>());
        Self {
            id: shape.id,
            parent: ParentPlace(parent.or(link.map(|it| (shape.id, it.place, true)))),
            is_opaque: optional.len() < count || (shape.effect)() == Effect::Other,
            optional,
        }
    }

    /// Whether a type with these components and this effect is worth taking apart.
    pub(crate) fn may_hold_parent(world: &World, ids: &[ComponentId], effect: Effect) -> bool {
        effect == Effect::Derived
            || (world.component_id::<ChildOf>()).is_some_and(|it| ids.contains(&it))
    }
}

/// Borrows a value.
pub(crate) struct Peek<'a> {
    value: *mut u8,
    pub(crate) shape: &'static Shape,
    memory: PhantomData<&'a mut ()>,
}

impl Owned<'_> {
    pub(crate) fn peek(&mut self) -> Peek<'_> {
        Peek::new(self.value, self.shape())
    }

    /// Gives up each component in the order of their ids, and then those of the optional fields. Any
    /// other effect is leaked. The anatomy must be that of the value's type.
    #[inline]
    pub(crate) fn give(self, anatomy: Option<&Anatomy>, receive: &mut Receiver) {
        let (shape, value) = (self.shape(), self.into_whole());
        assert!(anatomy.is_none_or(|it| it.id == shape.id));
        // SAFETY: The functions are for the value, which has just been given up, and its fields.
        unsafe {
            (shape.take)(value, receive);
            for field in anatomy.into_iter().flat_map(|it| &it.optional) {
                (field.visit)(value.add(field.place), Some(receive));
            }
        }
    }
}

impl<'a> Peek<'a> {
    /// For the owner of such a value.
    pub(super) fn new(value: *mut u8, shape: &'static Shape) -> Self {
        Self {
            value,
            shape,
            memory: PhantomData,
        }
    }

    /// The value as one bundle, which must be its type.
    pub(crate) fn bundle<B: Bundle>(self) -> &'a mut B {
        assert!(self.shape.holds::<One<B>>());
        // SAFETY: The value is of that type, and borrowed mutably.
        &mut unsafe { &mut *self.value.cast::<One<B>>() }.0
    }

    /// The place must be that of the value's type.
    pub(crate) fn parent(self, place: ParentPlace) -> Option<&'a mut Entity> {
        let (id, offset, is_optional) = place.0?;
        assert!(id == self.shape.id);
        let field = self.value.wrapping_add(offset);
        // SAFETY: The first value of this type had such a field there.
        let ChildOf(parent) = unsafe {
            match is_optional {
                true => (*field.cast::<Option<ChildOf>>()).as_mut()?,
                false => &mut *field.cast(),
            }
        };
        Some(parent)
    }

    /// Each one that is set, with its number. The anatomy must be that of the value's type.
    pub(crate) fn optional_fields<'b>(
        &self,
        anatomy: &'b Anatomy,
    ) -> impl Iterator<Item = (usize, &'b Offer)> {
        assert!(anatomy.id == self.shape.id);
        // SAFETY: The first value of this type had such a field there.
        let is_set = |(_, it): &(_, &Offer)| unsafe { (it.visit)(self.value.add(it.place), None) };
        anatomy.optional.iter().enumerate().filter(is_set)
    }

    /// Borrows the first bundle of a chain, and becomes its tail.
    pub(crate) fn split_off(&mut self) -> Option<Self> {
        let split = self.shape.split?;
        let tail = Self::new(self.value.wrapping_add(split.tail_offset), split.tail);
        Some(Self::new(mem::replace(self, tail).value, split.first))
    }
}
