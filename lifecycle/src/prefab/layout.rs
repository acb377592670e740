//! Which of an asset's components are copied, and how.

use core::any::TypeId;

use bevy_camera::{prelude::*, primitives::Aabb};
use bevy_ecs::{
    archetype::Archetype,
    component::{ComponentCloneBehavior, ComponentId, ComponentInfo},
    prelude::*,
    reflect::ReflectComponentFns,
    resource::IS_RESOURCE,
};
use bevy_reflect::{ReflectFromReflect, TypeRegistry, prelude::*};
use bevy_transform::prelude::*;

use crate::compat::dynamic_insert::Values;

/// The archetypes of an asset's entities.
pub(super) fn archetypes(asset: &World) -> impl Iterator<Item = &Archetype> {
    (asset.archetypes().iter()).filter(|it| !it.is_empty() && !it.contains(IS_RESOURCE))
}

/// How the values of one type are copied.
pub(super) enum Part {
    Cloned(Cloner),
    Reflected(Reflected),
}

type Cloner = fn(EntityRef, &mut Values);

/// Nearly each entity of a model has these types, and a clone of one is what reflection would give.
fn cloner(id: TypeId) -> Option<Cloner> {
    fn of<C: Component + Clone>() -> (TypeId, Cloner) {
        let clone: Cloner = |from, to| _ = from.get::<C>().map(|it| to.push(it.clone()));
        (TypeId::of::<C>(), clone)
    }

    let all = [
        of::<Name>(),
        of::<Transform>(),
        of::<GlobalTransform>(),
        of::<TransformTreeChanged>(),
        of::<Visibility>(),
        of::<InheritedVisibility>(),
        of::<ViewVisibility>(),
        of::<Aabb>(),
    ];
    Some(all.iter().find(|it| it.0 == id)?.1)
}

/// A type whose values are built anew as in Bevy, which resets the fields that reflection ignores.
pub(super) struct Reflected {
    /// In the game's world.
    pub(super) id: ComponentId,
    component: ReflectComponentFns,
    maker: Maker,
}

/// In the order in which Bevy tries them.
enum Maker {
    FromReflect(ReflectFromReflect),
    Default(ReflectDefault),
    FromWorld(ReflectFromWorld),
}

impl Reflected {
    /// The error names the cause and the cure.
    fn new(info: &ComponentInfo, types: &TypeRegistry, world: &mut World) -> Result<Self, String> {
        let name = info.name();
        let Some(registered) = info.type_id().and_then(|it| types.get(it)) else {
            return Err(format!(
                "it holds the type `{name}`, which is not registered. Derive `Reflect` for that, \
                 and call `app.register_type`"
            ));
        };
        let lacks = |what| format!("it holds the type `{name}`, which needs `#[reflect({what})]`");
        let component: &ReflectComponent = registered.data().ok_or_else(|| lacks("Component"))?;
        let maker = (registered.data().cloned().map(Maker::FromReflect))
            .or_else(|| registered.data().cloned().map(Maker::Default))
            .or_else(|| registered.data().cloned().map(Maker::FromWorld));
        Ok(Self {
            id: component.register_component(world),
            component: component.fn_pointers().clone(),
            maker: maker.ok_or_else(|| lacks("Default"))?,
        })
    }

    /// A new value like the entity's, which still names the asset's entities.
    pub(super) fn copy(&self, source: EntityRef, world: &mut World) -> Box<dyn Reflect> {
        let original = (self.component.reflect)(source.into());
        let original = original.expect("its archetype has it").as_partial_reflect();
        let mut value = match &self.maker {
            Maker::FromReflect(it) => {
                return it.from_reflect(original).expect("it is of that type");
            }
            Maker::Default(maker) => maker.default(),
            Maker::FromWorld(maker) => maker.from_world(world),
        };
        value.apply(original);
        value
    }

    pub(super) fn map_entities(&self, value: &mut dyn Reflect, mapper: &mut dyn EntityMapper) {
        (self.component.map_entities)(value, mapper);
    }
}

/// The parts for all of an asset's types. The hierarchy is not among them.
pub(super) struct Layout {
    /// By the asset's ids.
    parts: Vec<Option<Part>>,
}

impl Layout {
    pub(super) fn new(asset: &World, world: &mut World) -> Result<Self, String> {
        const HIERARCHY: [TypeId; 2] = [TypeId::of::<ChildOf>(), TypeId::of::<Children>()];
        let registry = world.resource::<AppTypeRegistry>().clone();
        let (registry, mut parts) = (registry.read(), Vec::new());
        for id in archetypes(asset).flat_map(Archetype::iter_components) {
            parts.resize_with(parts.len().max(id.index() + 1), || None);
            if let (None, Some(info)) = (&parts[id.index()], asset.components().get_info(id))
                && !matches!(info.clone_behavior(), ComponentCloneBehavior::Ignore)
                && !info.type_id().is_some_and(|it| HIERARCHY.contains(&it))
            {
                parts[id.index()] = Some(match info.type_id().and_then(cloner) {
                    Some(clone) => Part::Cloned(clone),
                    None => Part::Reflected(Reflected::new(info, &registry, world)?),
                });
            }
        }
        Ok(Self { parts })
    }

    pub(super) fn parts(&self, archetype: &Archetype) -> impl Iterator<Item = &Part> {
        (archetype.iter_components()).filter_map(|id| self.parts.get(id.index())?.as_ref())
    }
}
