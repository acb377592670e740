//! Takes each batched change of a handle to its lane, or to Bevy's commands.
//!
//! The way to a lane is inlined into the system, which keeps the handle in registers. In a debug
//! build that would only add to the system's stack.

use core::{alloc::Layout, panic::Location};

use bevy_ecs::prelude::*;

use super::DeferredEntityCommands;
use crate::{
    apply::{Caller, Callers},
    bundle::{Held, Kind, Owned, Parts, Shape},
    record::{
        route::{Route, lanes},
        tracked::TRACKING,
    },
};

impl DeferredEntityCommands<'_> {
    /// Records the spawn that this handle was made for.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub(in crate::record) fn record_spawn<B: Bundle>(&mut self, bundle: B) {
        if const { TRACKING } {
            let id = self.route().spawn_tracked(bundle);
            self.entity.set(Some(id));
        } else if let Some(journal) = lanes(&mut self.journal, Layout::new::<B>()) {
            self.place = journal.add::<B, true>(None, bundle, None, false);
            journal.note_call(Location::caller());
        } else {
            let (id, route) = self.begin_passed_spawn();
            route.pass_bundle::<B, true>(id, Held::new(bundle), None);
        }
    }

    #[inline]
    fn begin_passed_spawn(&mut self) -> (Entity, Route<'_>) {
        let allocator = self.allocator;
        let id = self.route().reserve_id(allocator);
        self.entity.set(Some(id));
        (
            id,
            Route {
                attached: false,
                ..self.route()
            },
        )
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub(super) fn record_insert<B: Bundle>(&mut self, bundle: B, caller: Caller) -> &mut Self {
        let target = self.id();
        if const { TRACKING } {
            self.route().insert_tracked(target, bundle, caller);
        } else if let Some(journal) = lanes(&mut self.journal, Layout::new::<B>()) {
            journal.add::<B, false>(Some(target), bundle, caller, self.attached);
            journal.note_call(Location::caller());
        } else {
            (self.route()).pass_bundle::<B, false>(target, Held::new(bundle), caller);
        }
        self
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub(super) fn record_remove<B: Bundle>(&mut self, caller: Caller) -> &mut Self {
        if const { TRACKING } {
            let target = self.id();
            self.route().remove_tracked::<B>(target, caller);
        } else {
            self.record_nothing(const { &Shape::removing::<B>() }, caller, self.attached);
        }
        self
    }

    /// Records a part of a chain at once. For a budget, the later ones go with the first.
    #[track_caller]
    pub(in crate::record) fn record_tracked_part(
        &mut self,
        bundle: impl Bundle,
        caller: Caller,
        is_first: bool,
    ) {
        let (target, mut route) = (self.id(), self.route());
        route.attached |= !is_first;
        route.insert_tracked(target, bundle, caller);
    }

    /// Records a remove or a despawn.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[cfg_attr(feature = "perf-counters", track_caller)]
    pub(super) fn record_nothing(&mut self, shape: &'static Shape, caller: Caller, attached: bool) {
        let target = self.id();
        if let Some(journal) = lanes(&mut self.journal, Layout::new::<()>()) {
            journal.add_owned(
                Some(target),
                Owned::nothing(shape),
                Callers::One(caller),
                attached,
            );
            journal.note_call(Location::caller());
        } else {
            self.route().pass_nothing(target, shape, caller);
        }
    }

    /// Records a chain, or a part of one.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[cfg_attr(feature = "perf-counters", track_caller)]
    pub(in crate::record) fn record(&mut self, value: Owned, callers: Callers) {
        let target = (value.shape().kind() != Kind::Spawn).then(|| self.id());
        if let Some(journal) = lanes(&mut self.journal, value.shape().layout) {
            let place =
                journal.add_owned(target, value, callers, self.attached && target.is_some());
            journal.note_call(callers.first().unwrap_or(Location::caller()));
            if target.is_none() {
                self.place = place;
            }
        } else if let Some(target) = target {
            self.route().pass_chain(target, value, callers);
        } else {
            let (id, route) = self.begin_passed_spawn();
            route.pass_chain(id, value, callers);
        }
    }

    /// Records the parts of a chain that has ended early.
    #[cold]
    pub(in crate::record) fn record_parts(&mut self, parts: Parts, callers: &'static [Caller]) {
        let attached = self.attached;
        for (part, callers) in parts.zip(callers.chunks(1)) {
            self.record(part, Callers::Chain(callers));
            // For a budget, they are one change.
            self.attached = true;
        }
        self.attached = attached;
    }
}
