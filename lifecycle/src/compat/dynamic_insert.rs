//! Components that are gathered at run time, in one move.
//!
//! A panic in a hook during a dynamic insert spoils Bevy's record of that list of ids, and the next
//! insert of the same list writes nothing into the new row. Bevy's cloner shares those records. So
//! each of our lists has a *stamp* in it: a component that nobody else inserts, which comes off at
//! once, and is given up after a panic. `tests/engine/tests/suite/prefabs/faults.rs` covers it.

#![expect(unsafe_code, reason = "Bevy's dynamic insert is unsafe")]

use core::{alloc::Layout, mem::ManuallyDrop, ptr::NonNull};

use bevy_ecs::{
    bundle::{BundleScratch, BundleWriter},
    component::{ComponentCloneBehavior, ComponentDescriptor, ComponentId, StorageType},
    prelude::*,
    ptr::OwningPtr,
    relationship::RelationshipHookMode,
    world::WorldId,
};
use bevy_reflect::Reflect;

use super::components::info;
use crate::unwind::{attempt, resume};

#[derive(Default)]
pub(crate) struct Inserter {
    scratch: BundleScratch,
    stamp: Option<(WorldId, ComponentId)>,
}

/// The values for one entity.
pub(crate) struct Values<'a> {
    writer: BundleWriter<'a>,
    pub(crate) world: &'a mut World,
    home: WorldId,
}

impl Inserter {
    /// Inserts what `gather` pushes if the entity lives, without running the hooks of relationships.
    pub(crate) fn insert(
        &mut self,
        world: &mut World,
        entity: Entity,
        gather: impl FnOnce(&mut Values),
    ) {
        let home = world.id();
        let known = self.stamp.take().filter(|it| it.0 == home);
        let stamp = known.map_or_else(|| new_stamp(world), |it| it.1);
        let outcome = attempt(|| {
            let writer = self.scratch.writer();
            let mut values = Values {
                writer,
                world,
                home,
            };
            gather(&mut values);
            values.write(entity, stamp);
        });
        assert_eq!(world.id(), home);
        // SAFETY: All ids are of this world. A write has taken its values along, even if it has panicked.
        unsafe { self.scratch.manual_drop(world.components()) };
        self.stamp = outcome.is_ok().then_some((home, stamp));
        if let Ok(mut entity) = world.get_entity_mut(entity) {
            entity.remove_by_id(stamp);
        }
        resume(outcome);
    }
}

impl Values<'_> {
    pub(crate) fn push<C: Component>(&mut self, value: C) {
        assert_eq!(self.world.id(), self.home);
        let mut registrator = self.world.components_registrator();
        // SAFETY: Each push and the write are for the world `home`.
        unsafe { self.writer.push_component(&mut registrator, value) };
    }

    pub(crate) fn push_reflected(&mut self, id: ComponentId, value: Box<dyn Reflect>) {
        assert_eq!(self.world.id(), self.home);
        assert_eq!(info(self.world, id).type_id(), Some((*value).type_id()));
        let (layout, value) = (Layout::for_value(&*value), Box::into_raw(value));
        // SAFETY: In the world `home`, the value has the type of `id`. The writer takes it over, so
        // the box is freed without dropping it.
        unsafe {
            let owner = OwningPtr::new(NonNull::new_unchecked(value.cast()));
            self.writer.push_component_by_id(id, owner, layout);
            drop(Box::from_raw(value as *mut ManuallyDrop<dyn Reflect>));
        }
    }

    fn write(self, entity: Entity, stamp: ComponentId) {
        assert_eq!(self.world.id(), self.home);
        if let Ok(mut entity) = self.world.get_entity_mut(entity) {
            let (mut writer, skip) = (self.writer, RelationshipHookMode::Skip);
            let layout = Layout::new::<()>();
            // SAFETY: All ids are of this world. The stamp has no size, and no insert with it has
            // panicked.
            unsafe {
                OwningPtr::make((), |it| writer.push_component_by_id(stamp, it, layout));
                writer.write_with_relationship_hook_insert_mode(&mut entity, skip);
            }
        }
    }
}

/// Each call registers another component. It is sparse, so that it comes off without a move.
fn new_stamp(world: &mut World) -> ComponentId {
    struct Stamp;

    impl Component for Stamp {
        const STORAGE_TYPE: StorageType = StorageType::SparseSet;
        type Mutability = bevy_ecs::component::Immutable;

        fn clone_behavior() -> ComponentCloneBehavior {
            ComponentCloneBehavior::Ignore
        }
    }

    world.register_component_with_descriptor(ComponentDescriptor::new::<Stamp>())
}
