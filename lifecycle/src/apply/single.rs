//! One change, as one of Bevy's commands would make it.

use core::{
    mem::MaybeUninit,
    sync::atomic::{AtomicBool, Ordering},
};

use bevy_ecs::{
    error::ErrorContext, prelude::*, relationship::RelationshipHookMode, utils::DebugName,
};

use super::{apply_chain, despawn, explain, orphans::parents, report_missed};
use crate::{
    buffer::{Call, Caller, Kind, List, Owned, Shape},
    report,
    unwind::attempt,
};

/// Queues a change that is not part of a long run as one of Bevy's commands.
///
/// `constants` gives the call's shape and chain. The command need not store what its type tells.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn queue_single<L: List>(
    mut commands: Commands,
    call: &Call,
    target: Entity,
    list: L,
    constants: impl FnOnce() -> (&'static Shape, &'static [Caller]) + Send + 'static,
) {
    let (origin, line, is_loud) = (call.origin, call.line, call.is_loud);
    commands.queue(move |world: &mut World| {
        let ((shape, chain), place) = (constants(), &mut MaybeUninit::uninit());
        let call = Call {
            shape,
            origin,
            line,
            chain,
            is_loud,
        };
        let value = Owned::new(list, place, shape);
        apply_one(world, &call, value, target, Manner::default());
    });
}

/// What a change is told of the run that it is in.
#[derive(Clone, Copy, Default)]
pub(crate) struct Manner<'a> {
    /// Raised when the run's queue is cleared.
    pub(crate) cancelled: Option<&'a AtomicBool>,
    /// Whether a parent may have died while the change waited.
    pub(crate) is_wary: bool,
    /// Whether only the trusted watch, and so a chain is one tuple, if that is known.
    pub(crate) is_trusted: Option<bool>,
}

impl Manner<'_> {
    pub(crate) fn is_cancelled(self) -> bool {
        self.cancelled.is_some_and(|it| it.load(Ordering::Relaxed))
    }
}

/// Runs `change` as Bevy runs a command: the world is flushed after it, and a panic goes to the
/// error handler, which decides whether the flush goes on. Returns whether there was none.
#[inline]
pub(crate) fn catch<F: FnOnce(&mut World)>(world: &mut World, change: F) -> bool {
    let outcome = attempt(|| {
        change(world);
        world.flush();
    });
    let report = |payload| {
        let error = BevyError::panic("Command panicked", payload);
        let name = DebugName::type_name::<F>();
        world.fallback_error_handler()(error, ErrorContext::Command { name });
    };
    outcome.map_err(report).is_ok()
}

/// Applies a change, for a caller that treats it as a command. Returns `false` for a spawn that has
/// been dropped, since its parent died while it waited.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn apply_one(
    world: &mut World,
    call: &Call,
    value: Owned,
    target: Entity,
    manner: Manner,
) -> bool {
    let watched = explain::start(world, call, target);
    let (mut lands, part, call) = (true, 0, *call);
    let step = Step { call, target, part };
    match call.shape.kind {
        Kind::Despawn => despawn::despawn_one(world, target, call.origin.relaxed),
        Kind::Fell => despawn::fell(world, target, manner),
        _ if call.shape.len == 1 || manner.is_trusted == Some(true) => {
            lands = step.write(world, value)
        }
        _ => lands = apply_chain(world, step, value, manner),
    }
    if report::IS_ON && lands {
        explain::finish(world, &call, target, watched);
    }
    lands
}

/// One call of Bevy's, for the parts of a change from `part` on.
#[derive(Clone, Copy)]
pub(super) struct Step {
    pub(super) call: Call,
    pub(super) target: Entity,
    pub(super) part: usize,
}

impl Step {
    /// Returns what [`apply_one`] does.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn write(self, world: &mut World, value: Owned) -> bool {
        if value.shape().kind != Kind::Remove && !parents::PARENTLESS.glance(value.shape()) {
            return parents::write_child(world, self, value);
        }
        self.write_as_it_is(world, value);
        true
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn write_as_it_is(self, world: &mut World, value: Owned) {
        let shape = value.shape();
        match value.write(world, self.target, RelationshipHookMode::Run) {
            true => count_landed(world, shape.kind, shape.len, 1),
            false => self.missed(world, shape),
        }
    }

    #[cold]
    fn missed(self, world: &mut World, shape: &Shape) {
        let operation = shape.kind.name();
        if let (Kind::Spawn, Err(error)) =
            (shape.kind, world.entities().check_can_spawn_at(self.target))
        {
            let name = DebugName::borrowed(operation);
            return world.fallback_error_handler()(error.into(), ErrorContext::Command { name });
        }
        for line in (self.part..self.part + shape.len).map(|part| self.call.caller(part)) {
            let site = line.map(|_| self.call.origin.site(operation, line));
            report_missed(world, self.target, site);
        }
    }
}

/// For so many `changes` of so many `parts` each.
#[inline]
pub(super) fn count_landed(world: &mut World, kind: Kind, parts: usize, changes: usize) {
    report::count(world, |counters| {
        counters.inserted += (changes * (parts - 1)) as u64;
        *match kind {
            Kind::Spawn => &mut counters.spawned,
            Kind::Insert => &mut counters.inserted,
            Kind::Remove => &mut counters.removed,
            Kind::Despawn | Kind::Fell => &mut counters.despawned,
        } += changes as u64;
    });
}

/// Spawns an entity at once, for set-up code and tests.
///
/// ```
/// # use bevy_ecs::prelude::*;
/// # use lifecycle::prelude::*;
/// let mut world = World::new();
/// let rock = spawn_entity(&mut world, Name::new("rock"));
/// assert!(despawn_entity(&mut world, rock));
/// assert!(!despawn_entity(&mut world, rock));
/// ```
#[track_caller]
pub fn spawn_entity(world: &mut World, bundle: impl Bundle) -> Entity {
    world.spawn(bundle).id()
}

/// Despawns an entity and its descendants at once.
///
/// Returns `false`, and logs nothing, if the entity is dead or unknown.
#[track_caller]
pub fn despawn_entity(world: &mut World, entity: Entity) -> bool {
    let Ok(entity) = world.get_entity_mut(entity) else {
        return false;
    };
    entity.despawn();
    true
}
