//! A bundle's type as a value, and its registration with a world.

use core::any::TypeId;

use bevy_ecs::{
    bundle::BundleId,
    component::{ComponentId, ComponentsRegistrator},
    prelude::*,
};

use super::{
    Effect,
    list::{List, Moved, list_components},
};
use crate::ledger::Ledger;

/// What can be asked of a bundle's type without having a value of it.
pub(crate) struct BundleType {
    /// The id of the type that Bevy is given, which for a list is `Moved`.
    pub(crate) id: TypeId,
    pub(crate) effect: fn() -> Effect,
    components: fn(&mut ComponentsRegistrator, &mut Vec<ComponentId>),
    register: fn(&mut World) -> BundleId,
}

impl BundleType {
    pub(super) const fn of_list<L: List>() -> Self {
        Self {
            id: TypeId::of::<Moved<L>>(),
            effect: L::effect,
            components: L::components,
            register: register::<Moved<L>>,
        }
    }

    pub(super) const fn of_removal<B: Bundle>() -> Self {
        Self {
            id: TypeId::of::<B>(),
            effect: super::End::effect,
            components: list_components::<B>,
            register: register::<B>,
        }
    }

    #[inline]
    pub(crate) fn id_in(&self, world: &World) -> Option<BundleId> {
        world.bundles().get_id(self.id)
    }

    /// Registers the bundle if `may_register` agrees to its components. One that holds a component
    /// twice is refused, since Bevy would panic. Components that require each other panic here.
    ///
    /// Registering settles a bundle's required components for good, so it must not be done before
    /// Bevy would, unless they can no longer change.
    #[cold]
    pub(crate) fn register(
        &self,
        world: &mut World,
        may_register: &dyn Fn(&World, &[ComponentId]) -> bool,
    ) -> Option<BundleId> {
        if self.is_known_to_repeat(world) {
            return None;
        }
        let mut components = self.components(world);
        if !sort_distinct(&mut components) {
            Ledger::with(world, |ledger| ledger.repeating.insert(self.id));
            return None;
        }
        may_register(world, &components).then(|| (self.register)(world))
    }

    /// Registers the components, but not the bundle. They are in the order of the bundle's values.
    pub(super) fn components(&self, world: &mut World) -> Vec<ComponentId> {
        let mut components = Vec::new();
        (self.components)(&mut world.components_registrator(), &mut components);
        components
    }

    pub(crate) fn is_known_to_repeat(&self, world: &World) -> bool {
        Ledger::get(world).is_some_and(|ledger| ledger.repeating.contains(&self.id))
    }
}

fn register<B: Bundle>(world: &mut World) -> BundleId {
    world.register_bundle::<B>().id()
}

/// Sorts the components, and returns whether none is there twice.
pub(super) fn sort_distinct(components: &mut [ComponentId]) -> bool {
    components.sort_unstable();
    components.is_sorted_by(|a, b| a < b)
}
