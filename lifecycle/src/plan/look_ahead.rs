//! Asks the processor for a row before its turn comes.
//!
//! An entity that leaves a table touches its value and two ticks in every column. In a large table,
//! each of those is a cache miss unless the entity before it was a neighbour. Looking ahead changes
//! no order, so it serves whoever watches.

#![expect(
    unsafe_code,
    reason = "Bevy's columns and the prefetch instruction are unsafe"
)]

use core::ptr;

use bevy_ecs::{
    entity::Entity,
    storage::{Column, TableRow},
    world::World,
};

/// How many changes ahead.
pub(super) const DISTANCE: usize = 2;
/// A table with fewer rows stays in the cache.
const LARGE_TABLE: u32 = 8_192;
/// Rows this close share cache lines, or the processor sees the pattern by itself.
const NEAR: u32 = 2;
const SAMPLES: usize = 4;

/// A few pairs of neighbours, spread over `targets` from front to back.
pub(crate) fn sample(targets: &[Entity]) -> impl Iterator<Item = &[Entity]> {
    targets
        .windows(2)
        .step_by(targets.len().div_ceil(SAMPLES).max(1))
}

/// Whether, going by a sample, these entities are far apart in large tables.
pub(crate) fn is_scattered(world: &World, targets: &[Entity]) -> bool {
    let is_jump = |pair: &&[Entity]| {
        let locate = |entity| world.entities().get_spawned(entity);
        let (Ok(from), Ok(to)) = (locate(pair[0]), locate(pair[1])) else {
            return false;
        };
        let distance = (from.table_row.index_u32()).abs_diff(to.table_row.index_u32());
        world.storages().tables[to.table_id].entity_count() >= LARGE_TABLE
            && (from.table_id != to.table_id || distance > NEAR)
    };
    sample(targets).filter(is_jump).count() >= SAMPLES / 2
}

/// To be called before the change to `targets[turn]`.
pub(crate) fn look_ahead(world: &World, targets: &[Entity], turn: usize) {
    let upcoming = targets.get(turn + DISTANCE);
    let Some(location) = upcoming.and_then(|&it| world.entities().get_spawned(it).ok()) else {
        return;
    };
    let (table, row) = (
        &world.storages().tables[location.table_id],
        location.table_row,
    );
    prefetch(&table.entities()[row.index()]);
    prefetch(&world.archetypes()[location.archetype_id].entities()[location.archetype_row.index()]);
    for column in table.iter_columns() {
        // SAFETY: The row is in bounds for each column, since it is in bounds for `entities`.
        unsafe { prefetch_cell(column, row) };
    }
}

/// # Safety
/// The row must be in bounds.
#[inline]
pub(crate) unsafe fn prefetch_cell(column: &Column, row: TableRow) {
    // SAFETY: The caller vouches for the row.
    unsafe {
        prefetch(column.get_data_unchecked(row).as_ptr());
        prefetch(ptr::from_ref(column.get_added_tick_unchecked(row)));
        prefetch(ptr::from_ref(column.get_changed_tick_unchecked(row)));
    }
}

/// On other processors this does nothing, and only the entity's location is read early.
#[inline]
fn prefetch<T>(address: *const T) {
    cfg_select! {
        all(target_arch = "x86_64", not(miri)) => {
            use core::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            // SAFETY: Every x86-64 has SSE, and a prefetch of any address has no effect but on
            // speed.
            unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
        }
        all(target_arch = "aarch64", not(miri)) => {
            // SAFETY: A prefetch of any address has no effect but on speed.
            unsafe {
                core::arch::asm!(
                    "prfm pldl1keep, [{}]",
                    in(reg) address,
                    options(nostack, readonly, preserves_flags),
                );
            }
        }
        _ => { _ = address; }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_distant_rows_of_a_large_table_are_scattered() {
        for (rows, step, expected) in [(10_000, 7, true), (10_000, 2, false), (1_000, 7, false)] {
            let mut world = World::new();
            let all: Vec<_> = world.spawn_batch((0..rows).map(|_| ())).collect();
            let targets: Vec<_> = all.into_iter().step_by(step).collect();
            assert_eq!(
                is_scattered(&world, &targets),
                expected,
                "{rows} rows, step {step}"
            );
        }
    }
}
