//! The bundles of one change, as a list: `spawn(a).insert(b)` is `Link<A, Link<B, End>>`.
//!
//! This file holds the code that is compiled for each bundle type of a game, so there is little of
//! it. All else works on a [`Shape`](super::Shape), which points here.

use core::{
    cell::Cell,
    mem::{self, MaybeUninit, offset_of},
    ptr,
};

use bevy_ecs::{
    bundle::DynamicBundle,
    component::{ComponentId, Components, ComponentsRegistrator, StorageType},
    entity::SpawnError,
    prelude::*,
    ptr::{MovingPtr, OwningPtr},
};

use super::{
    Effect, Values,
    field::{own, own_rest},
    shape::{Node, Shape},
};
use crate::faults;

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
    /// Each bundle as an insert.
    const INSERTS: Option<&'static Node> = None;
    /// The first bundle as a spawn, and each other as an insert.
    const SPAWN_AND_INSERTS: Option<&'static Node> = None;
    /// All but the first, as one insert.
    const TAIL: Option<&'static Shape> = None;

    /// The greatest effect of a bundle.
    fn effect() -> Effect {
        Effect::None
    }

    /// Registers the components, and lists them in the order of [`take`](Self::take).
    fn components(_: &mut ComponentsRegistrator, _: &mut Vec<ComponentId>) {}

    /// [`DynamicBundle::get_components`], for each bundle.
    ///
    /// # Safety
    /// The contract of that method holds, and the list must have no other owner.
    #[inline]
    unsafe fn take(_: *mut Self, _: &mut impl FnMut(StorageType, OwningPtr<'_>)) {}

    /// [`DynamicBundle::apply_effect`], for each bundle.
    ///
    /// # Safety
    /// The list's components must have been taken, and this must be the only call.
    #[inline]
    unsafe fn finish(_: *mut Self, _: &mut EntityWorldMut) {}
}

impl List for End {}

impl<B: Bundle, Rest: List> List for Link<B, Rest> {
    const LEN: usize = 1 + Rest::LEN;
    const INSERTS: Option<&'static Node> = Some(&Node {
        shape: &Shape::part::<One<B>>(false),
        rest_offset: offset_of!(Self, 1),
        rest: Rest::INSERTS,
    });
    const SPAWN_AND_INSERTS: Option<&'static Node> = Some(&Node {
        shape: &Shape::part::<One<B>>(true),
        rest_offset: offset_of!(Self, 1),
        rest: Rest::INSERTS,
    });
    const TAIL: Option<&'static Shape> = Some(&Shape::tail::<Rest>());

    #[inline]
    fn effect() -> Effect {
        Effect::of::<B>().max(Rest::effect())
    }

    #[inline]
    fn components(registrator: &mut ComponentsRegistrator, ids: &mut Vec<ComponentId>) {
        list_components::<B>(registrator, ids);
        Rest::components(registrator, ids);
    }

    #[inline]
    unsafe fn take(list: *mut Self, func: &mut impl FnMut(StorageType, OwningPtr<'_>)) {
        // SAFETY: Each field gets one owner. The caller upholds the rest.
        unsafe {
            let rest = Moved(&raw mut (*list).1);
            B::get_components(own(&raw mut (*list).0), func);
            Rest::take(rest.into_raw(), func);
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

#[inline(never)]
pub(super) fn list_components<B: Bundle>(
    registrator: &mut ComponentsRegistrator,
    ids: &mut Vec<ComponentId>,
) {
    for id in B::component_ids(registrator) {
        ids.push(id);
    }
}

// The functions that a shape points to. Each takes over the `L` behind its pointer, and Bevy reads
// that where it lies: passed by value, a sprite's 200 bytes would be copied several times.

pub(super) unsafe fn drop<L>(list: *mut u8) {
    // SAFETY: The caller gives up an `L`.
    unsafe { ptr::drop_in_place(list.cast::<L>()) }
}

pub(super) unsafe fn spawn<L: List>(
    world: &mut World,
    id: Entity,
    list: *mut u8,
) -> Result<(), SpawnError> {
    world.spawn_at(id, Moved::<L>(list.cast()))?;
    Ok(())
}

pub(super) unsafe fn insert<L: List>(entity: &mut EntityWorldMut, list: *mut u8) {
    entity.insert(Moved::<L>(list.cast()));
}

pub(super) unsafe fn finish<L: List>(list: *mut u8, entity: &mut EntityWorldMut) {
    // SAFETY: The caller has taken the components of an `L`.
    unsafe { L::finish(list.cast(), entity) }
}

/// Spawns the next `count` values, which must be of type `L`, and writes the first ids to `ids`.
pub(super) unsafe fn spawn_batch<L: List>(
    world: &mut World,
    values: &mut Values,
    ids: &mut [Entity],
    count: usize,
) {
    let next = || Some(Moved(values.take_as::<L>()?));
    faults::spawn_batch(world, &Cell::new(count), ids, next);
}

/// Inserts the next values, which must be of type `L`, on `targets`, which must be alive.
pub(super) unsafe fn insert_batch<L: List>(
    world: &mut World,
    values: &mut Values,
    targets: &mut [Entity],
    _: usize,
) {
    let mut targets = targets.iter();
    world.insert_batch(core::iter::from_fn(|| {
        Some((*targets.next()?, Moved(values.take_as::<L>()?)))
    }));
    world.flush();
}

/// Owns a list that lies elsewhere, until the call of Bevy's that it is given to returns.
///
/// It claims to have no effect, which Bevy's batches demand, so those are only for lists that have
/// none. A single spawn or insert applies the list's effects all the same.
pub(super) struct Moved<L>(*mut L);

impl<L> Moved<L> {
    #[inline]
    fn into_raw(self) -> *mut L {
        let list = self.0;
        mem::forget(self);
        list
    }
}

// SAFETY: It owns the list.
unsafe impl<L: Send> Send for Moved<L> {}
// SAFETY: As above.
unsafe impl<L: Sync> Sync for Moved<L> {}

impl<L> Drop for Moved<L> {
    fn drop(&mut self) {
        // SAFETY: It owns the list.
        unsafe { ptr::drop_in_place(self.0) }
    }
}

// SAFETY: A list gives its ids and its components in the same order.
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
        // SAFETY: The owner gives the list up. The caller upholds the rest.
        unsafe { L::take(ptr.read().into_raw(), func) }
    }

    #[inline]
    unsafe fn apply_effect(ptr: MovingPtr<'_, MaybeUninit<Self>>, entity: &mut EntityWorldMut) {
        // SAFETY: This follows `get_components`, which has left the pointer in place.
        unsafe { L::finish(ptr.read().assume_init().into_raw(), entity) }
    }
}
