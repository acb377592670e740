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
            "Bevy's own types do the work: put `#[deferred]` on the helper or extension trait, or \
             spawn with `ChildOf`. An observer's first changes, and methods without a batch, \
             stay so"
        }
        _ => "Bevy's `track_location` feature is on: turn it off to measure",
    }
    .to_owned()
}
