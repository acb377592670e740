//! Bundles: what `#[derive(SpawnBundle)]` expands to, and how any bundle gets into a batch, or into
//! one archetype move with others.

pub(crate) mod builder;
mod bundle_type;
pub(crate) mod duplicates;
pub(crate) mod effect;
pub(crate) mod field;
mod merge;
mod values;

use bevy_ecs::entity::Entity;
pub(crate) use bundle_type::BundleType;
pub(crate) use effect::Effect;
pub(crate) use merge::Merger;
pub(crate) use values::{Values, insert, remove, spawn_at};

/// The id of a spawn that nobody has asked for an id. Applying the spawn overwrites it.
pub(crate) const UNNAMED: Entity = Entity::PLACEHOLDER;
