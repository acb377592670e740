//! Puts a change in its lane, and notes it in the log.
//!
//! Each change of a game takes this path, most of which is inlined into the system.

#![expect(
    unsafe_code,
    reason = "a second check of a value's type would cost each change"
)]

use core::panic::Location;

use bevy_ecs::prelude::*;

use super::{
    Journal,
    lane::{Lane, LaneKey},
    log::Run,
};
use crate::{
    apply::{Caller, Callers, Operation},
    bundle::{End, Kind, Link, Owned, Shape, UNNAMED},
};

impl Journal {
    /// Records a spawn, or else an insert on `target`. Returns the change's place in its lane.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn add<B: Bundle, const SPAWN: bool>(
        &mut self,
        target: Option<Entity>,
        bundle: B,
        caller: Caller,
        attached: bool,
    ) -> usize {
        let lane = self.append(Shape::of::<B, SPAWN>(), Callers::One(caller), attached);
        // SAFETY: The lane has this shape's key, so its values are of the same type: a list of one
        // `B`.
        unsafe { lane.add(target).push(Link(bundle, End)) }
    }

    /// [`add`](Self::add), for any change.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn add_owned(
        &mut self,
        target: Option<Entity>,
        value: Owned,
        callers: Callers,
        attached: bool,
    ) -> usize {
        let lane = self.append(value.shape(), callers, attached);
        // SAFETY: The lane has the key of the value's shape.
        unsafe { lane.add(target).push_owned(value) }
    }

    #[inline]
    pub(crate) fn despawn(&mut self, target: Entity) {
        let nothing = Owned::nothing(Shape::DESPAWN);
        self.add_owned(Some(target), nothing, Callers::QUIET, false);
    }

    /// Tells the report which line has made the change that was recorded last.
    #[inline]
    pub(crate) fn note_call(&mut self, location: &'static Location<'static>) {
        self.note_source(self.origin.system, Some(location));
    }

    /// [`note_call`](Self::note_call), also for a change that no line of the game has made.
    #[inline]
    pub(crate) fn note_source(&mut self, name: &'static str, caller: Caller) {
        if cfg!(feature = "perf-counters")
            && let Some(&mut run) = self.log.last_mut()
        {
            self.lanes[run.lane].meter.note_call(name, caller);
        }
    }

    /// Gives an id to the spawn that was recorded last, at `place`.
    #[inline]
    pub(crate) fn name_spawn(&self, place: usize, id: Entity) {
        self.lanes.recent().name(place, id);
    }

    /// Logs one more change, and returns the lane for it.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn append(&mut self, shape: &'static Shape, callers: Callers, attached: bool) -> &mut Lane {
        let key = LaneKey::new(shape, callers, attached);
        if let Some(run) = self.log.last_mut()
            && run.count < u32::MAX
            && self
                .lanes
                .get_mut(run.lane)
                .is_some_and(|it| it.key() == key)
        {
            run.count += 1;
            return &mut self.lanes[run.lane];
        }
        self.start_run(shape, callers, key.call())
    }

    /// `call` is that of the lane's key.
    #[inline(never)]
    fn start_run(&mut self, shape: &'static Shape, callers: Callers, call: u64) -> &mut Lane {
        let key = LaneKey::with_call(shape, call);
        let lane = (self.lanes).switch(key, || Operation::new(shape, callers, self.origin));
        self.log.push(Run { lane, count: 1 });
        &mut self.lanes[lane]
    }

    /// Moves the next `count` changes of another journal's lane to the end of this one.
    pub(super) fn copy_run(&mut self, from: &mut Lane, count: u32) {
        let index = self.lanes.switch_to_twin(from);
        match self.log.last_mut() {
            Some(run) if run.lane == index && run.count < u32::MAX - count => run.count += count,
            _ => self.log.push(Run { lane: index, count }),
        }
        let lane = &mut self.lanes[index];
        lane.meter.absorb(&mut from.meter);
        let spawns = lane.kind() == Kind::Spawn;
        for _ in 0..count {
            let (target, value) = from.take();
            // SAFETY: The two lanes have one key.
            let place = unsafe { lane.add(target.filter(|_| !spawns)).push_owned(value) };
            if let Some(id) = target.filter(|&id| spawns && id != UNNAMED) {
                lane.name(place, id);
            }
        }
    }
}
