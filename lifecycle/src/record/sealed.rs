//! Keeps other crates from implementing the traits that generated code names.

use bevy_ecs::prelude::*;

use super::{DeferredCommands, DeferredEntityCommands};

/// Bevy's commands and entity handle, ours, and references to those.
pub trait Sealed {}

impl Sealed for Commands<'_, '_> {}
impl Sealed for DeferredCommands<'_, '_> {}
impl Sealed for EntityCommands<'_> {}
impl Sealed for DeferredEntityCommands<'_> {}
impl<T: Sealed> Sealed for &mut T {}
