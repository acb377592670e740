//! Bundles: what `#[derive(SpawnBundle)]` expands to, and how any bundle is kept without its type,
//! and gets into a batch, or into one archetype move with others.

#![expect(
    unsafe_code,
    reason = "Bevy's bundle traits are unsafe, and values are moved without their types"
)]

pub(crate) mod builder;
mod bundle_type;
mod carried;
pub(crate) mod duplicates;
pub(crate) mod effect;
pub(crate) mod field;
mod list;
mod merge;
mod overwrite;
mod owned;
mod parent;
mod reusable;
mod shape;
mod values;

use bevy_ecs::entity::Entity;
pub(crate) use bundle_type::BundleType;
pub(crate) use carried::{Held, Packet};
pub(crate) use effect::Effect;
pub(crate) use list::{End, Link, List, One};
pub(crate) use merge::Merger;
pub(crate) use overwrite::mark_added;
pub(crate) use owned::{Miss, Owned, Parts};
pub(crate) use parent::ParentPlace;
pub(crate) use reusable::Reusable;
pub(crate) use shape::{Kind, Shape};
pub(crate) use values::Values;

/// The id of a spawn that nobody has asked for an id. Applying the spawn overwrites it.
pub(crate) const UNNAMED: Entity = Entity::PLACEHOLDER;

/// Seals a trait that has a constant of this type, since no other crate can name it. A private
/// supertrait would do too, but rustc would then report that in place of the trait's own message.
pub struct Seal;
