//! The parts of Bevy's `unsafe` bundle traits that do not depend on a struct's shape.

use core::{
    mem::{self, MaybeUninit},
    ptr::NonNull,
};

use bevy_ecs::{
    component::{ComponentId, Components, ComponentsRegistrator, StorageType},
    prelude::*,
    ptr::{MovingPtr, OwningPtr},
};

use super::{Seal, offers};

/// A field of an archetype: [`Bundle`], behind one trait so that a wrong type gives one error.
///
/// The derive's `unsafe` relies on each method, so the impl for all bundles must stay the only one.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a component or a bundle",
    label = "each field of a `SpawnBundle` becomes part of the entity",
    note = "add `#[derive(Component)]` to the type, or wrap it in a struct that has it",
    note = "an optional component must be written out as `Option<...>`, not through an alias",
    note = "if a generic type is a component only under a bound, give this struct that bound"
)]
pub trait Field: Sized {
    /// Keeps other crates from implementing the trait.
    const SEAL: Seal;

    /// [`Bundle::component_ids`].
    fn register(components: &mut ComponentsRegistrator, ids: &mut Vec<ComponentId>);

    /// [`Bundle::get_component_ids`].
    fn look_up(components: &Components, ids: &mut Vec<Option<ComponentId>>);

    /// Bevy's `DynamicBundle::get_components`.
    ///
    /// # Safety
    /// The contract of that method holds.
    unsafe fn take(field: MovingPtr<'_, Self>, func: &mut impl FnMut(StorageType, OwningPtr<'_>));

    /// Tells where an optional field is, if that is being asked.
    fn offer_some(field: *mut Option<Self>);

    /// Bevy's `DynamicBundle::apply_effect`.
    ///
    /// # Safety
    /// The contract of that method holds.
    unsafe fn finish(field: MovingPtr<'_, MaybeUninit<Self>>, entity: &mut EntityWorldMut);

    /// The effect of an optional field.
    fn insert_some(field: MovingPtr<'_, Option<Self>>, entity: &mut EntityWorldMut);
}

#[diagnostic::do_not_recommend]
impl<B: Bundle> Field for B {
    const SEAL: Seal = Seal;

    fn register(components: &mut ComponentsRegistrator, ids: &mut Vec<ComponentId>) {
        list_components::<B>(components, ids);
    }

    fn look_up(components: &Components, ids: &mut Vec<Option<ComponentId>>) {
        ids.extend(B::get_component_ids(components));
    }

    #[inline]
    unsafe fn take(field: MovingPtr<'_, Self>, func: &mut impl FnMut(StorageType, OwningPtr<'_>)) {
        offers::offer_effect::<B>();
        // SAFETY: The caller upholds the same contract.
        unsafe { B::get_components(field, func) }
    }

    fn offer_some(field: *mut Option<Self>) {
        offers::offer_optional(field);
    }

    #[inline]
    unsafe fn finish(field: MovingPtr<'_, MaybeUninit<Self>>, entity: &mut EntityWorldMut) {
        // SAFETY: The caller upholds the same contract.
        unsafe { B::apply_effect(field, entity) }
    }

    fn insert_some(field: MovingPtr<'_, Option<Self>>, entity: &mut EntityWorldMut) {
        // An observer of the other components may have despawned the entity.
        if let Some(bundle) = field.read()
            && !entity.is_despawned()
        {
            entity.insert(bundle);
        }
    }
}

/// Registers the components of `B`, and lists them in the order of its values.
#[inline(never)]
pub(crate) fn list_components<B: Bundle>(
    registrator: &mut ComponentsRegistrator,
    ids: &mut Vec<ComponentId>,
) {
    for id in B::component_ids(registrator) {
        ids.push(id);
    }
}

/// Gives up ownership of a struct as a whole, so that [`own`] can take each field.
pub fn disown<T>(whole: MovingPtr<'_, T>) -> *mut T {
    // SAFETY: The closure returns the pointer it is given, and only that copy is used afterwards.
    let alias = unsafe { whole.move_field(|whole| whole) };
    mem::forget(whole);
    OwningPtr::from(alias).as_ptr().cast()
}

/// Takes ownership of a field.
///
/// # Safety
/// `field` must point to a valid, aligned `T` that nothing else owns or uses during `'a`.
pub unsafe fn own<'a, T>(field: *mut T) -> MovingPtr<'a, T> {
    // SAFETY: The caller vouches for the pointer, and a valid one is not null.
    unsafe { MovingPtr::new(NonNull::new_unchecked(field)) }
}

/// [`own`], for a field whose components have been moved out.
///
/// # Safety
/// `field` must be aligned and point to memory for a `T` that nothing else uses during `'a`.
pub unsafe fn own_rest<'a, T>(field: *mut T) -> MovingPtr<'a, MaybeUninit<T>> {
    // SAFETY: Any such memory is a valid `MaybeUninit<T>`.
    unsafe { own(field.cast()) }
}
