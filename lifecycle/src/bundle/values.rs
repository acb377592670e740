//! Bundles that Bevy reads where they lie.
//!
//! A sprite with its transform takes over 200 bytes, and a UI node over 500. Passed by value, each
//! would be copied several times on its way from a lane to its table.

#![expect(unsafe_code, reason = "Bevy's bundle traits are unsafe")]

use core::{
    mem::{self, MaybeUninit},
    ptr,
};

use bevy_ecs::{
    bundle::DynamicBundle,
    component::{ComponentId, Components, ComponentsRegistrator, StorageType},
    entity::SpawnError,
    prelude::*,
    ptr::{MovingPtr, OwningPtr},
};

use super::field::{disown, own, own_rest};
use crate::faults;

/// A queue that is filled, and then emptied from the front.
pub(crate) struct Values<T> {
    /// Those from `taken` on are initialised, and owned.
    all: Vec<MaybeUninit<T>>,
    taken: usize,
}

impl<T> Values<T> {
    pub(crate) fn new() -> Self {
        Self {
            all: Vec::new(),
            taken: 0,
        }
    }

    /// Returns the value's place.
    #[inline(always)]
    pub(crate) fn push(&mut self, value: T) -> usize {
        self.all.push(MaybeUninit::new(value));
        self.all.len() - 1
    }

    #[inline]
    pub(crate) fn take(&mut self) -> Option<MovingPtr<'_, T>> {
        let value = self.all.get_mut(self.taken)?;
        self.taken += 1;
        // SAFETY: The value is initialised, and the queue has just given it up.
        Some(unsafe { own(value.as_mut_ptr()) })
    }

    pub(crate) fn taken(&self) -> usize {
        self.taken
    }

    pub(crate) fn pending(&mut self) -> &mut [T] {
        // SAFETY: They are initialised.
        unsafe { self.all[self.taken..].assume_init_mut() }
    }

    /// Starts at the front of the allocation again. Values that were not taken are leaked.
    pub(crate) fn rewind(&mut self) {
        self.all.clear();
        self.taken = 0;
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        self.all.capacity().saturating_mul(size_of::<T>())
    }
}

/// Bevy's batches run no effect, so these are only for bundles that have none.
impl<B: Bundle> Values<B> {
    /// Spawns the next `count` values, and writes the first ids to `ids`.
    pub(crate) fn spawn_batch(&mut self, world: &mut World, count: usize, ids: &mut [Entity]) {
        faults::spawn_batch(world, count, ids, || {
            // SAFETY: The queue is borrowed until the batch is over.
            Some(unsafe { Moved::new(self.take()?) })
        });
    }

    /// Inserts the next values on `targets`, which must be alive.
    pub(crate) fn insert_batch(&mut self, world: &mut World, targets: &[Entity]) {
        // SAFETY: As above.
        let pair = |&target| Some((target, unsafe { Moved::new(self.take()?) }));
        world.insert_batch(targets.iter().map_while(pair));
        world.flush();
    }
}

impl<T> Drop for Values<T> {
    fn drop(&mut self) {
        // SAFETY: They are owned, and never used again.
        unsafe { ptr::drop_in_place(self.pending()) }
    }
}

/// [`World::spawn_at`], in place.
#[inline]
pub(crate) fn spawn_at<B: Bundle>(
    world: &mut World,
    id: Entity,
    bundle: MovingPtr<'_, B>,
) -> Result<(), SpawnError> {
    // SAFETY: Bevy is done with the bundle when the call returns.
    world.spawn_at(id, unsafe { Moved::new(bundle) }).map(drop)
}

/// [`EntityWorldMut::insert`], in place.
#[inline]
pub(crate) fn insert<B: Bundle>(entity: &mut EntityWorldMut, bundle: MovingPtr<'_, B>) {
    // SAFETY: As above.
    entity.insert(unsafe { Moved::new(bundle) });
}

/// [`EntityWorldMut::remove`], under the type that stands for `B` in the other calls.
#[inline]
pub(crate) fn remove<B: Bundle>(entity: &mut EntityWorldMut) {
    entity.remove::<Moved<B>>();
}

/// Owns a `B` that lies elsewhere. It claims to have no effect, which Bevy's batches demand; a
/// single spawn or insert applies that of `B` all the same.
pub(super) struct Moved<B>(*mut B);

impl<B> Moved<B> {
    /// # Safety
    /// The result must be gone before the borrow that `bundle` stands for ends.
    #[inline]
    unsafe fn new(bundle: MovingPtr<'_, B>) -> Self {
        Self(disown(bundle))
    }
}

// SAFETY: It owns the `B`.
unsafe impl<B: Send> Send for Moved<B> {}
// SAFETY: As above.
unsafe impl<B: Sync> Sync for Moved<B> {}

impl<B> Drop for Moved<B> {
    fn drop(&mut self) {
        // SAFETY: It owns the `B`, unless `get_components` has forgotten it.
        unsafe { ptr::drop_in_place(self.0) }
    }
}

// SAFETY: Every method forwards to `B`, so ids and components come in the same order.
unsafe impl<B: Bundle> Bundle for Moved<B> {
    fn component_ids(
        components: &mut ComponentsRegistrator,
    ) -> impl Iterator<Item = ComponentId> + use<B> {
        B::component_ids(components)
    }

    fn get_component_ids(components: &Components) -> impl Iterator<Item = Option<ComponentId>> {
        B::get_component_ids(components)
    }
}

impl<B: Bundle> DynamicBundle for Moved<B> {
    type Effect = ();

    #[inline]
    unsafe fn get_components(
        ptr: MovingPtr<'_, Self>,
        func: &mut impl FnMut(StorageType, OwningPtr<'_>),
    ) {
        let bundle = ptr.0;
        mem::forget(ptr);
        // SAFETY: The owner has just been forgotten. The caller upholds the rest.
        unsafe { B::get_components(own(bundle), func) }
    }

    #[inline]
    unsafe fn apply_effect(ptr: MovingPtr<'_, MaybeUninit<Self>>, entity: &mut EntityWorldMut) {
        // SAFETY: This follows `get_components`, which has left the pointer in place.
        unsafe { B::apply_effect(own_rest(ptr.assume_init_ref().0), entity) }
    }
}
