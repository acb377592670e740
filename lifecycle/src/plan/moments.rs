//! The five moments in a component's life at which a hook or an observer can run.

use core::iter;

use bevy_ecs::{
    archetype::Archetype,
    component::ComponentInfo,
    event::EventKey,
    lifecycle::{ADD, ComponentHook, DESPAWN, DISCARD, INSERT, REMOVE},
    observer::CachedObservers,
    world::World,
};

/// A set of them.
#[derive(Clone, Copy)]
pub(super) struct Moments(u8);

impl Moments {
    pub(super) const ALL: Self = Self(0b11111);
    /// `Add` and `Insert`.
    pub(super) const ARRIVAL: Self = Self(0b00011);
    pub(super) const DISCARD: Self = Self(0b00100);
    /// `Discard` and `Remove`.
    pub(super) const REMOVAL: Self = Self(0b01100);
    /// `Insert` and `Discard`, at which a relationship has its hooks.
    pub(super) const REPLACEMENT: Self = Self(0b00110);
    pub(super) const DESPAWN: Self = Self(0b10000);

    /// The moments at which a component has a hook.
    pub(super) fn hooked(component: &ComponentInfo) -> Self {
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
        Self(
            taken
                .iter()
                .rfold(0, |set, &taken| set << 1 | u8::from(taken)),
        )
    }

    /// Whether Bevy looks for hooks or observers when it despawns an entity of this archetype.
    pub(super) fn any_on_despawn(archetype: &Archetype) -> bool {
        archetype.has_despawn_hook()
            || archetype.has_discard_hook()
            || archetype.has_remove_hook()
            || archetype.has_despawn_observer()
            || archetype.has_discard_observer()
            || archetype.has_remove_observer()
    }

    /// The observers of each moment.
    #[inline]
    pub(super) fn observers(self, world: &World) -> impl Iterator<Item = &CachedObservers> {
        const EVENTS: [EventKey; 5] = [ADD, INSERT, DISCARD, REMOVE, DESPAWN];
        let mut left = self.0;
        iter::from_fn(move || {
            let event = *EVENTS.get(left.trailing_zeros() as usize)?;
            left &= left - 1;
            world.observers().try_get_observers(event)
        })
    }

    pub(super) const fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub(super) const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub(super) const fn among(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub(super) const fn contains(self, other: Self) -> bool {
        other.without(self).is_empty()
    }

    pub(super) const fn is_empty(self) -> bool {
        self.0 == 0
    }
}
