//! Takes each batched change of a handle to its lane, or to Bevy's commands.
//!
//! All of it is inlined into the system, where most is constant and the handle stays in registers.
//! In a debug build that would only add to the system's stack.

use core::panic::Location;

use bevy_ecs::prelude::*;

use super::{DeferredEntityCommands, NAMED};
use crate::{
    apply::queue_single,
    buffer::{Call, Kind, Lane, List, Shape},
    compat::ids::reserve_id,
};

/// Where a change goes, with its entity. A spawn in a lane has none yet.
pub(in crate::record) enum Way<'a> {
    Lane(&'a mut Lane, Option<Entity>),
    Single(Commands<'a, 'a>, Entity),
}

impl DeferredEntityCommands<'_> {
    /// The call of the caller's line.
    #[inline]
    #[track_caller]
    pub(in crate::record) fn call(&self, shape: &'static Shape, is_loud: bool) -> Call {
        let mut call = Call::new(shape, Some(Location::caller()));
        (call.origin, call.is_loud) = (self.route.origin, is_loud);
        call
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub(in crate::record) fn record_list<L: List>(
        &mut self,
        shape: impl Fn() -> &'static Shape + Send + 'static,
        list: L,
        is_loud: bool,
    ) {
        let call = self.call(shape(), is_loud);
        match self.way(&call) {
            Way::Lane(lane, target) => lane.push_list(target, list),
            Way::Single(commands, target) => {
                queue_single(commands, &call, target, list, move || (shape(), &[]));
            }
        }
    }

    /// Notes one more change. A spawn is the one that this handle was made for.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(in crate::record) fn way(&mut self, call: &Call) -> Way<'_> {
        let target = (call.shape.kind != Kind::Spawn).then(|| self.id());
        let (bevy, route) = (&mut self.bevy, &mut self.route);
        let mut streak = route.streak.as_deref_mut();
        if let Some(streak) = streak.take_if(|it| it.has_lane_for(call)) {
            return Way::Lane(streak.lane(), target);
        }
        if let Some(journal) = &mut route.journal {
            let is_edit = matches!(call.shape.kind, Kind::Insert | Kind::Remove);
            return Way::Lane(journal.record(*call, route.is_attached && is_edit), target);
        }
        if target.is_none()
            && let Some(commands) = self.unnamed.take()
        {
            let allocator = route.allocator;
            let id = allocator.map_or_else(|| reserve_id(commands.commands()), |it| it.alloc());
            streak.iter_mut().for_each(|it| it.reserved.push(id));
            *bevy = commands.entity(id).into();
        }
        let bevy = bevy.get_mut().expect(NAMED);
        if let Some(streak) = streak {
            streak.precede_change(bevy.commands_mut(), call);
        }
        let target = bevy.id();
        Way::Single(bevy.commands(), target)
    }
}
