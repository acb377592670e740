//! The five moments in a component's life at which a hook or an observer can run. We assume
//! that there are no others, which `tests/differential` covers.

use core::iter;

use bevy_ecs::{
    archetype::Archetype,
    component::ComponentInfo,
    event::EventKey,
    lifecycle::{ADD, ComponentHook, DESPAWN, DISCARD, INSERT, REMOVE},
    observer::CachedObservers,
    world::World,
};
use bitflags::bitflags;

const EVENTS: [EventKey; 5] = [ADD, INSERT, DISCARD, REMOVE, DESPAWN];

bitflags! {
    /// A set of them.
    #[derive(Clone, Copy)]
    pub(crate) struct Moments: u8 {
        const ADD = 1;
        const INSERT = 1 << 1;
        const DISCARD = 1 << 2;
        const REMOVE = 1 << 3;
        const DESPAWN = 1 << 4;
    }
}

impl Moments {
    pub(crate) const ARRIVAL: Self = Self::ADD.union(Self::INSERT);
    pub(crate) const REMOVAL: Self = Self::DISCARD.union(Self::REMOVE);
    /// At these a relationship has its hooks.
    pub(crate) const REPLACEMENT: Self = Self::INSERT.union(Self::DISCARD);

    /// The moments at which a component has a hook.
    pub(crate) fn hooked(component: &ComponentInfo) -> Self {
        // Bevy has no getter for a hook, but refuses to set a second one.
        let mut hooks = component.hooks().clone();
        let hook: ComponentHook = |_, _| {};
        let taken = [
            hooks.try_on_add(hook).is_none(),
            hooks.try_on_insert(hook).is_none(),
            hooks.try_on_discard(hook).is_none(),
            hooks.try_on_remove(hook).is_none(),
            hooks.try_on_despawn(hook).is_none(),
        ];
        Self::from_bits_retain((taken.iter()).rfold(0, |set, &it| set << 1 | u8::from(it)))
    }

    /// Whether Bevy looks for hooks or observers when it despawns an entity of this archetype.
    pub(crate) fn any_on_despawn(archetype: &Archetype) -> bool {
        archetype.has_despawn_hook()
            || archetype.has_discard_hook()
            || archetype.has_remove_hook()
            || archetype.has_despawn_observer()
            || archetype.has_discard_observer()
            || archetype.has_remove_observer()
    }

    /// Whether an event is one of the five.
    pub(crate) fn include(event: &EventKey) -> bool {
        EVENTS.contains(event)
    }

    /// The observers of each moment.
    pub(crate) fn observers(self, world: &World) -> impl Iterator<Item = &CachedObservers> {
        let mut left = self.bits();
        iter::from_fn(move || {
            let event = *EVENTS.get(left.trailing_zeros() as usize)?;
            left &= left - 1;
            world.observers().try_get_observers(event)
        })
    }
}
