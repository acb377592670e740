//! The bundles of one change, as a list: `spawn(a).insert(b)` is `Link<A, Link<B, End>>`.
//!
//! This is compiled for each bundle type of a game, so there is little of it. All else works on a
//! [`Shape`], which points here.

#![expect(unsafe_code, reason = "Bevy's bundle traits are unsafe")]

use core::{
    any::TypeId,
    mem::{self, ManuallyDrop, MaybeUninit, offset_of},
};

use bevy_ecs::{
    bundle::DynamicBundle,
    component::{ComponentId, Components, ComponentsRegistrator, StorageType},
    prelude::*,
    ptr::{MovingPtr, OwningPtr},
};

use super::{Kind, Owned, Raw, Shape, Split};
use crate::{
    bundle::{
        Effect,
        field::{list_components, own, own_rest},
    },
    compat::row::Row,
};

/// A bundle, and the ones after it. With [`End`] for those, it has the layout of `B`.
#[repr(C)]
pub struct Link<B, Rest>(pub(crate) B, pub(crate) Rest);

/// The empty list.
pub struct End;

/// A list of one bundle.
pub(crate) type One<B> = Link<B, End>;

/// [`Link`] or [`End`]. Other crates cannot name it, and so cannot implement it.
pub trait List: Sized + Send + Sync + 'static {
    /// The number of bundles.
    const LEN: usize = 0;
    /// The first bundle as an insert, and the others.
    const INSERT_SPLIT: Option<&'static Split> = None;
    /// The first bundle as a spawn, and the others.
    const SPAWN_SPLIT: Option<&'static Split> = None;

    /// The greatest effect of a bundle.
    fn effect() -> Effect {
        Effect::None
    }

    /// Registers the components, and lists them in the order of [`take`](Self::take).
    fn components(_: &mut ComponentsRegistrator, _: &mut Vec<ComponentId>) {}

    /// [`DynamicBundle::get_components`], for each bundle. As there, a panic may leak the rest.
    ///
    /// # Safety
    /// The contract of that method holds, and the list must have no other owner.
    unsafe fn take(_: *mut Self, _: &mut impl FnMut(StorageType, OwningPtr<'_>)) {}

    /// [`DynamicBundle::apply_effect`], for each bundle.
    ///
    /// # Safety
    /// The list's components must have been taken, and this must be the only call.
    unsafe fn finish(_: *mut Self, _: &mut EntityWorldMut) {}
}

impl List for End {}

impl<B: Bundle, Rest: List> List for Link<B, Rest> {
    const LEN: usize = 1 + Rest::LEN;
    const INSERT_SPLIT: Option<&'static Split> = Some(&Split {
        first: &Shape::bundle::<One<B>>(Kind::Insert),
        tail: &Shape::part::<Rest>(Kind::Insert),
        tail_offset: offset_of!(Self, 1),
    });
    const SPAWN_SPLIT: Option<&'static Split> = Some(&Split {
        first: &Shape::bundle::<One<B>>(Kind::Spawn),
        tail: &Shape::part::<Rest>(Kind::Insert),
        tail_offset: offset_of!(Self, 1),
    });

    fn effect() -> Effect {
        Effect::of::<B>().max(Rest::effect())
    }

    fn components(registrator: &mut ComponentsRegistrator, ids: &mut Vec<ComponentId>) {
        list_components::<B>(registrator, ids);
        Rest::components(registrator, ids);
    }

    #[inline]
    unsafe fn take(list: *mut Self, func: &mut impl FnMut(StorageType, OwningPtr<'_>)) {
        // SAFETY: Each field gets one owner. The caller upholds the rest.
        unsafe {
            let rest = own(&raw mut (*list).1);
            B::get_components(own(&raw mut (*list).0), func);
            mem::forget(rest);
            Rest::take(&raw mut (*list).1, func);
        }
    }

    #[inline]
    unsafe fn finish(list: *mut Self, entity: &mut EntityWorldMut) {
        // SAFETY: The caller upholds the same contract.
        unsafe {
            B::apply_effect(own_rest(&raw mut (*list).0), entity);
            Rest::finish(&raw mut (*list).1, entity);
        }
    }
}

/// The bundle that Bevy is given for a list, which it reads where that lies: passed by value, a
/// sprite's 200 bytes would be copied several times. It must not outlive that call of Bevy's.
///
/// It claims to have no effect, which Bevy's batches demand, so those are only for lists that have
/// none. A single spawn or insert applies the list's effects all the same.
pub(crate) struct Moved<L> {
    list: *mut L,
    /// Its components, if it has been taken apart.
    row: Option<Box<Row>>,
}

impl<L: List> Moved<L> {
    /// # Safety
    /// These must be the parts of an [`Owned`] of this type.
    #[inline]
    pub(super) unsafe fn from_raw((list, row): Raw) -> Self {
        let list = list.cast();
        Self { list, row }
    }

    /// The value must be of this type, and whole.
    #[inline]
    pub(super) fn new(value: Owned) -> Self {
        assert!(value.shape().id == TypeId::of::<Self>());
        let list = value.into_whole().cast();
        Self { list, row: None }
    }
}

// SAFETY: It owns bundles, which are `Send` and `Sync`.
unsafe impl<L: List> Send for Moved<L> {}
// SAFETY: As above.
unsafe impl<L: List> Sync for Moved<L> {}

impl<L> Drop for Moved<L> {
    fn drop(&mut self) {
        if self.row.is_none() {
            // SAFETY: It owns the list.
            unsafe { self.list.drop_in_place() }
        }
    }
}

// SAFETY: A list gives its ids and its components in the same order, and a row keeps that.
unsafe impl<L: List> Bundle for Moved<L> {
    fn component_ids(
        registrator: &mut ComponentsRegistrator,
    ) -> impl Iterator<Item = ComponentId> + use<L> {
        let mut ids = Vec::new();
        L::components(registrator, &mut ids);
        ids.into_iter()
    }

    fn get_component_ids(_: &Components) -> impl Iterator<Item = Option<ComponentId>> {
        // Bevy asks this only of a bundle that is queried, observed or cloned.
        core::iter::once(None)
    }
}

impl<L: List> DynamicBundle for Moved<L> {
    type Effect = ();

    #[inline]
    unsafe fn get_components(
        ptr: MovingPtr<'_, Self>,
        func: &mut impl FnMut(StorageType, OwningPtr<'_>),
    ) {
        let mut this = ManuallyDrop::new(ptr.read());
        match this.row.take() {
            Some(row) => row.give(func),
            // SAFETY: The owner has given the list up. The caller upholds the rest.
            None => unsafe { L::take(this.list, func) },
        }
    }

    #[inline]
    unsafe fn apply_effect(ptr: MovingPtr<'_, MaybeUninit<Self>>, entity: &mut EntityWorldMut) {
        // SAFETY: This follows `get_components`, which has left the pointer in place.
        unsafe { L::finish((*ptr.as_ptr()).list, entity) }
    }
}
