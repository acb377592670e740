//! Writes components over those of a living entity, as if they had just been added.

use core::panic::AssertUnwindSafe;
use std::panic::{catch_unwind, resume_unwind};

use bevy_ecs::{
    archetype::ArchetypeId,
    change_detection::{ComponentTickCells, MaybeLocation, Tick},
    component::ComponentId,
    prelude::*,
    ptr::{OwningPtr, Ptr},
    storage::{Column, ComponentSparseSet, TableRow},
};
use smallvec::SmallVec;

use crate::plan::prefetch_cell;

/// Takes over each component of a value in turn.
pub(super) type Receiver<'a> = dyn FnMut(OwningPtr<'_>) + 'a;

/// Where the entities of one archetype keep some of their components. No watcher sees a write.
pub(super) struct Overwriter<'w> {
    /// It was borrowed mutably, so nothing else uses its components.
    world: &'w World,
    archetype: ArchetypeId,
    stores: SmallVec<[Store<'w>; 12]>,
    now: Tick,
}

/// Where the values of one component are, and how to replace one.
struct Store<'w> {
    storage: Storage<'w>,
    size: usize,
    drop: Option<unsafe fn(OwningPtr<'_>)>,
}

enum Storage<'w> {
    Table(&'w Column),
    Sparse(&'w ComponentSparseSet),
}

impl<'w> Overwriter<'w> {
    /// The archetype must have each of the `components`, and each must be mutable.
    pub(super) fn new<'i>(
        world: &'w mut World,
        archetype: ArchetypeId,
        components: impl FnOnce(&'w World) -> &'i [ComponentId],
    ) -> Self {
        let now = world.change_tick();
        let world = &*world;
        let table = &world.storages().tables[world.archetypes()[archetype].table_id()];
        let store = |&id| {
            let info = world.components().get_info(id).filter(|it| it.mutable())?;
            let sparse = || world.storages().sparse_sets.get(id).map(Storage::Sparse);
            Some(Store {
                storage: table.get_column(id).map(Storage::Table).or_else(sparse)?,
                size: info.layout().size(),
                drop: info.drop(),
            })
        };
        let stores: Option<_> = components(world).iter().map(store).collect();
        Self {
            world,
            archetype,
            stores: stores.expect("the archetype has the components, and they are mutable"),
            now,
        }
    }

    #[inline]
    pub(super) fn world(&self) -> &World {
        self.world
    }

    #[inline]
    fn row(&self, entity: Entity) -> Option<TableRow> {
        let location = self.world.entities().get_spawned(entity).ok()?;
        (location.archetype_id == self.archetype).then_some(location.table_row)
    }

    /// To be called a few writes before that to `upcoming`.
    #[inline]
    pub(super) fn look_ahead(&self, upcoming: Entity) {
        let Some(row) = self.row(upcoming) else {
            return;
        };
        for store in &self.stores {
            if let Storage::Table(column) = store.storage {
                // SAFETY: The row is that of a living entity in the column's table.
                unsafe { prefetch_cell(column, row) };
            }
        }
    }

    /// Replaces the components of `target`, which must be of the archetype. If the `drop` of an old
    /// one panics, the others are replaced first.
    ///
    /// # Safety
    /// `take` must give up one value for each component, of its type and in their order.
    #[inline]
    pub(super) unsafe fn write(&mut self, target: Entity, take: impl FnOnce(&mut Receiver)) {
        let row = self.row(target).expect("the target is of the archetype");
        let (mut stores, mut panic) = (self.stores.iter(), None);
        take(&mut |new| {
            let store = stores.next().expect("a bundle has an id for each value");
            // SAFETY: The row is the target's, and nothing else uses its components. The value and
            // the function are of the component's type. Its place is filled again however the drop
            // ends.
            unsafe {
                let (old, ticks) = store.storage.get(target, row);
                mark_as_new(ticks, self.now);
                let place = old.as_ptr().cast_mut();
                let outcome = catch_unwind(AssertUnwindSafe(|| {
                    store
                        .drop
                        .inspect(|drop| drop(old.assert_unique().promote()));
                }));
                place.copy_from_nonoverlapping(new.as_ptr(), store.size);
                if let Err(payload) = outcome {
                    panic.get_or_insert(payload);
                }
            }
        });
        if let Some(payload) = panic {
            resume_unwind(payload);
        }
    }
}

impl<'w> Storage<'w> {
    /// # Safety
    /// The row must be the entity's, in the table of this column.
    #[inline]
    unsafe fn get(&self, entity: Entity, row: TableRow) -> (Ptr<'w>, ComponentTickCells<'w>) {
        match *self {
            // SAFETY: The row is that of an entity in this table, so it is in bounds.
            Self::Table(column) => unsafe {
                let ticks = ComponentTickCells {
                    added: column.get_added_tick_unchecked(row),
                    changed: column.get_changed_tick_unchecked(row),
                    changed_by: column.get_changed_by_unchecked(row),
                    summary_tick: column.get_summary_tick(),
                };
                (column.get_data_unchecked(row), ticks)
            },
            Self::Sparse(set) => set.get_with_ticks(entity).expect("the archetype has it"),
        }
    }
}

/// # Safety
/// Nothing else may use the ticks.
#[inline]
unsafe fn mark_as_new(ticks: ComponentTickCells, now: Tick) {
    // SAFETY: The caller vouches for that.
    unsafe {
        (*ticks.added.get(), *ticks.changed.get()) = (now, now);
        (ticks.changed_by.zip(MaybeLocation::caller())).map(|(cell, here)| *cell.get() = here);
    }
    if let Some(summary) = ticks.summary_tick {
        summary.set(now);
    }
}

/// Makes those of `components` that `target` has match `Added`. Bevy's own way to do that refuses
/// an immutable component.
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
