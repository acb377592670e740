//! An error handler for dead entities in the commands that are not ours.

use std::sync::{Mutex, PoisonError};

use bevy_ecs::{
    error::{ErrorContext, ErrorHandler, match_severity},
    prelude::*,
    utils::DebugName,
    world::error::{EntityDespawnError, TryInsertBatchError},
};

use super::dead_target::DeadTarget;
use crate::compat::errors;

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
