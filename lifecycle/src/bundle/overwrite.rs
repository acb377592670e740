//! Writes a value over an entity that already has its components, as if they had just been added.

use core::panic::AssertUnwindSafe;
use std::panic::{catch_unwind, resume_unwind};

use bevy_ecs::{
    component::ComponentId, prelude::*, ptr::OwningPtr, world::unsafe_world_cell::UnsafeWorldCell,
};

use super::{List, One, Owned, Shape};

/// The components of one value, on their way to a living entity.
pub(crate) trait Replacement {
    /// Writes them straight into the entity's storage, and marks them as added. No watcher runs. The
    /// entity must have each of them, and each must be mutable.
    ///
    /// If the `drop` of an old component panics, the others are replaced first.
    fn overwrite(self, world: &mut World, target: Entity);

    /// Hands them to Bevy's `insert`.
    fn insert(self, world: &mut World, target: Entity);
}

/// What it takes to make a [`Replacement`] of a queued spawn. Each function is for one bundle type.
pub(crate) struct Reusable {
    pub(crate) spawn: &'static Shape,
    insert: &'static Shape,
    take: unsafe fn(*mut u8, &mut Receiver),
}

/// Takes over each component of a value in turn.
pub(super) type Receiver<'a> = dyn FnMut(OwningPtr<'_>) + 'a;

impl Reusable {
    pub(crate) const fn of<B: Bundle>() -> Self {
        Self {
            spawn: const { &Shape::adding::<One<B>>(true) },
            insert: const { &Shape::part::<One<B>>(false) },
            take: |value, receive| {
                // SAFETY: The caller gives up a value of this type.
                unsafe { One::<B>::take(value.cast(), &mut |_, component| receive(component)) }
            },
        }
    }

    /// For a value of this type, which must have no effect.
    #[inline]
    pub(crate) fn replacement<'a>(&'a self, value: Owned<'a>) -> impl Replacement {
        assert!(value.shape().ty.id == self.insert.ty.id);
        Typed(self, value)
    }
}

/// The value is of the type that the functions are for.
struct Typed<'a>(&'a Reusable, Owned<'a>);

impl Replacement for Typed<'_> {
    #[inline]
    fn overwrite(self, world: &mut World, target: Entity) {
        let Self(reusable, value) = self;
        let bundle = reusable.insert.ty.id_in(world);
        let world = world.as_unsafe_world_cell();
        let bundle = bundle.and_then(|id| world.bundles().get(id));
        let bundle = bundle.expect("the entity was spawned from this type");
        // SAFETY: The world is borrowed mutably, and the ids are those that it has for the value's type.
        unsafe {
            overwrite(world, target, bundle.explicit_components(), |receive| {
                (reusable.take)(value.into_raw(), receive);
            });
        }
    }

    fn insert(self, world: &mut World, target: Entity) {
        // SAFETY: The value has just been given up, and both shapes are for its type.
        let value = unsafe { Owned::new(self.1.into_raw(), self.0.insert) };
        _ = value.write(world, target);
    }
}

/// [`Replacement::overwrite`], for the components that `take` hands out.
///
/// # Safety
/// Nothing else may use the world's components. `take` must give up a value for each of `ids`, in
/// that order, and of the type that the id has in this world.
#[inline]
pub(super) unsafe fn overwrite(
    world: UnsafeWorldCell,
    target: Entity,
    ids: &[ComponentId],
    take: impl FnOnce(&mut Receiver),
) {
    let entity = world.get_entity(target).expect("the target is alive");
    let (mut ids, mut panic) = (ids.iter(), None);
    take(&mut |new| {
        let id = *ids.next().expect("a bundle has an id for each value");
        let info = world.components().get_info(id).expect("it is from here");
        // SAFETY: Nothing else uses the world's components.
        let mut old = unsafe { entity.get_mut_by_id(id) }.expect("the target has it, and mutably");
        old.set_added();
        let place = old.bypass_change_detection().as_ptr();
        if let Some(drop) = info.drop() {
            // SAFETY: The function is for this component, whose place is filled again however it ends.
            let outcome = catch_unwind(AssertUnwindSafe(|| unsafe {
                drop(old.into_inner().promote());
            }));
            panic = panic.take().or(outcome.err());
        }
        // SAFETY: Both are of the id's type, and the place is empty.
        unsafe { place.copy_from_nonoverlapping(new.as_ptr(), info.layout().size()) };
    });
    if let Some(payload) = panic {
        resume_unwind(payload);
    }
}

/// Makes those of `components` that `target` has match `Added`. Bevy's own way to do that refuses an
/// immutable component.
pub(crate) fn mark_added(world: &mut World, target: Entity, components: &[ComponentId]) {
    let now = world.change_tick();
    let Ok(location) = world.entities().get_spawned(target) else {
        return;
    };
    let storages = world.storages();
    for &id in components {
        let tick = storages.tables[location.table_id]
            .get_added_tick(id, location.table_row)
            .or_else(|| storages.sparse_sets.get(id)?.get_added_tick(target));
        if let Some(tick) = tick {
            // SAFETY: The world is borrowed mutably, so nothing else uses the tick.
            unsafe { *tick.get() = now };
        }
    }
}
