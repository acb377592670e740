//! Writes new values over entities which are no longer needed, and runs the lifetimes that end them.
//!
//! Each bundle type has a queue. A flush offers the retired entities, pairs them with the values,
//! despawns the entities that are left, and spawns the values that are left. The entities of a
//! [`RecycleQueue`] keep what they have (`fit`), and those of `spawn_recycled` do not (`renewal`).

mod advice;
mod births;
mod drawn;
mod endings;
mod ext;
mod fit;
mod life;
#[cfg(feature = "time")]
pub(crate) mod lifetime;
mod member;
mod outfits;
mod pairing;
mod recycler;
mod renewal;
mod reuse;
mod roster;

use core::{any::type_name, fmt, marker::PhantomData};

use bevy_ecs::prelude::*;

pub use self::{advice::*, ext::*, life::*};
use self::{births::*, fit::*, member::*, outfits::*, pairing::*, recycler::*, renewal::*};
pub(crate) use self::{drawn::*, endings::*, roster::*};
use crate::{
    buffer::{Call, End, Link},
    queues::OwnedQueue,
};

/// Spawns and despawns entities of one bundle type, by writing each new one over an old one.
///
/// [`spawn_recycled`](RecycleExt::spawn_recycled) is the simpler way, and leaves nothing of the
/// life before. This queue does less for each entity. **The price:** a reused entity keeps its id,
/// the components that are not in `T` keep their values, and no removal message is written. `T`'s
/// own components match [`Added`], and a `DespawnAfter` restarts even where it is only required or
/// kept. If the game hides a bullet, put `Visibility` in `T`, or the next one starts hidden.
///
/// Add the resource with `LifecyclePlugin::with_recycling` or [`enable_recycling`]. A flush pairs
/// the queued values with the retired entities, despawns the entities that are left over, and
/// spawns the values that are left over. So retire and enqueue in the same schedule.
///
/// An entity is reused only if all of these hold:
///
/// - This queue made it.
/// - It has all of its value's components, and nothing beyond those, what they require, and the
///   `Keep` bundle that the queue was added with.
/// - It has no children, no observer of its own, and no relationship that its value did not give
///   it.
/// - None of its components has a hook or an observer that is not [trusted](crate::trust_watchers).
///   One that is added during a flush counts from the next.
/// - If the app has a renderer and the entity a `Transform`, its flush comes before `PostUpdate`.
///
/// [`counters`](Self::counters) tells how many were reused, and why the rest were not. The queue
/// warns once for each cause that has stopped nine in ten, and if it keeps despawning and spawning
/// but never in the same flush. It needs 20 to 80 bytes for each entity that it has made. Removing
/// it drops its values, and a new one does not know its entities.
///
/// # What to keep
///
/// | `T` has | `Keep`, for Bevy 0.20.1 with its renderer |
/// |---|---|
/// | `Sprite` | `(Aabb, RenderEntity, Mesh2d, MeshMaterial2d<SpriteMeshMaterial>)` |
/// | `Mesh3d` and a material | `(Aabb, bevy::pbr::PreviousGlobalTransform)` |
/// | Nothing that is drawn | `()` |
///
/// With `Transform` in `T`, the engine brings all of these up to date as soon as after a spawn. A
/// sprite whose image has not loaded loses its `Aabb` until it has, which takes the plugin and the
/// `names` feature. Text whose font is still loading shows the old glyphs, and a mesh has one frame
/// of motion vectors from the old place.
///
/// # Slower bundles
///
/// A bundle with a relationship, an immutable component, or a trusted watcher of `Insert` or
/// `Discard` is inserted over the old one, which takes about twice as long.
///
/// A value with optional fields takes an entity with the same fields if there is one. Otherwise
/// components are removed and inserted, with removal messages, which costs more than a bare spawn.
/// If any hook or observer would see that, even a trusted one, the value is spawned instead.
///
/// ```
/// # use bevy_ecs::prelude::*;
/// # use lifecycle::prelude::*;
/// #[derive(Component)]
/// struct Bullet(u32);
///
/// let mut world = World::new();
/// enable_recycling::<Bullet, ()>(&mut world);
/// world.resource_mut::<RecycleQueue<Bullet>>().enqueue(Bullet(1));
/// flush_entity_queues(&mut world);
/// let first = world.query_filtered::<Entity, With<Bullet>>().single(&world).unwrap();
///
/// let mut bullets = world.resource_mut::<RecycleQueue<Bullet>>();
/// bullets.retire(first);
/// bullets.enqueue(Bullet(2));
/// flush_entity_queues(&mut world);
/// assert_eq!(world.get::<Bullet>(first).unwrap().0, 2);
/// ```
///
/// # Panics
///
/// If an old value panics in its `Drop` when a new one is written over it, the entity still gets
/// the whole new value. A panic in a value that has to be inserted, from a `Drop` or from a trusted
/// hook or observer, despawns the entity and costs that value. The same goes for `spawn_recycled`.
#[derive(Resource)]
pub struct RecycleQueue<T: Bundle> {
    state: State,
    bundle: PhantomData<fn(T)>,
}

/// A call that was chained to a value, for the entity that it has got.
type Sequel = Box<dyn FnOnce(EntityWorldMut) + Send + Sync>;

/// A queue without its type. The numbers of its values and retired entities are its dirty flag.
struct State {
    member: &'static Member,
    /// While it is flushed, the number of the call that flushes all of the world's recycling queues.
    round: u32,
    values: OwnedQueue,
    /// Each with the place of its value.
    sequels: Vec<(usize, Sequel)>,
    retired: Vec<Entity>,
    counters: RecycleCounters,
    /// Made by the first flush, and taken out for each.
    recycler: Option<Box<Recycler>>,
}

impl State {
    fn new(member: &'static Member) -> Self {
        Self {
            member,
            round: 0,
            values: OwnedQueue::default(),
            sequels: Vec::new(),
            retired: Vec::new(),
            counters: RecycleCounters::default(),
            recycler: None,
        }
    }

    #[inline]
    fn push(&mut self, value: impl Bundle) {
        let call = Call::new(self.member.spawn, None);
        self.values.record(&call).push_list(None, Link(value, End));
    }

    fn len(&self) -> usize {
        self.values.len() + self.retired.len()
    }

    fn clear(&mut self) {
        self.retired.clear();
        self.sequels.clear();
        self.values = OwnedQueue::default();
    }
}

impl<T: Bundle> RecycleQueue<T> {
    /// Queues a value, to be written over a retired entity or else spawned.
    pub fn enqueue(&mut self, value: T) {
        self.state.push(value);
    }

    /// Queues an entity that is no longer needed, to be reused or else despawned with its
    /// descendants.
    ///
    /// Dead entities, and repeats before the flush, do no harm. After the flush, the id may belong
    /// to a new value, so do not keep it, nor leave a change for it in a named queue.
    pub fn retire(&mut self, entity: Entity) {
        self.state.retired.push(entity);
    }

    /// The number of queued values and retired entities, repeats included.
    pub fn len(&self) -> usize {
        self.state.len()
    }

    /// Whether nothing is queued.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Drops the queued values and forgets the retired entities, which stay alive.
    pub fn clear(&mut self) {
        self.state.clear();
    }

    /// What this queue's flushes have done so far.
    pub fn counters(&self) -> RecycleCounters {
        self.state.counters
    }
}

impl<T: Bundle> Extend<T> for RecycleQueue<T> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, values: I) {
        for value in values {
            self.enqueue(value);
        }
    }
}

/// Creates an empty queue, and registers it with the world's flushes. It uses the `Keep` bundles
/// that have been given to [`enable_recycling`] for `T`.
impl<T: Bundle> FromWorld for RecycleQueue<T> {
    fn from_world(world: &mut World) -> Self {
        let (state, bundle) = (State::new(Roster::enrol::<T>(world, None)), PhantomData);
        Self { state, bundle }
    }
}

impl<T: Bundle> fmt::Debug for RecycleQueue<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RecycleQueue")
            .field("bundle", &type_name::<T>())
            .field("values", &self.state.values.len())
            .field("retired", &self.state.retired.len())
            .finish()
    }
}

/// Adds a [`RecycleQueue<T>`] to the world, and to
/// [`flush_entity_queues`](crate::flush_entity_queues), [`force_flush`](crate::force_flush) and
/// [`has_pending_entities`](crate::has_pending_entities).
///
/// `Keep` is a bundle of the components that the engine adds after a spawn, or `()`. They do not
/// prevent reuse, and keep their values. A second call for the same `T` adds to `Keep`. In an app,
/// use `LifecyclePlugin::with_recycling`.
pub fn enable_recycling<T: Bundle, Keep: Bundle>(world: &mut World) {
    // Registering the components would let a later call of `trust_watchers` take in their hooks.
    let keep: fit::Keep = |all, ids| ids.extend(Keep::get_component_ids(all).flatten());
    Roster::enrol::<T>(world, Some(keep));
    world.init_resource::<RecycleQueue<T>>();
}
