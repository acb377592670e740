//! What `#[derive(SpawnBundle)]` expands to.

#![expect(unsafe_code, reason = "Bevy's bundle traits are unsafe")]

pub(crate) mod builder;
pub(crate) mod duplicates;
pub(crate) mod effect;
pub(crate) mod field;
pub(crate) mod offers;

pub(crate) use effect::Effect;

/// Seals a trait that has a constant of this type, since no other crate can name it. A private
/// supertrait would do too, but rustc would then report that in place of the trait's own message.
pub struct Seal;
