//! Warns of a group of entities that keeps growing.

use std::collections::BTreeMap;

use bevy_ecs::{archetype::Archetype, prelude::*};

use crate::{EntityCensus, Streaming, report::Group};

/// Frames from one census to the next.
const PERIOD: u64 = 64;
/// A group leaks once it has been larger than ever at so many of them. One that only wavers sets a
/// record ever more seldom.
const RECORDS: u32 = 32;

/// A group's largest size so far, its records in a row, and the frames of the first and the last.
#[derive(Default)]
pub(super) struct Trend {
    peak: usize,
    records: u32,
    first: u64,
    last: u64,
}

type Trends = BTreeMap<Group, Trend>;

pub(super) fn watch(world: &World, mut frame: Local<u64>, mut trends: Local<Trends>) {
    *frame += 1;
    if !frame.is_multiple_of(PERIOD) {
        return;
    }
    // These have an end in sight.
    let passing = [
        world.component_id::<Streaming>(),
        #[cfg(feature = "time")]
        world.component_id::<crate::DespawnAfter>(),
    ];
    let stays = |it: &Archetype| !passing.iter().flatten().any(|&id| it.contains(id));
    let census = EntityCensus::take_where(world, stays);
    for (group, &count) in &census.groups {
        let roots = (group.0.clone(), None);
        let is_told = trends.get(&roots).is_some_and(|it| it.records >= RECORDS);
        let trend = trends.entry(group.clone()).or_default();
        if is_told || trend.records >= RECORDS || count <= trend.peak {
            continue;
        }
        // A rest that is longer than the growth before it ends that.
        let has_rested = trend.records > 2 && *frame - trend.last > trend.last - trend.first;
        if trend.records == 0 || has_rested {
            (trend.records, trend.first) = (0, *frame);
        }
        (trend.peak, trend.records, trend.last) = (count, trend.records + 1, *frame);
        if trend.records == RECORDS {
            let mut leak = census.clone();
            leak.groups.retain(|it, _| {
                it == group || *it == roots || (*group == roots && it.0 == group.0)
            });
            log::warn!(
                "These entities have kept growing in number for {} frames. If they should end, despawn \
                 them, or give them `DespawnAfter` or `DespawnOnExit`.\n{leak}",
                trend.last - trend.first
            );
        }
    }
}
