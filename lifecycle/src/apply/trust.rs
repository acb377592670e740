//! The hooks and observers that a game has declared fit for batches.

use core::any::TypeId;

use bevy_ecs::{
    component::{ComponentId, ComponentInfo},
    entity::EntityHashSet,
    observer::ObservedBy,
    prelude::*,
    resource::IsResource,
};
use bevy_platform::collections::HashMap;

use super::ChangeOrder;
use crate::compat::{components::info, engine, moments::Moments};

/// Trusts the hooks and observers that exist now, so that the changes they see can be batched.
///
/// A change that sets off any other hook or observer is applied alone, as `Commands` would apply
/// it. Bevy's own plugins observe every entity that has a `Transform`, so without this call no such
/// entity is spawned in a batch. In an app, use
/// `LifecyclePlugin::trust_earlier_plugins`.
///
/// A trusted hook or observer still runs for every entity. But, as with Bevy's tuples,
/// `spawn_batch` and `despawn_all`:
///
/// - It may see an entity's spawn and the inserts that are chained to it as one tuple.
/// - It may see different entities in another order, and a child despawned before its parent.
/// - Its commands may wait until the end of the batch, and so may the hooks and observers that
///   those set off, trusted or not.
///
/// These are not trusted:
///
/// - A hook or an observer that is added later, even on the same component.
/// - The hooks of a component that is not registered yet. Call [`World::register_component`] first.
///   The features `2d`, `3d` and `ui` make an exception for Bevy's text and lights.
/// - The hooks of a relationship other than [`ChildOf`], and of any component that looks like one:
///   immutable, with both `on_insert` and `on_discard`.
///
/// ```
/// # use bevy_ecs::prelude::*;
/// # use lifecycle::prelude::*;
/// #[derive(Component)]
/// struct Tree;
///
/// #[deferred]
/// fn plant(mut commands: Commands) {
///     commands.spawn(Tree).insert(Name::new("oak"));
/// }
///
/// let mut world = World::new();
/// world.add_observer(|add: On<Add<Tree>>, names: Query<&Name>| {
///     // Without trust, the name would not be there yet.
///     assert!(names.contains(add.entity));
/// });
/// trust_watchers(&mut world);
/// Schedule::default().add_systems(plant).run(&mut world);
/// ```
pub fn trust_watchers(world: &mut World) {
    // Bevy registers these on first use.
    world.register_component::<ChildOf>();
    world.register_component::<Children>();
    world.register_component::<ObservedBy>();
    world.flush();

    let components = world.components().iter_registered();
    let hooks = components
        .filter(|(_, info)| can_be_trusted(info))
        .map(|(id, info)| (id, Moments::hooked(info)))
        .filter(|(_, hooked)| !hooked.is_empty())
        .collect();

    let mut observers = EntityHashSet::default();
    for cache in Moments::all().observers(world) {
        let of_components = cache.component_observers().values().flat_map(|cache| {
            (cache.entity_component_observers().values()).chain([cache.global_observers()])
        });
        let all = of_components
            .chain(cache.entity_observers().values())
            .chain([cache.global_observers()]);
        observers.extend(all.flat_map(|observers| observers.keys()));
    }
    world.insert_resource(Trust { hooks, observers });
}

/// What a game can do about a watcher that is not trusted.
pub(crate) fn cure(world: &World) -> &'static str {
    if ChangeOrder::is_exact(world) {
        "`ChangeOrder::Exact` overrides all trust"
    } else if world.contains_resource::<Trust>() {
        "if it can take batches, add it before `trust_earlier_plugins`, or use \
         `#[deferred(relaxed)]`"
    } else {
        "see `trust_earlier_plugins`"
    }
}

fn is<T: 'static>(component: &ComponentInfo) -> bool {
    component.type_id() == Some(TypeId::of::<T>())
}

pub(super) fn is_hierarchy(component: &ComponentInfo) -> bool {
    is::<ChildOf>(component) || is::<Children>(component)
}

/// The hooks of an observer or a resource change who watches what comes next. Those of a
/// relationship give a result that depends on the order, which a batch keeps only for
/// `ChildOf`.
fn can_be_trusted(component: &ComponentInfo) -> bool {
    // Bevy tells of a relationship only once both of its sides are registered.
    let may_relate =
        !component.mutable() && Moments::hooked(component).contains(Moments::REPLACEMENT);
    let is_bevys_own = is::<Observer>(component) || is::<IsResource>(component);
    is_hierarchy(component) || !(may_relate || is_bevys_own)
}

/// The hooks and observers that existed at the last call of [`trust_watchers`].
#[derive(Resource)]
pub(super) struct Trust {
    hooks: HashMap<ComponentId, Moments>,
    observers: EntityHashSet,
}

impl Trust {
    pub(super) fn covers_hooks(&self, world: &World, id: ComponentId, hooks: Moments) -> bool {
        let component = info(world, id);
        // The engine registers text and lights only when a system first runs.
        let is_engines = || Moments::ADD.contains(hooks) && engine::adds_class(world, id);
        (self.hooks.get(&id)).map_or_else(is_engines, |trusted| trusted.contains(hooks))
            && (component.relationship_accessor().is_none() || is_hierarchy(component))
    }

    pub(super) fn covers_observer(&self, observer: Entity) -> bool {
        self.observers.contains(&observer)
    }
}
