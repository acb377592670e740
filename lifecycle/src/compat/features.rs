//! Which of Bevy's features are on. Only the sizes of its types tell.
//!
//! `tests/behaviour/track_location.rs` and `tests/behaviour/recycling/advice.rs` cover both.

use bevy_ecs::{change_detection::MaybeLocation, utils::DebugName};

/// `track_location`.
pub(crate) const TRACKING: bool = size_of::<MaybeLocation>() > 0;

/// `debug`, under which Bevy keeps the names of components, commands and systems.
pub(crate) const HAS_NAMES: bool = size_of::<DebugName>() > 0;
