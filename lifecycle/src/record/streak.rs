//! The choice between the two ways, for a system that is not staged.
//!
//! Each change is one of Bevy's commands, until one call has made many in a row. Its further ones
//! go to a lane, and when anything else comes, that lane is queued as one command.

use core::ptr;
use std::sync::Arc;

use bevy_ecs::prelude::*;

use crate::{
    apply::{Manner, apply_run},
    buffer::{Call, Flagged, Lane, Retention, SMALL},
    compat::DirtyFlag,
};

/// A run is long from this many changes on. A shorter one does not repay a lane.
const LONG_RUN: u32 = 64;

/// The latest changes of one system on one thread.
#[derive(Default)]
pub(super) struct Streak {
    /// The sum of the addresses of their shape and their line, and how many have had it.
    key: usize,
    len: u32,
    /// Whether another command needs no more than counting: there is work, and no lane.
    is_steady: bool,
    /// How many commands have been queued.
    pub(super) commands: usize,
    lane: Option<Box<Spare>>,
    spares: Option<Spares>,
    /// The ids of spawns, which must be freed if those are dropped.
    pub(super) reserved: Vec<Entity>,
    pub(super) flag: Option<DirtyFlag>,
}

/// A lane, with how much use its memory has had.
struct Spare(Lane, Retention);

/// The lanes that have been applied, for their memory.
type Spares = Arc<Flagged<Vec<Box<Spare>>>>;

impl Streak {
    #[inline]
    pub(super) fn has_lane_for(&self, call: &Call) -> bool {
        self.lane.as_ref().is_some_and(|it| it.0.call == *call)
    }

    #[inline]
    pub(super) fn lane(&mut self) -> &mut Lane {
        &mut self.lane.as_mut().expect("the run is long").0
    }

    /// To be called before a change that takes no lane is queued with `commands`. If its run has
    /// become long, the next one will.
    #[inline]
    pub(super) fn precede_change(&mut self, commands: &mut Commands, call: &Call) {
        let line = call.line.map_or(0, |it| ptr::from_ref(it).addr());
        let key = ptr::from_ref(call.shape).addr().wrapping_add(line);
        let len = if self.key == key { self.len + 1 } else { 1 };
        self.precede(commands);
        (self.key, self.len) = (key, len);
        if len == LONG_RUN {
            self.open(*call);
        }
    }

    /// To be called before any other command.
    #[inline]
    pub(super) fn precede(&mut self, commands: &mut Commands) {
        if !self.is_steady {
            self.steady(commands.reborrow());
        }
        self.commands += 1;
        self.len = 0;
    }

    #[cold]
    fn steady(&mut self, mut commands: Commands) {
        self.flag.iter().for_each(|flag| flag.set(true));
        self.close().into_iter().for_each(|it| commands.queue(it));
        self.is_steady = true;
    }

    #[cold]
    fn open(&mut self, call: Call) {
        let spare = self.spares.get_or_insert_default().update(|spares| {
            let place = spares.iter().position(|it| it.0.call == call)?;
            Some(spares.swap_remove(place))
        });
        let new = || Box::new(Spare(Lane::new(call), Retention::default()));
        (self.lane, self.is_steady) = (Some(spare.unwrap_or_else(new)), false);
    }

    /// Gives an id to the latest spawn, which is in the lane.
    #[inline]
    pub(super) fn name_latest(&self, id: Entity) {
        self.lane.iter().for_each(|it| it.0.name_latest(id));
    }

    /// Ends the run, and returns the command for its lane.
    #[inline]
    pub(super) fn close(&mut self) -> Option<impl Command<Out = ()> + use<>> {
        (self.len, self.is_steady) = (0, false);
        let (mut spare, spares) = (self.lane.take()?, self.spares.clone()?);
        self.reserved.extend(spare.0.reserved_ids());
        Some(move |world: &mut World| {
            let count = spare.0.pending();
            apply_run(world, &mut spare.0, count, Manner::default());
            // There can be a lane for each run, so not even a small one is kept for good.
            let bytes = spare.0.rewind() + SMALL;
            if !spare.1.releases(bytes) {
                spares.update(|spares| spares.push(spare));
            }
        })
    }

    /// Notes a turn of the system, which may release spare lanes.
    pub(super) fn rest(&self) {
        if let Some(spares) = self.spares.as_ref().filter(|it| it.is_raised()) {
            spares.update(|spares| spares.retain_mut(|it| !it.1.releases(0)));
        }
    }
}
