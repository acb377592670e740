//! What stands for `counters` without the `perf-counters` feature.

use bevy_ecs::{bundle::NoBundleEffect, prelude::*, system::command, world::DeferredWorld};

use super::Outcome;

#[derive(Default)]
pub(crate) struct Tally {}

impl Tally {
    #[inline]
    pub(crate) fn add_with(&mut self, _: Outcome, _: impl FnOnce() -> usize) {}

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
