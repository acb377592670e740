//! The components that a value brings. Two values of one type differ in them by their optional
//! fields.

use std::sync::Arc;

use bevy_ecs::{component::ComponentId, prelude::*, world::WorldId};
use bevy_platform::hash::FixedHasher;
use indexmap::IndexMap;

use crate::{
    buffer::{Anatomy, Peek},
    bundle::Effect,
};

/// One such set.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Outfit(pub(super) u32);

impl Outfit {
    /// The outfit of a value with an effect that may bring anything.
    pub(super) const UNKNOWN: Self = Self(u32::MAX);
}

/// Those that one queue has met.
#[derive(Default)]
pub(super) struct Outfits {
    /// The world that its ids are from.
    pub(super) world: Option<WorldId>,
    /// For a type with optional fields, once a value has been spawned.
    pub(super) anatomy: Option<Arc<Anatomy>>,
    /// The key has a bit for each optional field that is set.
    all: IndexMap<u128, Vec<ComponentId>, FixedHasher>,
}

impl Outfits {
    /// The value must be about to land, since this registers its components.
    pub(super) fn of(&mut self, world: &mut World, value: &Peek) -> Outfit {
        let anatomy = self.anatomy.as_deref();
        let fields = || anatomy.into_iter().flat_map(|it| value.optional_fields(it));
        if self.world != Some(world.id())
            || anatomy.map_or((value.shape.effect)() != Effect::None, |it| it.is_opaque)
            || fields().any(|(place, field)| place >= 128 || field.effect != Effect::None)
        {
            return Outfit::UNKNOWN;
        }
        let entry = self.all.entry(fields().map(|it| 1 << it.0).sum());
        let outfit = Outfit(entry.index() as u32);
        entry.or_insert_with(|| {
            let mut ids = value.shape.components(world);
            fields()
                .for_each(|it| (it.1.components)(&mut world.components_registrator(), &mut ids));
            ids
        });
        outfit
    }

    /// Those of any outfit, with repeats.
    pub(super) fn all_components(&self) -> impl Iterator<Item = ComponentId> {
        self.all.values().flatten().copied()
    }

    pub(super) fn components(&self, outfit: Outfit) -> Option<&[ComponentId]> {
        Some(self.all.get_index(outfit.0 as usize)?.1)
    }
}
