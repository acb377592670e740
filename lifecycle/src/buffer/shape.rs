//! A change's type as a value, so that the code which handles changes is compiled once.

#![expect(unsafe_code, reason = "its functions take a value without its type")]

use core::{alloc::Layout, any::TypeId, iter, mem};

use bevy_ecs::{
    bundle::BundleId,
    component::{ComponentId, ComponentsRegistrator},
    prelude::*,
    relationship::RelationshipHookMode as Hooks,
};

use super::{End, List, Moved, One, Raw, Values};
use crate::{
    bundle::Effect,
    compat::{row::Receiver, spawn_batch::spawn_batch},
};

/// The changes that can take a lane.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Spawn,
    Insert,
    Remove,
    Despawn,
    /// `despawn_gradually`.
    Fell,
}

impl Kind {
    /// For messages, and the report.
    pub(crate) fn name(self) -> &'static str {
        ["spawn", "insert", "remove", "despawn", "despawn a tree"][self as usize]
    }
}

/// The call of Bevy's that makes one change. It takes over the value, and returns whether its entity
/// was fit for it.
type Write = unsafe fn(&mut World, Entity, Raw, Hooks) -> bool;

/// A kind of change, and the type of its value: a [`List`], which is empty for a remove or a
/// despawn. Each function in here is for that type.
pub struct Shape {
    pub(crate) kind: Kind,
    /// The id of the type that Bevy is given, which for a list is `Moved`.
    pub(crate) id: TypeId,
    /// The number of calls that such a change stands for.
    pub(crate) len: usize,
    pub(crate) effect: fn() -> Effect,
    pub(super) layout: Layout,
    components: fn(&mut ComponentsRegistrator, &mut Vec<ComponentId>),
    pub(super) drop: Option<unsafe fn(*mut u8)>,
    /// [`List::take`].
    pub(super) take: unsafe fn(*mut u8, &mut Receiver),
    pub(super) write: Write,
    /// Hands the next values to Bevy's batch call: so many spawns, or an insert for each entity.
    pub(super) batch: Option<fn(&mut World, &mut Values, &mut [Entity], usize)>,
    /// For a chain, as the next is.
    pub(crate) split: Option<&'static Split>,
    pub(crate) register: Option<fn(&mut World) -> BundleId>,
}

/// The first bundle of a chain, and an insert of the others.
pub struct Split {
    pub(crate) first: &'static Shape,
    pub(crate) tail: &'static Shape,
    pub(crate) tail_offset: usize,
}

// Only the functions that end up in a constant are compiled, so the branches here save build time.
impl Shape {
    pub(crate) const DESPAWN: &'static Self = &Self::bundle::<End>(Kind::Despawn);
    pub(crate) const FELL: &'static Self = &Self::bundle::<End>(Kind::Fell);

    /// A spawn or an insert of one bundle.
    pub(crate) const fn of<B: Bundle, const SPAWN: bool>() -> &'static Self {
        const { &Self::adding::<One<B>>(SPAWN) }
    }

    /// [`of`](Self::of), for a type that has no name.
    pub(crate) fn of_value<B: Bundle, const SPAWN: bool>(_: &B) -> &'static Self {
        Self::of::<B, SPAWN>()
    }

    pub(crate) const fn removing<B: Bundle>() -> &'static Self {
        const {
            &Self {
                id: TypeId::of::<B>(),
                write: remove::<B>,
                ..Self::bundle::<End>(Kind::Remove)
            }
        }
    }

    /// A spawn or an insert.
    pub(crate) const fn adding<L: List>(spawns: bool) -> Self {
        let mut shape = Self::part::<L>(if spawns { Kind::Spawn } else { Kind::Insert });
        shape.batch = Some(if spawns {
            spawn_many::<L>
        } else {
            insert_many::<L>
        });
        shape
    }

    /// The tail of a chain, which is never batched by itself.
    pub(crate) const fn part<L: List>(kind: Kind) -> Self {
        let mut shape = Self::bundle::<L>(kind);
        if L::LEN > 1 {
            shape.len = L::LEN;
            shape.register = Some(register::<L>);
            shape.split = match kind {
                Kind::Spawn => L::SPAWN_SPLIT,
                _ => L::INSERT_SPLIT,
            };
        }
        shape
    }

    /// A list that is taken as one bundle.
    pub(super) const fn bundle<L: List>(kind: Kind) -> Self {
        Self {
            kind,
            id: TypeId::of::<Moved<L>>(),
            len: 1,
            effect: L::effect,
            layout: Layout::new::<L>(),
            components: L::components,
            drop: match mem::needs_drop::<L>() {
                // SAFETY: The caller gives up an `L`.
                true => Some(|list| unsafe { list.cast::<L>().drop_in_place() }),
                false => None,
            },
            // SAFETY: As above.
            take: |list, mut receive| unsafe { L::take(list.cast(), &mut receive) },
            write: match kind {
                Kind::Spawn => spawn::<L>,
                Kind::Insert => insert::<L>,
                _ => |_, _, _, _| unreachable!("a despawn has no value"),
            },
            batch: None,
            split: None,
            register: None,
        }
    }

    /// Bevy's batches would lose an effect. A part of a chain has none of their functions.
    pub(crate) fn has_batch(&self) -> bool {
        self.kind == Kind::Remove || (self.batch.is_some() && (self.effect)() == Effect::None)
    }

    /// Whether its values are of this type.
    pub(super) fn holds<L: List>(&self) -> bool {
        match L::LEN {
            0 => !matches!(self.kind, Kind::Spawn | Kind::Insert),
            _ => self.id == TypeId::of::<Moved<L>>(),
        }
    }

    pub(crate) fn id_in(&self, world: &World) -> Option<BundleId> {
        world.bundles().get_id(self.id)
    }

    /// Registers the components, but not the bundle. They are in the order of the bundle's values.
    pub(crate) fn components(&self, world: &mut World) -> Vec<ComponentId> {
        let mut components = Vec::new();
        (self.components)(&mut world.components_registrator(), &mut components);
        components
    }

    /// The shape of each call that such a change stands for.
    pub(crate) fn parts(&'static self) -> impl Iterator<Item = &'static Self> {
        let tails = iter::successors(Some(self), |it| Some(it.split?.tail));
        tails.map(|it| it.split.map_or(it, |split| split.first))
    }
}

// As closures, these would be compiled again for each part of a crate that names their shape.

/// # Safety
/// The caller must give up an `L`.
unsafe fn spawn<L: List>(world: &mut World, id: Entity, value: Raw, _: Hooks) -> bool {
    // SAFETY: The caller vouches for that.
    let bundle = unsafe { Moved::<L>::from_raw(value) };
    world.spawn_at(id, bundle).is_ok()
}

/// # Safety
/// As for [`spawn`].
unsafe fn insert<L: List>(world: &mut World, target: Entity, value: Raw, hooks: Hooks) -> bool {
    // SAFETY: The caller vouches for that.
    let bundle = unsafe { Moved::<L>::from_raw(value) };
    let insert = |mut it: EntityWorldMut| _ = it.insert_with_relationship_hook_mode(bundle, hooks);
    world.get_entity_mut(target).map(insert).is_ok()
}

fn remove<B: Bundle>(world: &mut World, target: Entity, _: Raw, _: Hooks) -> bool {
    let entity = world.get_entity_mut(target);
    entity.map(|mut it| _ = it.remove::<B>()).is_ok()
}

fn spawn_many<L: List>(world: &mut World, values: &mut Values, ids: &mut [Entity], count: usize) {
    let bundles = (0..count).map(|_| Moved::<L>::new(values.take()));
    spawn_batch(world, bundles, ids);
}

fn insert_many<L: List>(world: &mut World, values: &mut Values, targets: &mut [Entity], _: usize) {
    let pair = |&target| (target, Moved::<L>::new(values.take()));
    world.insert_batch(targets.iter().map(pair));
}

fn register<L: List>(world: &mut World) -> BundleId {
    world.register_bundle::<Moved<L>>().id()
}
