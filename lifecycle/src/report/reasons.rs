//! Why changes take a slow path, in the words of the report and of the warnings.

use bevy_ecs::{component::ComponentId, prelude::*};

use crate::compat::{HAS_NAMES, TRACKING};

/// A remark in brackets.
pub(crate) fn names(world: &World, components: &[ComponentId]) -> String {
    if components.is_empty() {
        return String::new();
    }
    if !HAS_NAMES {
        return " (turn on Bevy's `debug` feature to see the components' names here)".to_owned();
    }
    let names = (components.iter()).filter_map(|&id| world.components().get_name(id));
    let names: Vec<_> = names.map(|it| format!("`{}`", it.shortname())).collect();
    format!(" ({})", names.join(", "))
}

pub(super) fn bevys_commands(_: &World) -> String {
    if TRACKING {
        return "Bevy's `track_location` feature is on: turn it off to measure".to_owned();
    }
    "these calls go to Bevy's own commands. If the line calls a helper or an extension method, put \
     `#[deferred]` on the helper or the trait's impl, and make a method that returns \
     `EntityCommands` a free function. For `with_children`, spawn the children with `ChildOf`. \
     Other methods cannot be batched"
        .to_owned()
}
