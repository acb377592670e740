//! Why changes take a slow path, in the words of the report and of the warnings.

use bevy_ecs::{component::ComponentId, prelude::*, utils::DebugName};

/// A remark in brackets.
pub(crate) fn names(world: &World, components: &[ComponentId]) -> String {
    if components.is_empty() {
        return String::new();
    }
    if !has_names() {
        return " (turn on Bevy's `debug` feature to see the components' names here)".to_owned();
    }
    let names = (components.iter()).filter_map(|&id| world.components().get_name(id));
    let names: Vec<_> = names.map(|it| format!("`{}`", it.shortname())).collect();
    format!(" ({})", names.join(", "))
}

/// Whether Bevy keeps the names of components and systems.
#[inline]
pub(crate) const fn has_names() -> bool {
    size_of::<DebugName>() > 0
}

#[cfg(feature = "perf-counters")]
pub(super) fn bevys_commands() -> String {
    match size_of::<bevy_ecs::change_detection::MaybeLocation>() {
        0 => {
            "these calls go to Bevy's own commands. If the line calls a helper or an extension \
             method, put `#[deferred]` on the helper or the trait's impl, and make a method that \
             returns `EntityCommands` a free function. For `with_children`, spawn the children \
             with `ChildOf`. Other methods, and an observer's first changes, cannot be batched"
        }
        _ => "Bevy's `track_location` feature is on: turn it off to measure",
    }
    .to_owned()
}
