//! A queued spawn that goes to a living entity instead.

use bevy_ecs::{archetype::ArchetypeId, prelude::*};

use super::{
    List, One, Owned, Shape,
    overwrite::{Overwriter, Receiver},
};

/// Each shape and function is for one bundle type. It must have no effect for them to be of use.
pub(crate) struct Reusable {
    pub(crate) spawn: &'static Shape,
    insert: &'static Shape,
    take: unsafe fn(*mut u8, &mut Receiver),
}

impl Reusable {
    pub(crate) const fn of<B: Bundle>() -> Self {
        Self {
            spawn: const { &Shape::adding::<One<B>>(true) },
            insert: const { &Shape::part::<One<B>>(false) },
            take: |value, receive| {
                // SAFETY: The caller gives up a value of this type.
                unsafe { One::<B>::take(value.cast(), &mut |_, component| receive(component)) }
            },
        }
    }

    /// Gives up a value, which must be of this type.
    #[inline]
    fn claim(&self, value: Owned) -> *mut u8 {
        assert!(value.shape().ty.id == self.spawn.ty.id);
        value.into_raw()
    }

    /// Hands a value to Bevy's `insert`.
    pub(crate) fn insert(&self, world: &mut World, target: Entity, value: Owned) {
        // SAFETY: The value is of the shape's type, and has just been given up.
        let value = unsafe { Owned::new(self.claim(value), self.insert) };
        _ = value.write(world, target);
    }

    /// For entities of an archetype that has each of the bundle's components, all of them mutable.
    pub(crate) fn writer<'w>(&'w self, world: &'w mut World, archetype: ArchetypeId) -> Writer<'w> {
        let overwriter = Overwriter::new(world, archetype, |world| {
            let bundle = (self.spawn.ty.id_in(world)).and_then(|id| world.bundles().get(id));
            (bundle.expect("the entities were spawned from this type")).explicit_components()
        });
        Writer(self, overwriter)
    }
}

/// Writes values straight into the storage of the bundle's components.
pub(crate) struct Writer<'w>(&'w Reusable, Overwriter<'w>);

impl Writer<'_> {
    #[inline]
    pub(crate) fn world(&self) -> &World {
        self.1.world()
    }

    /// `upcoming` is the target of a write that is soon to come.
    #[inline]
    pub(crate) fn write(&mut self, target: Entity, upcoming: Option<Entity>, value: Owned) {
        let Self(reusable, overwriter) = self;
        upcoming.inspect(|&it| overwriter.look_ahead(it));
        // SAFETY: The function is for the value's type, whose components the overwriter was made
        // for.
        unsafe { overwriter.write(target, |to| (reusable.take)(reusable.claim(value), to)) };
    }
}
