//! Asks the processor for a row before its turn comes.
//!
//! An entity that leaves a table touches its value and two ticks in every column. In a large table,
//! each of those is a cache miss unless the entity before it was a neighbour. Looking ahead changes
//! no order, so it serves whoever watches.

#![expect(unsafe_code, reason = "Bevy's columns and the prefetch are unsafe")]

use bevy_ecs::prelude::*;

/// A table with fewer rows stays in the cache.
const LARGE_TABLE: u32 = 8_192;
/// Rows this close share cache lines, or the processor sees the pattern by itself.
const NEAR: u32 = 2;

/// Whether the first few of these entities are far apart in a large table.
pub(super) fn is_scattered(world: &World, targets: &[Entity]) -> bool {
    let locate = |it: &Entity| world.entities().get_spawned(*it).ok();
    let rows = targets.iter().take(8).filter_map(locate);
    let is_large = |table| world.storages().tables[table].entity_count() >= LARGE_TABLE;
    let pairs = (rows.clone().zip(rows.skip(1))).filter(|it| is_large(it.1.table_id));
    let distances = pairs.map(|(a, b)| a.table_row.index_u32().abs_diff(b.table_row.index_u32()));
    distances.filter(|&it| it > NEAR).count() >= 4
}

/// To be called before a change, with the targets of the later ones.
pub(super) fn look_ahead(world: &World, targets: &[Entity]) {
    let Some(at) = (targets.get(1)).and_then(|&it| world.entities().get_spawned(it).ok()) else {
        return;
    };
    let (table, row) = (&world.storages().tables[at.table_id], at.table_row);
    prefetch(&table.entities()[row.index()]);
    prefetch(&world.archetypes()[at.archetype_id].entities()[at.archetype_row.index()]);
    for column in table.iter_columns() {
        // SAFETY: The row is in bounds for each column, since it is in bounds for `entities`.
        unsafe {
            prefetch(column.get_data_unchecked(row).as_ptr());
            prefetch(column.get_added_tick_unchecked(row));
            prefetch(column.get_changed_tick_unchecked(row));
        }
    }
}

/// On other processors this does nothing, and only the entity's location is read early.
fn prefetch<T>(address: *const T) {
    cfg_select! {
        target_arch = "x86_64" => {
            use core::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            // SAFETY: Every x86-64 has SSE, and a prefetch has no effect but on speed.
            unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
        }
        target_arch = "aarch64" => {
            // SAFETY: A prefetch has no effect but on speed.
            unsafe { core::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack)) }
        }
        _ => { _ = address; }
    }
}
