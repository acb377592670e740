//! Tells whether a hook or an observer would see a change. In doubt, one would.

use core::any::TypeId;

use bevy_ecs::{
    archetype::Archetype,
    component::ComponentId,
    lifecycle::{ADD, ComponentHook, DESPAWN, DISCARD, INSERT, REMOVE},
    observer::CachedObservers,
    prelude::*,
};

use super::Applier;

#[derive(Clone, Copy, PartialEq)]
enum Moment {
    Add,
    Insert,
    Discard,
    Remove,
    Despawn,
}

const LEAVING: [Moment; 3] = [Moment::Despawn, Moment::Discard, Moment::Remove];

impl Moment {
    #[inline]
    fn observers(self, world: &World) -> Option<&CachedObservers> {
        world.observers().try_get_observers(match self {
            Self::Add => ADD,
            Self::Insert => INSERT,
            Self::Discard => DISCARD,
            Self::Remove => REMOVE,
            Self::Despawn => DESPAWN,
        })
    }

    /// Counts the observers that name no component, since they may fire for any.
    #[inline]
    fn is_observed(self, world: &World, components: &[ComponentId]) -> bool {
        self.observers(world).is_some_and(|observers| {
            let by_component = observers.component_observers();
            !observers.global_observers().is_empty()
                || !observers.entity_observers().is_empty()
                || (!by_component.is_empty()
                    && components.iter().any(|id| by_component.contains_key(id)))
        })
    }

    #[inline]
    fn is_hooked(self, world: &World, component: ComponentId) -> bool {
        let Some(info) = world.components().get_info(component) else {
            return true;
        };
        // Bevy has no getter for a hook, but refuses to set a second one.
        let mut hooks = info.hooks().clone();
        let hook: ComponentHook = |_, _| {};
        match self {
            Self::Add => hooks.try_on_add(hook),
            Self::Insert => hooks.try_on_insert(hook),
            Self::Discard => hooks.try_on_discard(hook),
            Self::Remove => hooks.try_on_remove(hook),
            Self::Despawn => hooks.try_on_despawn(hook),
        }
        .is_none()
    }

    #[inline]
    fn is_watched(self, world: &World, components: &[ComponentId]) -> bool {
        components.iter().any(|&id| self.is_hooked(world, id))
            || self.is_observed(world, components)
    }
}

/// Whether `B` is spawned unseen. `B` must have passed [`is_valid`].
pub(super) fn spawn_is_quiet<B: Bundle>(world: &World) -> bool {
    components_of::<B>(world).is_some_and(|(_, all)| arrival_is_quiet(world, all))
}

/// Whether `B` is inserted unseen, on any entity. `B` must have passed [`is_valid`].
pub(super) fn insert_is_quiet<B: Bundle>(world: &World) -> bool {
    // Discards of required components count too, so that nothing overtakes one that requires `Children`.
    components_of::<B>(world).is_some_and(|(_, all)| {
        arrival_is_quiet(world, all) && !Moment::Discard.is_watched(world, all)
    })
}

/// Whether `B` is removed unseen, from any entity. `B` must have passed [`is_valid`].
pub(super) fn remove_is_quiet<B: Bundle>(world: &World) -> bool {
    components_of::<B>(world).is_some_and(|(own, _)| removal_is_quiet(world, own))
}

fn arrival_is_quiet(world: &World, components: &[ComponentId]) -> bool {
    !Moment::Add.is_watched(world, components) && !Moment::Insert.is_watched(world, components)
}

fn removal_is_quiet(world: &World, components: &[ComponentId]) -> bool {
    !Moment::Discard.is_watched(world, components) && !Moment::Remove.is_watched(world, components)
}

/// A bundle's own components, and those together with the ones they require.
#[inline]
fn components_of<B: Bundle>(world: &World) -> Option<(&[ComponentId], &[ComponentId])> {
    let info = world
        .bundles()
        .get(world.bundles().get_id(TypeId::of::<B>())?)?;
    Some((info.explicit_components(), info.contributed_components()))
}

/// Registers `B`, unless it holds a component twice, on which Bevy would panic.
#[inline]
pub(super) fn is_valid<B: Bundle>(cx: &mut Applier) -> bool {
    #[cold]
    fn register<B: Bundle>(world: &mut World) -> bool {
        B::component_ids(&mut world.components_registrator()).for_each(drop);
        let ids = || B::get_component_ids(world.components());
        let repeats = ids()
            .enumerate()
            .any(|(place, id)| ids().take(place).any(|earlier| earlier == id));
        if !repeats {
            world.register_bundle::<B>();
        }
        !repeats
    }
    let mut valid = cx.world.bundles().get_id(TypeId::of::<B>()).is_some();
    if !valid {
        // Components that require each other panic here.
        cx.catch(|cx| valid = register::<B>(cx.world));
    }
    valid
}

/// Who would see the despawn of an entity.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Audience {
    Nobody,
    /// Only Bevy's own hooks on `ChildOf` and `Children`.
    Hierarchy,
    Anybody,
}

/// Whether nothing at all runs when an entity of this archetype is despawned.
#[inline]
pub(super) fn leaves_unseen(archetype: &Archetype) -> bool {
    !(archetype.has_despawn_hook()
        || archetype.has_discard_hook()
        || archetype.has_remove_hook()
        || archetype.has_despawn_observer()
        || archetype.has_discard_observer()
        || archetype.has_remove_observer())
}

pub(super) fn despawn_audience(world: &World, archetype: &Archetype) -> Audience {
    if leaves_unseen(archetype) {
        return Audience::Nobody;
    }
    let child_of = world.component_id::<ChildOf>();
    let children = world.component_id::<Children>();
    let is_bevys = |id, moment| match moment {
        Moment::Discard => Some(id) == child_of || Some(id) == children,
        Moment::Despawn => Some(id) == children,
        _ => false,
    };
    // A parent loses `Children` with its last child, so that component's watchers count too.
    let watched = LEAVING.into_iter().any(|moment| {
        moment.is_observed(world, archetype.components())
            || moment.is_observed(world, children.as_slice())
            || (archetype.iter_components().chain(children))
                .any(|id| moment.is_hooked(world, id) && !is_bevys(id, moment))
    });
    if watched {
        Audience::Anybody
    } else {
        Audience::Hierarchy
    }
}
