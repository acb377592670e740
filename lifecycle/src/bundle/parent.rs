//! Finds the `ChildOf` in a value that has not landed yet.
//!
//! A bundle shows its components only by giving them up. So the first value of a type is taken
//! apart on its way into the world, which tells where the later ones have theirs.

use core::any::TypeId;

use bevy_ecs::prelude::*;

use super::{Kind, One, Owned, Shape, bundle_type::sort_distinct, list::Moved, merge};
use crate::ledger::Ledger;

/// Where the values of a type have their `ChildOf`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ParentPlace {
    /// They have one, and none has been taken apart.
    Unknown,
    /// Or out of sight, as in an optional field.
    Nowhere,
    /// In bytes from the start.
    At(usize),
}

impl Shape {
    /// For a chain, that of the last part which has one.
    pub(crate) fn parent_place(&'static self, world: &mut World) -> ParentPlace {
        let mut found = ParentPlace::Nowhere;
        for (start, part) in self.part_offsets().zip(self.parts()) {
            match part.own_parent_place(world) {
                ParentPlace::Unknown => return ParentPlace::Unknown,
                ParentPlace::Nowhere => {}
                ParentPlace::At(offset) => found = ParentPlace::At(start + offset),
            }
        }
        found
    }

    fn own_parent_place(&self, world: &mut World) -> ParentPlace {
        if matches!(self.kind(), Kind::Remove | Kind::Despawn) {
            return ParentPlace::Nowhere;
        }
        if self.ty.id == TypeId::of::<Moved<One<ChildOf>>>() {
            return ParentPlace::At(0);
        }
        let known = Ledger::with(world, |it| it.parent_places.get(&self.ty.id).copied());
        known.unwrap_or_else(|| {
            let mut components = self.ty.components(world);
            let has_one =
                (world.component_id::<ChildOf>()).is_some_and(|it| components.contains(&it));
            // One that holds a component twice is left to Bevy, which panics.
            match has_one && sort_distinct(&mut components) {
                true => self.learn(world, ParentPlace::Unknown),
                false => self.learn(world, ParentPlace::Nowhere),
            }
        })
    }

    fn learn(&self, world: &mut World, place: ParentPlace) -> ParentPlace {
        Ledger::with(world, |it| it.parent_places.insert(self.ty.id, place));
        place
    }
}

impl Owned<'_> {
    /// Makes the change of one bundle whose [`ParentPlace`] is unknown, and learns that. `lands`
    /// may change the parent, or refuse a value that has no effect. An insert's `target` must be
    /// alive.
    pub(crate) fn probe(
        self,
        world: &mut World,
        target: Entity,
        lands: &mut dyn FnMut(&mut World, &mut ChildOf) -> bool,
    ) {
        let shape = self.shape();
        assert!(shape.own_parent_place(world) == ParentPlace::Unknown);
        merge::inspect_parent(world, self, target, &mut |world, offset, parent| {
            shape.learn(world, offset.map_or(ParentPlace::Nowhere, ParentPlace::At));
            lands(world, parent)
        });
    }
}
