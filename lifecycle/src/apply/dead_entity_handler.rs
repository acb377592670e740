//! An error handler for dead entities in the commands that are not ours.

use core::fmt::{self, Write};
use std::sync::{Mutex, PoisonError};

use bevy_ecs::{
    error::{ErrorContext, ErrorHandler, match_severity},
    prelude::*,
    utils::DebugName,
    world::error::{EntityDespawnError, TryInsertBatchError},
};

use super::dead_target::DeadTarget;

/// An [`ErrorHandler`] that logs a warning, in place of a panic, when one of Bevy's own commands
/// meets a dead entity.
///
/// It covers what [`OnDeadTarget`](crate::OnDeadTarget) cannot: the commands of hooks, of systems
/// without `#[deferred]`, and of other crates.
///
/// It warns once in a process for each kind of command, though Bevy tells the kinds apart only
/// under its `debug` feature. Bevy's `remove` and `despawn` still log their own warning each time.
/// Every other error goes to Bevy's default handler; to choose another, see
/// [`warn_on_dead_entity_or`].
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
    static WARNED: Mutex<Vec<(DebugName, Cause)>> = Mutex::new(Vec::new());

    let ErrorContext::Command { name } = &context else {
        return other(error, context);
    };
    let payload = error.take_payload();
    let message: &dyn fmt::Display =
        match payload.as_ref().and_then(|it| it.downcast_ref::<String>()) {
            Some(panic) => panic,
            None => &error,
        };
    let message = first_line(message);
    let Some(cause) = Cause::of(&error, &message, payload.is_some()) else {
        return other(
            payload.into_iter().fold(error, BevyError::with_payload),
            context,
        );
    };

    let mut warned = WARNED.lock().unwrap_or_else(PoisonError::into_inner);
    if !warned.iter().any(|it| (&it.0, it.1) == (name, cause)) {
        warned.push((name.clone(), cause));
        drop(warned);
        log::warn!(
            "Command `{}` met a dead entity, and was skipped. {message} If that is expected, use a \
             `try_` method. This is the only warning for this kind of command.",
            name.shortname(),
        );
    }
}

/// The way in which Bevy has reported a dead entity.
#[derive(Clone, Copy, PartialEq)]
enum Cause {
    Target,
    Batch,
    Despawn,
    /// Some of Bevy's commands, such as `add_child`, panic at an entity other than their target.
    Panic,
}

impl Cause {
    fn of(error: &BevyError, message: &str, is_panic: bool) -> Option<Self> {
        // A fallible command's error is of a generic type, and a panic's is text.
        let is_dead = ["Entity despawned: ", "Entity not yet spawned: "]
            .iter()
            .any(|it| message.starts_with(it));
        if is_panic {
            is_dead.then_some(Self::Panic)
        } else if error.is::<TryInsertBatchError>() {
            Some(Self::Batch)
        } else if error.is::<EntityDespawnError>() {
            Some(Self::Despawn)
        } else {
            (is_dead || error.is::<DeadTarget>()).then_some(Self::Target)
        }
    }
}

/// Stops before an error's backtrace, which is slow to format.
fn first_line(message: &dyn fmt::Display) -> String {
    struct Line(String);
    impl Write for Line {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            let end = text.find('\n');
            self.0.push_str(&text[..end.unwrap_or(text.len())]);
            end.map_or(Ok(()), |_| Err(fmt::Error))
        }
    }

    let mut line = Line(String::new());
    _ = write!(line, "{message}");
    line.0
}
