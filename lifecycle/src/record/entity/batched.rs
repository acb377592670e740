//! The entity handle's inserts, removes and despawns, on their way to a lane or to Bevy's commands.
//!
//! All of it is inlined into the system, where most is constant and the handle stays in registers.
//! In a debug build that would only add to the system's stack.

use core::panic::Location;

use bevy_ecs::{bundle::InsertMode, prelude::*, system::entity_command};

use super::{DeferredEntityCommands, NAMED};
use crate::{
    apply::{despawn, queue_single},
    buffer::{Call, End, Kind, Lane, Link, List, Shape},
    compat::{TRACKING, ids::reserve_id},
    record::{Passing, Route},
    report::{self, FlushCounters},
};

/// Where a change goes, with its entity. A spawn in a lane has none yet.
pub(in crate::record) enum Way<'a> {
    Lane(&'a mut Lane, Option<Entity>),
    Single(Commands<'a, 'a>, Entity),
}

impl DeferredEntityCommands<'_> {
    /// Adds or replaces components, like [`EntityCommands::insert`].
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn insert(&mut self, bundle: impl Bundle) -> &mut Self {
        self.record_insert(bundle, true)
    }

    /// Like [`insert`](Self::insert), but reports nothing if the entity is dead.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn try_insert(&mut self, bundle: impl Bundle) -> &mut Self {
        self.record_insert(bundle, false)
    }

    /// Removes components, like [`EntityCommands::remove`].
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn remove<B: Bundle>(&mut self) -> &mut Self {
        self.record_remove::<B>(true)
    }

    /// Like [`remove`](Self::remove), but reports nothing if the entity is dead.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn try_remove<B: Bundle>(&mut self) -> &mut Self {
        self.record_remove::<B>(false)
    }

    /// Despawns the entity and its descendants, like [`EntityCommands::despawn`], but reports
    /// nothing if the entity is dead.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn despawn(&mut self) {
        if const { TRACKING } {
            self.despawn_tracked();
        } else {
            self.record_list(|| Shape::DESPAWN, End, false);
        }
    }

    /// The same as [`despawn`](Self::despawn).
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn try_despawn(&mut self) {
        self.despawn();
    }

    /// Despawns the entity and its descendants in a way that a
    /// [budget](crate::EntityQueue::set_budget) can spread over flushes.
    ///
    /// The tree is despawned from its leaves to its root, along `ChildOf` and every other
    /// relationship with `linked_spawn`. Each entity counts as one change of the budget. Later
    /// changes in the same queue wait until the root is gone. Without a budget, the whole tree goes
    /// in one flush.
    ///
    /// - The newest child goes first, and the root last. The queue's `len` counts the tree as one.
    /// - A child that is added meanwhile goes too. A branch that keeps growing faster than it is
    ///   taken apart goes all at once in the end.
    /// - An entity that is moved out between two flushes is spared, and so is what it still has,
    ///   down to 32 levels.
    #[track_caller]
    pub fn despawn_gradually(&mut self) {
        self.record_list(|| Shape::FELL, End, false);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    fn record_insert<B: Bundle>(&mut self, bundle: B, is_loud: bool) -> &mut Self {
        if const { TRACKING } {
            self.insert_tracked(bundle, is_loud);
        } else {
            self.record_list(Shape::of::<B, false>, Link(bundle, End), is_loud);
        }
        self
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    fn record_remove<B: Bundle>(&mut self, is_loud: bool) -> &mut Self {
        if const { TRACKING } {
            self.remove_tracked::<B>(is_loud);
        } else {
            self.record_list(Shape::removing::<B>, End, is_loud);
        }
        self
    }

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

// Under Bevy's `track_location`, only Bevy's own commands can carry a caller's location into the
// world. So then every change goes through them.
impl DeferredEntityCommands<'_> {
    #[track_caller]
    pub(in crate::record) fn insert_tracked(&mut self, bundle: impl Bundle, is_loud: bool) {
        let insert = entity_command::insert(bundle, InsertMode::Replace);
        self.edit_tracked(is_loud.then_some("insert"), insert, |it| it.inserted += 1);
    }

    #[track_caller]
    fn remove_tracked<B: Bundle>(&mut self, is_loud: bool) {
        let remove = entity_command::remove::<B>();
        self.edit_tracked(is_loud.then_some("remove"), remove, |it| it.removed += 1);
    }

    #[track_caller]
    fn edit_tracked(
        &mut self,
        name: Option<&'static str>,
        command: impl EntityCommand,
        count: fn(&mut FlushCounters),
    ) {
        self.route.begin_tracked();
        self.guard(name, move |mut entity: EntityWorldMut| {
            entity.world_scope(|world| report::count(world, count));
            command.apply(entity)
        });
    }

    #[track_caller]
    fn despawn_tracked(&mut self) {
        self.route.begin_tracked();
        let (target, despawn) = (self.id(), entity_command::despawn());
        let command = move |world: &mut World| match world.get_entity_mut(target) {
            Ok(entity) => {
                despawn.apply(entity);
                report::count(world, |it| it.despawned += 1);
            }
            Err(_) => despawn::missed(world, target),
        };
        self.pass(Passing::Call).commands_mut().queue(command);
    }
}

impl<'s> Route<'_, 's> {
    /// Lets a budget stop before the next change.
    fn begin_tracked(&mut self) {
        if let (false, Some(journal)) = (self.is_attached, &mut self.journal) {
            journal.is_sealed = true;
        }
    }

    #[track_caller]
    pub(in crate::record) fn spawn_tracked(
        &mut self,
        commands: &mut Commands<'_, 's>,
        bundle: impl Bundle,
    ) -> Entity {
        self.begin_tracked();
        let id = self.spawn_with_bevy(commands, bundle);
        report::count_later(commands, |it| it.spawned += 1);
        id
    }
}
