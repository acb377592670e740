//! Gets a row into the world.
//!
//! Bevy spawns only bundle *types*. Its untyped way, an empty spawn and `insert_by_ids`, costs a
//! small entity more than merging saves. But Bevy asks a type for its components only once in each
//! world. So a few types stand by, and each becomes, in that world, the recipe that claims it.

use core::{
    any::TypeId,
    cell::{Cell, RefCell},
    iter,
    mem::{self, MaybeUninit},
};

use bevy_ecs::{
    bundle::DynamicBundle,
    component::{ComponentId, Components, ComponentsRegistrator, StorageType},
    entity::SpawnError,
    prelude::*,
    ptr::{MovingPtr, OwningPtr},
};

use super::row::Row;
use crate::faults;

/// One of those types. Each function needs rows of the recipe that claimed it, in that world.
pub(super) struct Slot {
    id: TypeId,
    register: fn(&mut World),
    spawn: unsafe fn(&mut World, Entity, Row) -> Result<(), SpawnError>,
    insert: unsafe fn(&mut EntityWorldMut, Row),
    pub(super) spawn_batch: unsafe fn(&mut World, usize, &mut dyn FnMut() -> Option<Row>),
}

impl Slot {
    const fn new<const N: u8>() -> Self {
        Self {
            id: TypeId::of::<Claimed<N>>(),
            register: |world| _ = world.register_bundle::<Claimed<N>>(),
            spawn: |world, id, row| world.spawn_at(id, Claimed::<N>(row)).map(drop),
            insert: |entity, row| _ = entity.insert(Claimed::<N>(row)),
            spawn_batch: |world, count, rows| {
                let next = || rows().map(Claimed::<N>);
                faults::spawn_batch(world, &Cell::new(count), &mut [], next);
            },
        }
    }
}

macro_rules! slots {
    ($($n:literal)*) => { &[$(Slot::new::<$n>()),*] };
}

/// Each costs some build time. A recipe that finds none free takes the untyped way.
static SLOTS: &[Slot] = slots![
    0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31
    32 33 34 35 36 37 38 39 40 41 42 43 44 45 46 47
];

thread_local! {
    /// The components of the slot that is being registered.
    static CLAIM: RefCell<Vec<ComponentId>> = const { RefCell::new(Vec::new()) };
}

/// The slot that stands for these components in `world`, or else a free one that does from now on.
pub(super) fn claim(world: &mut World, ids: &[ComponentId]) -> Option<&'static Slot> {
    for slot in SLOTS {
        let bundles = world.bundles();
        match bundles.get_id(slot.id).and_then(|id| bundles.get(id)) {
            Some(claimed) if claimed.explicit_components() == ids => {}
            Some(_) => continue,
            None => {
                CLAIM.set(ids.to_vec());
                (slot.register)(world);
            }
        }
        return Some(slot);
    }
    None
}

/// The bundle type of slot `N`.
struct Claimed<const N: u8>(Row);

// SAFETY: The type is private. `claim` registers it with the ids of a recipe, and each caller of a
// slot's functions vouches that the row has those components in that order.
unsafe impl<const N: u8> Bundle for Claimed<N> {
    fn component_ids(_: &mut ComponentsRegistrator) -> impl Iterator<Item = ComponentId> + use<N> {
        CLAIM.take().into_iter()
    }

    fn get_component_ids(_: &Components) -> impl Iterator<Item = Option<ComponentId>> {
        // Bevy asks this only of a bundle that is queried, observed or cloned.
        iter::once(None)
    }
}

impl<const N: u8> DynamicBundle for Claimed<N> {
    type Effect = ();

    #[inline]
    unsafe fn get_components(
        ptr: MovingPtr<'_, Self>,
        func: &mut impl FnMut(StorageType, OwningPtr<'_>),
    ) {
        ptr.read().0.take_all(func);
    }

    unsafe fn apply_effect(_: MovingPtr<'_, MaybeUninit<Self>>, _: &mut EntityWorldMut) {}
}

/// Spawns `entity` with the row's components, or inserts them.
///
/// # Safety
/// `ids` must be the row's and from `world`, and `slot` must have been claimed for them there.
#[inline]
pub(super) unsafe fn write(
    world: &mut World,
    slot: Option<&Slot>,
    ids: &[ComponentId],
    entity: Entity,
    spawns: bool,
    row: Row,
) {
    // SAFETY: The caller upholds the contract of each call.
    let outcome = unsafe {
        match (slot, spawns) {
            (Some(slot), true) => (slot.spawn)(world, entity, row),
            (Some(slot), false) => return (slot.insert)(&mut world.entity_mut(entity), row),
            (None, true) => {
                (world.spawn_empty_at(entity)).map(|mut it| insert_untyped(&mut it, ids, row))
            }
            (None, false) => return insert_untyped(&mut world.entity_mut(entity), ids, row),
        }
    };
    outcome.unwrap_or_else(|error| faults::spawn_failed(world, error));
}

/// # Safety
/// `ids` must be the row's, and from the entity's world.
unsafe fn insert_untyped(entity: &mut EntityWorldMut, ids: &[ComponentId], mut row: Row) {
    struct SpoilOnUnwind<'a, 'w>(&'a mut EntityWorldMut<'w>);
    impl Drop for SpoilOnUnwind<'_, '_> {
        fn drop(&mut self) {
            self.0.world_scope(World::register_component::<Spoiled>);
        }
    }

    if is_spoiled(entity.world()) {
        // No more rows are begun, so this is for those that wait and have found no slot free.
        while !entity.is_despawned()
            && let Some((cell, value)) = row.take()
        {
            // SAFETY: The value is of the id's type.
            unsafe { entity.insert_by_id(cell.id, value) };
        }
        return;
    }
    let guard = SpoilOnUnwind(entity);
    // SAFETY: Each value is of its id's type, and Bevy's record of these ids is whole.
    unsafe {
        guard
            .0
            .insert_by_ids(ids, iter::from_fn(|| Some(row.take()?.1)))
    };
    mem::forget(guard);
}

/// Registered in a world that must see no more `insert_by_ids`.
///
/// After a panic in that call, Bevy has lost part of its record of that set of ids, and the next
/// insert of the same set would leave the components uninitialised. A registration, unlike a
/// resource, lasts as long as that record.
#[derive(Component)]
struct Spoiled;

pub(super) fn is_spoiled(world: &World) -> bool {
    world.component_id::<Spoiled>().is_some()
}
