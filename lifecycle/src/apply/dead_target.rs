//! What happens to a change whose entity is not alive: one of ours, or one of Bevy's own.

use std::sync::{Mutex, PoisonError};

use bevy_ecs::{
    error::{ErrorContext, ErrorHandler, match_severity},
    prelude::*,
    utils::DebugName,
    world::error::{EntityDespawnError, TryInsertBatchError},
};

use super::orphans;
use crate::{buffer::Site, compat::errors, ledger::Ledger, report};

/// How to report a change whose entity has been despawned, or is not spawned yet.
///
/// The change is always skipped, and its value dropped. Despawns and the `try_` methods report
/// nothing, whatever this says. Nor does a change whose entity died while a budget held it back.
///
/// Insert it as a resource; without one, [`Warn`](Self::Warn) applies. It does not cover Bevy's own
/// `Commands`: for those, see [`warn_on_dead_entity`](crate::warn_on_dead_entity).
///
/// ```
/// # use bevy_ecs::prelude::*;
/// # use lifecycle::prelude::*;
/// # let mut world = World::new();
/// // In a test, treat a dead target as the failure that Bevy takes it for.
/// world.insert_resource(OnDeadTarget::Error);
/// ```
#[derive(Resource, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "reflect", derive(bevy_reflect::Reflect), reflect(Resource))]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum OnDeadTarget {
    /// Log one warning for each call site, naming the system, the line, the method and the entity.
    #[default]
    Warn,
    /// Say nothing.
    Skip,
    /// Hand an error to Bevy's error handler, which panics unless you have set another.
    Error,
}

/// Accounts for a skipped change. A `try_` method has no `site`.
#[cold]
pub(crate) fn report_missed(world: &mut World, entity: Entity, site: Option<Site>) {
    report::count(world, |it| it.missed += 1);
    let Some(site) = site.filter(|_| !orphans::excuses(world, entity)) else {
        return;
    };
    match world.get_resource().copied().unwrap_or_default() {
        OnDeadTarget::Warn => {
            if Ledger::with(world, |ledger| ledger.warned.insert(site)) {
                let missed = DeadTarget::new(world, entity, site);
                log::warn!("{missed} This is the only warning for this call.");
            }
        }
        OnDeadTarget::Skip => {}
        OnDeadTarget::Error => {
            let name = DebugName::borrowed(site.operation);
            let missed = DeadTarget::new(world, entity, site);
            world.fallback_error_handler()(missed.into(), ErrorContext::Command { name });
        }
    }
}

/// The error of a change that has missed its entity, and the text of its warning.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(super) struct DeadTarget(String);

impl DeadTarget {
    fn new(world: &World, entity: Entity, site: Site) -> Self {
        let mut call = format!("`{}`", site.operation);
        call.extend(site.location.map(|line| format!(" at {line}")));
        call.extend((!site.system.is_empty()).then(|| format!(" in system `{}`", site.system)));
        let cause = if world.entities().contains(entity) {
            "is not spawned yet. Make the change in the same queue as the spawn, or after that \
             queue's flush"
        } else {
            "has been despawned. If that is expected, use a `try_` method or set \
             `OnDeadTarget::Skip`"
        };
        Self(format!("{call} missed: entity {entity} {cause}."))
    }
}

/// An [`ErrorHandler`] that logs a warning, in place of a panic, when one of Bevy's own commands
/// meets a dead entity.
///
/// It covers what [`OnDeadTarget`](crate::OnDeadTarget) cannot: the commands of hooks, of systems
/// without `#[deferred]`, and of other crates.
///
/// It warns once in a process for each kind of command. Bevy's `remove` and `despawn` still log
/// their own warning each time. Every other error goes to Bevy's default handler; to choose
/// another, see [`warn_on_dead_entity_or`]. So does the panic of a `replace_children` with a dead
/// child, which leaves the hierarchy broken. It takes the `names` feature to tell that one.
///
/// ```
/// # use bevy_ecs::{error::FallbackErrorHandler, prelude::*};
/// # use lifecycle::prelude::*;
/// let mut world = World::new();
/// // In an app: `app.set_error_handler(warn_on_dead_entity)`.
/// world.insert_resource(FallbackErrorHandler(warn_on_dead_entity));
/// let ghost = world.spawn_empty().id();
/// world.commands().entity(ghost).despawn();
/// world.commands().entity(ghost).insert(Name::new("ghost"));
/// world.flush();
/// ```
#[track_caller]
pub fn warn_on_dead_entity(error: BevyError, context: ErrorContext) {
    warn_on_dead_entity_or(error, context, match_severity);
}

/// [`warn_on_dead_entity`], with every other error going to `other`.
///
/// ```
/// # use bevy_ecs::{error::{self, FallbackErrorHandler}, prelude::*};
/// # let mut world = World::new();
/// world.insert_resource(FallbackErrorHandler(|error, context| {
///     lifecycle::warn_on_dead_entity_or(error, context, error::error);
/// }));
/// ```
#[track_caller]
pub fn warn_on_dead_entity_or(mut error: BevyError, context: ErrorContext, other: ErrorHandler) {
    static WARNED: Mutex<Vec<(DebugName, bool)>> = Mutex::new(Vec::new());

    let ErrorContext::Command { name } = &context else {
        return other(error, context);
    };
    let payload = error.take_payload();
    let message = match &payload {
        Some(panic) => errors::first_line(&errors::text_of(&**panic)),
        None => errors::first_line(&error),
    };
    let is_dead = errors::tells_of_dead_entity(&message)
        || error.is::<TryInsertBatchError>()
        || error.is::<EntityDespawnError>()
        || error.is::<DeadTarget>();
    if !is_dead {
        let error = payload.into_iter().fold(error, BevyError::with_payload);
        return other(error, context);
    }
    if payload.is_some() && errors::may_break_relationship(name) {
        // The new words keep a command around this one from taking it for harmless.
        let panic = format!(
            "`{}` may have left a hierarchy broken. Put `#[deferred]` on its system, or leave out \
             the dead entities. {message}",
            name.shortname(),
        );
        return other(error.with_payload(Box::new(panic)), context);
    }

    let mut warned = WARNED.lock().unwrap_or_else(PoisonError::into_inner);
    let kind = (name.clone(), payload.is_some());
    if !warned.contains(&kind) {
        warned.push(kind);
        drop(warned);
        log::warn!(
            "Command `{}` met a dead entity, and was skipped. {message} If that is expected, use a \
             `try_` method. This is the only warning for this kind of command.",
            name.shortname(),
        );
    }
}
