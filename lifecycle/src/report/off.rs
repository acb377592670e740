//! What stands for the counters and the meters without the `perf-counters` feature.

use core::{ops::Range, panic::Location};

use bevy_ecs::{
    archetype::ArchetypeId, bundle::NoBundleEffect, prelude::*, schedule::InternedScheduleLabel,
    system::command, world::DeferredWorld,
};

use super::Outcome;

#[derive(Default)]
pub(crate) struct Tally {}

impl Tally {
    #[inline]
    pub(crate) fn add_with(&mut self, _: Outcome, _: impl FnOnce() -> usize) {}

    #[inline]
    pub(crate) fn start_laps(&mut self) {}

    #[inline]
    pub(crate) fn lap(&mut self) -> Lap {
        Lap
    }

    #[inline]
    pub(crate) fn note_watched_despawn(&mut self, _: impl FnOnce() -> Option<ArchetypeId>) {}

    #[inline]
    pub(crate) fn book(&self, _: &mut World) {}

    #[inline]
    pub(crate) fn book_deferred(&self, _: &mut DeferredWorld) {}
}

#[inline]
pub(crate) fn count_later(_: &mut Commands, _: Outcome) {}

#[track_caller]
pub(crate) fn spawn_batch<I>(commands: &mut Commands, batch: I)
where
    I: IntoIterator<Item: Bundle<Effect: NoBundleEffect>> + Send + Sync + 'static,
{
    commands.queue(command::spawn_batch(batch));
}

#[derive(Clone, Copy)]
pub(crate) struct Lap;

pub(crate) struct Stopwatch;

impl Stopwatch {
    #[inline]
    pub(crate) fn start() -> Self {
        Self
    }

    #[inline]
    pub(crate) fn lap(&mut self) -> Lap {
        Lap
    }
}

#[derive(Default)]
pub(crate) struct LaneMeter {}

impl LaneMeter {
    #[inline]
    pub(crate) fn note_call(&mut self, _: &str, _: Option<&Location>) {}

    #[inline]
    pub(crate) fn absorb(&mut self, _: &mut Self) {}

    #[inline]
    pub(crate) fn add(&mut self, _: Lap) {}

    #[inline]
    pub(crate) fn book(
        &mut self,
        _: &mut World,
        _: &str,
        _: usize,
        _: impl Fn(&World, Option<ArchetypeId>) -> String,
    ) {
    }
}

#[derive(Default)]
pub(crate) struct StretchMeter {}

impl StretchMeter {
    #[inline]
    pub(crate) fn is_new_site(&self) -> bool {
        false
    }

    #[inline]
    pub(crate) fn splits(&self, _: u32) -> u32 {
        0
    }

    #[inline]
    pub(crate) fn note_call(&mut self, _: u32, _: &str, _: bool, _: bool) {}

    #[inline]
    pub(crate) fn note_tree(&mut self, _: &str, _: &Location) {}

    #[inline]
    pub(crate) fn absorb(&mut self, _: &mut Self) {}

    #[inline]
    pub(crate) fn add(&mut self, _: u32, _: Lap) {}

    #[inline]
    pub(crate) fn book(&mut self, _: &mut World) {}

    #[inline]
    pub(crate) fn book_some(&mut self, _: &mut World, _: Range<u32>) {}

    #[inline]
    pub(crate) fn book_around(
        &mut self,
        commands: &mut Commands,
        append: impl FnOnce(&mut Commands),
    ) {
        append(commands);
    }

    #[inline]
    pub(crate) fn heap_bytes(&self) -> usize {
        0
    }
}

#[inline]
pub(crate) fn book_recycling(
    _: &mut World,
    _: &str,
    _: [u64; 2],
    _: Lap,
    _: usize,
    _: impl FnOnce(&World) -> String,
) {
}

pub(crate) struct GateCounts;

impl GateCounts {
    #[inline]
    pub(crate) fn count(&self, _: bool) {}
}

pub(crate) fn forget_sync_points(_: &mut World, _: InternedScheduleLabel) {}

pub(crate) fn note_sync_point(
    _: &mut World,
    _: InternedScheduleLabel,
    _: impl FnOnce() -> Option<(String, Option<String>)>,
) -> GateCounts {
    GateCounts
}
