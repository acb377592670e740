//! Several reflected components, in one move.
//!
//! A panic in a hook during a dynamic insert spoils Bevy's record of that list of ids, and the next
//! insert of the same list writes nothing into the new row. Bevy's cloner shares those records. So
//! each of our lists has a *stamp* in it: a component that nobody else inserts, which comes off at
//! once, and is given up after a panic. `tests/engine/tests/suite/prefabs/faults.rs` covers it.

#![expect(unsafe_code, reason = "Bevy's dynamic insert is unsafe")]

use core::{alloc::Layout, mem::ManuallyDrop, ptr::NonNull};

use bevy_ecs::{
    bundle::BundleScratch,
    component::{ComponentCloneBehavior, ComponentDescriptor, ComponentId, StorageType},
    prelude::*,
    ptr::OwningPtr,
    relationship::RelationshipHookMode,
    world::WorldId,
};
use bevy_reflect::Reflect;

use crate::unwind::{attempt, resume};

/// A value, and the id of its type.
pub(crate) type Reflected = (ComponentId, Box<dyn Reflect>);

#[derive(Default)]
pub(crate) struct Inserter {
    scratch: BundleScratch,
    stamp: Option<(WorldId, ComponentId)>,
}

impl Inserter {
    /// Inserts the values, without running the hooks of relationships.
    pub(crate) fn insert(
        &mut self,
        world: &mut World,
        entity: Entity,
        values: &mut Vec<Reflected>,
    ) {
        let known = self.stamp.take().filter(|it| it.0 == world.id());
        let stamp = known.map_or_else(|| new_stamp(world), |it| it.1);
        for (id, value) in values.iter() {
            let expected = world.components().get_info(*id).and_then(|it| it.type_id());
            assert_eq!(
                expected,
                Some((**value).type_id()),
                "a value has another type"
            );
        }

        let mut target = world.entity_mut(entity);
        let mut writer = self.scratch.writer();
        for (id, value) in values.drain(..) {
            let (layout, value) = (Layout::for_value(&*value), Box::into_raw(value));
            // SAFETY: The value has the type of `id`. The writer takes it over, so the box is freed
            // without dropping it.
            unsafe {
                let owner = OwningPtr::new(NonNull::new_unchecked(value.cast()));
                writer.push_component_by_id(id, owner, layout);
                drop(Box::from_raw(value as *mut ManuallyDrop<dyn Reflect>));
            }
        }
        // SAFETY: A stamp has no size. All ids are of this world, and no insert with this stamp has
        // panicked.
        let outcome = attempt(|| unsafe {
            OwningPtr::make((), |it| {
                writer.push_component_by_id(stamp, it, Layout::new::<()>())
            });
            writer
                .write_with_relationship_hook_insert_mode(&mut target, RelationshipHookMode::Skip);
        });
        self.stamp = outcome.is_ok().then_some((world.id(), stamp));
        if let Ok(mut entity) = world.get_entity_mut(entity) {
            entity.remove_by_id(stamp);
        }
        resume(outcome);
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
