//! Writes components over those of a living entity, as if they had just been added. Bevy has no
//! call for that, so the ticks are written here. `tests/differential/recycling.rs` covers it.

#![expect(unsafe_code, reason = "Bevy's columns are unsafe")]

use bevy_ecs::{
    archetype::ArchetypeId,
    change_detection::{ComponentTickCells, MaybeLocation, Tick},
    component::ComponentId,
    prelude::*,
    ptr::{OwningPtr, Ptr},
    storage::{Column, ComponentSparseSet, Table, TableRow},
};
use smallvec::SmallVec;

use super::row::Receiver;
use crate::unwind::{attempt, resume};

/// Where the entities of one archetype keep some of their components. No watcher sees a write.
pub(crate) struct Overwriter<'w> {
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
    pub(crate) fn new(
        world: &'w mut World,
        archetype: ArchetypeId,
        components: &[ComponentId],
    ) -> Self {
        let now = world.change_tick();
        let world = &*world;
        let table = &world.storages().tables[world.archetypes()[archetype].table_id()];
        let store = |&id| {
            let info = world.components().get_info(id).filter(|it| it.mutable())?;
            Some(Store {
                storage: Storage::of(world, table, id)?,
                size: info.layout().size(),
                drop: info.drop(),
            })
        };
        let stores: Option<_> = components.iter().map(store).collect();
        Self {
            world,
            archetype,
            stores: stores.expect("the archetype has the components, and they are mutable"),
            now,
        }
    }

    pub(crate) fn world(&self) -> &World {
        self.world
    }

    /// Replaces the components of `target`, which must be of the archetype. If the `drop` of an old
    /// one panics, the others are replaced first.
    ///
    /// # Safety
    /// `take` must give up one value for each component, of its type and in their order.
    #[inline]
    pub(crate) unsafe fn write(&mut self, target: Entity, take: impl FnOnce(&mut Receiver)) {
        let location = self.world.entities().get_spawned(target).ok();
        let location = location.filter(|it| it.archetype_id == self.archetype);
        let row = location.expect("the target is of the archetype").table_row;
        let (mut stores, mut outcome) = (self.stores.iter(), Ok(()));
        take(&mut |_, new| {
            let store = stores.next().expect("a bundle has an id for each value");
            // SAFETY: The row is the target's, and nothing else uses its components. The value and
            // the function are of the component's type. Its place is filled again however the drop
            // ends.
            unsafe {
                let old = store.storage.mark(target, row, self.now);
                let place = old.as_ptr().cast_mut();
                let dropped =
                    attempt(|| _ = store.drop.map(|it| it(old.assert_unique().promote())));
                place.copy_from_nonoverlapping(new.as_ptr(), store.size);
                if outcome.is_ok() {
                    outcome = dropped;
                }
            }
        });
        resume(outcome);
    }
}

impl<'w> Storage<'w> {
    fn of(world: &'w World, table: &'w Table, id: ComponentId) -> Option<Self> {
        let sparse = || world.storages().sparse_sets.get(id).map(Storage::Sparse);
        table.get_column(id).map(Storage::Table).or_else(sparse)
    }

    /// Marks the entity's value as added `now`, and returns it.
    ///
    /// # Safety
    /// The row must be the entity's, in the table of this column, and nothing else may use the value.
    unsafe fn mark(&self, entity: Entity, row: TableRow, now: Tick) -> Ptr<'w> {
        // SAFETY: The row is that of an entity in this table, so it is in bounds. Nothing else uses
        // its ticks.
        unsafe {
            let (value, ticks) = match *self {
                Self::Table(column) => {
                    let ticks = ComponentTickCells {
                        added: column.get_added_tick_unchecked(row),
                        changed: column.get_changed_tick_unchecked(row),
                        changed_by: column.get_changed_by_unchecked(row),
                        summary_tick: column.get_summary_tick(),
                    };
                    (column.get_data_unchecked(row), ticks)
                }
                Self::Sparse(set) => set.get_with_ticks(entity).expect("the archetype has it"),
            };
            (*ticks.added.get(), *ticks.changed.get()) = (now, now);
            (ticks.changed_by.zip(MaybeLocation::caller())).map(|(it, here)| *it.get() = here);
            ticks.summary_tick.inspect(|it| it.set(now));
            value
        }
    }
}

/// Makes those of `components` that `target` has match `Added` and `Changed`. Bevy's own way to do
/// that refuses an immutable component.
pub(crate) fn mark_added(world: &mut World, target: Entity, components: &[ComponentId]) {
    let now = world.change_tick();
    let Ok(location) = world.entities().get_spawned(target) else {
        return;
    };
    let table = &world.storages().tables[location.table_id];
    let archetype = &world.archetypes()[location.archetype_id];
    for &id in components {
        let storage = Storage::of(world, table, id);
        let is_there = |it: &Storage| matches!(it, Storage::Table(_)) || archetype.contains(id);
        if let Some(storage) = storage.filter(is_there) {
            // SAFETY: The row is the target's, and the world is borrowed mutably.
            unsafe { storage.mark(target, location.table_row, now) };
        }
    }
}
