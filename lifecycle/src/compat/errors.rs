//! The words in which Bevy tells of a dead entity. A fallible command's error is of a generic type,
//! and a panic's is text. `tests/behaviour/dead_anywhere.rs` covers each.

use core::{
    any::Any,
    fmt::{self, Write},
};

use bevy_ecs::utils::DebugName;

pub(crate) fn tells_of_dead_entity(message: &str) -> bool {
    let beginnings = [
        "Entity despawned: ",
        "Entity not yet spawned: ",
        // These two are the cloner's.
        "Target entity does not exist",
        "Target entity must be valid and spawned",
    ];
    beginnings.iter().any(|it| message.starts_with(it))
}

/// Whether this command may have taken a relationship's list out of the world when it panics.
/// Without Bevy's `debug` feature, no name tells.
pub(crate) fn may_break_relationship(command: &DebugName) -> bool {
    command.contains("::replace_related") || command.contains("::replace_children")
}

pub(crate) fn text_of(panic: &dyn Any) -> &str {
    let literal = panic.downcast_ref::<&str>().copied();
    (panic.downcast_ref::<String>()).map_or(literal.unwrap_or_default(), |it| it)
}

/// Stops before an error's backtrace, which is slow to format.
pub(crate) fn first_line(message: &dyn fmt::Display) -> String {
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
