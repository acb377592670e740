//! The stage in which `bevy_state` changes states, known by its name so that we need not depend on
//! that crate. `tests/behaviour/plugin.rs` covers it.

use bevy_ecs::schedule::InternedScheduleLabel;

pub(crate) fn is_transition(stage: InternedScheduleLabel) -> bool {
    format!("{stage:?}") == "StateTransition"
}
