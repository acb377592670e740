//! Children that are given to a dead parent.
//!
//! While changes land under [`enforce`], the world has a [`Scope`]. Most such children are found
//! just before they land. The others are found by an observer, after Bevy has warned of them. One
//! that has landed is despawned only when the scope ends, so that the commands which follow it
//! still find it.

pub(crate) mod parents;

use core::mem;

use bevy_ecs::{
    change_detection::Tick,
    entity::EntityHashSet,
    lifecycle::{INSERT, InsertEvent},
    observer::TriggerContext,
    prelude::*,
    ptr::PtrMut,
    world::DeferredWorld,
};

use super::catch;
use crate::{
    compat::resident,
    ledger::Ledger,
    unwind::{attempt, resume},
};

/// What happens to a child that is given a dead parent.
///
/// It covers [`ChildOf`], `with_children`, `add_child` and their like, in a `#[deferred]` system or
/// through one of this crate's queues. Other relationships are not covered.
///
/// Insert it as a resource; without one, [`Orphan`](Self::Orphan) applies. Whatever it says, a
/// child does not land if its parent dies while a [budget](crate::EntityQueue::set_budget) holds it
/// back.
///
/// ```
/// # use bevy_ecs::{prelude::*, system::RunSystemOnce};
/// # use lifecycle::prelude::*;
/// let mut world = World::new();
/// world.insert_resource(OnDeadParent::Despawn);
/// let site = world.spawn_empty().id();
/// let build = move |mut commands: DeferredCommands| {
///     commands.entity(site).despawn();
///     commands.spawn((Name::new("beam"), ChildOf(site)));
/// };
/// world.run_system_once(build).unwrap();
/// assert_eq!(world.query::<&Name>().iter(&world).count(), 0);
/// ```
///
/// # Children that are held back
///
/// Such a child never lands, nor do its own children or what is chained to it. That takes none of a
/// count budget, and nothing warns. Other changes whose entity has died during their wait are
/// skipped quietly too, whatever [`OnDeadTarget`](crate::OnDeadTarget) says.
///
/// The wait counts from when the queue fell behind, and Bevy forgets when an entity died once it
/// uses that index again. So a held-back child can also be dropped if its parent was dead before
/// the call.
///
/// # Children that land first
///
/// Some children cannot be seen before they land. Those are despawned later in the same flush, even
/// if they have another parent by then, so hooks and observers see them come and go:
///
/// | Child | Bevy warns |
/// |---|---|
/// | One that gets its parent in a later statement, as by `add_child` | No |
/// | The first of each bundle type that has `ChildOf` and a bundle effect, or that is inserted with `ChildOf` among other components | No |
/// | One from `with_children` or `spawn_batch`, unless a budget was set when its system began, and has held it back | Yes |
/// | One that goes through Bevy's own types, as in a helper without the attribute, and any under `track_location` | Yes |
///
/// The last two kinds are found by an observer of `ChildOf`, which is added on first need, and
/// prevents no batch.
#[derive(Resource, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "reflect", derive(bevy_reflect::Reflect), reflect(Resource))]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum OnDeadParent {
    /// The child lives on without a parent, as in Bevy.
    #[default]
    Orphan,
    /// The child is despawned in the same flush, as if its parent had died just afterwards.
    Despawn,
}

impl OnDeadParent {
    #[inline]
    pub(crate) fn despawns(world: &World) -> bool {
        world.get_resource() == Some(&Self::Despawn)
    }
}

/// The time in which a budget has held some changes back.
pub(crate) enum Wait {
    /// Nothing has happened meanwhile. Only what the budget has spread out has died of the wait.
    Sheltered(EntityHashSet, Tick),
    /// What was dead at this tick has not died of it. `None` if that is not known.
    Exposed(Option<Tick>),
}

impl Wait {
    /// Whether any entity can have died of it.
    pub(crate) fn has_casualties(&self) -> bool {
        !matches!(self, Self::Sheltered(casualties, _) if casualties.is_empty())
    }

    /// Whether `entity` is gone, and would have been there without the wait. In doubt, it would.
    fn explains(&self, world: &World, entity: Entity, has_lost_ids: bool) -> bool {
        let entities = world.entities();
        match (entities.get(entity), self) {
            (Ok(location), _) => location.is_none() && has_lost_ids && self.has_casualties(),
            (Err(_), Self::Sheltered(casualties, _)) => casualties.contains(&entity),
            (Err(_), Self::Exposed(None)) => true,
            // The last spawn or despawn at its index is no earlier than its death.
            (Err(_), &Self::Exposed(Some(began))) => entities
                .entity_get_spawn_or_despawn_tick(entities.resolve_from_index(entity.index()))
                .is_some_and(|last| last.is_newer_than(began, world.read_change_tick())),
        }
    }
}

/// A world's share in all this.
#[derive(Default)]
pub(crate) struct Orphans {
    /// That of the innermost flush which has one.
    scope: Scope,
    /// Whether some of Bevy's commands have been dropped for a dead parent. Their ids never come.
    has_lost_ids: bool,
}

/// Which children must not outlive their parent, and those that are to go so far.
#[derive(Default)]
struct Scope {
    despawns: bool,
    wait: Option<Wait>,
    /// A scope that has ended in a panic leaves these to the next.
    doomed: Vec<Entity>,
    stand_in: Option<Entity>,
}

/// Lets `apply` make changes that have had this `wait`, and then despawns the children that must
/// not outlive their parent.
pub(crate) fn enforce<R>(
    world: &mut World,
    wait: &mut Option<Wait>,
    apply: impl FnOnce(&mut World) -> R,
) -> R {
    let despawns = OnDeadParent::despawns(world);
    if !despawns && wait.is_none() {
        return apply(world);
    }
    if despawns || wait.as_ref().is_some_and(Wait::has_casualties) {
        post_lookout(world);
    }
    let outer = edit(world, |scope| {
        let mut outer = mem::take(scope);
        (scope.despawns, scope.wait) = (despawns, wait.take());
        if !outer.despawns && outer.wait.is_none() {
            scope.doomed.append(&mut outer.doomed);
        }
        outer
    });
    let outcome = attempt(|| {
        let result = apply(world);
        despawn_doomed(world);
        result
    });
    edit(world, |scope| {
        let own = mem::replace(scope, outer);
        (scope.doomed).extend(own.stand_in.into_iter().chain(own.doomed));
        *wait = own.wait;
    });
    resume(outcome)
}

fn despawn_doomed(world: &mut World) {
    // The stand-in goes first, and takes most of them along. Their watchers may make more.
    while let (stand_in, doomed) = edit(world, |it| (it.stand_in.take(), mem::take(&mut it.doomed)))
        && (stand_in.is_some() || !doomed.is_empty())
    {
        for entity in stand_in.into_iter().chain(doomed) {
            catch(world, |world| _ = world.try_despawn(entity));
        }
    }
}

fn edit<R>(world: &mut World, change: impl FnOnce(&mut Scope) -> R) -> R {
    Ledger::with(world, |ledger| change(&mut ledger.orphans.scope))
}

/// Whether the changes that are landing follow [`OnDeadParent::Despawn`].
#[inline]
fn despawns(world: &World) -> bool {
    Ledger::get(world).is_some_and(|it| it.orphans.scope.despawns)
}

/// Whether a change that needs `entity` has been held back for too long, and is to be dropped.
pub(crate) fn excuses(world: &World, entity: Entity) -> bool {
    Ledger::get(world).is_some_and(|Ledger { orphans, .. }| {
        (orphans.scope.wait.as_ref())
            .is_some_and(|it| it.explains(world, entity, orphans.has_lost_ids))
    })
}

fn dooms(world: &World, parent: Entity) -> bool {
    excuses(world, parent) || (despawns(world) && !world.entities().contains(parent))
}

/// Notes an entity that is gone, or never comes, because of a budget.
pub(crate) fn note_casualty(world: &mut World, entity: Entity) {
    edit(world, |scope| {
        if let Some(Wait::Sheltered(casualties, _)) = &mut scope.wait {
            casualties.insert(entity);
        }
    });
}

/// Notes that some of Bevy's commands have been dropped, which were to give these children a
/// parent.
pub(crate) fn note_dropped(world: &mut World, children: impl IntoIterator<Item = Entity>) {
    Ledger::with(world, |Ledger { orphans, .. }| {
        orphans.has_lost_ids = true;
        orphans.scope.doomed.extend(children);
    });
}

/// Notes that `children` could not be given to `parent`.
pub(crate) fn note_refused(world: &mut World, parent: Entity, children: &[Entity]) {
    if dooms(world, parent) {
        edit(world, |scope| scope.doomed.extend(children));
    }
}

/// Dooms `child`, and returns an entity to use in place of its dead parent, so that it lands
/// without a warning of Bevy's.
fn stand_in_for(world: &mut World, child: Entity) -> Entity {
    let known = edit(world, |scope| scope.stand_in);
    let living = known.filter(|&it| world.entities().contains_spawned(it));
    let stand_in = living.unwrap_or_else(|| world.spawn_empty().id());
    edit(world, |scope| {
        scope.doomed.push(child);
        *scope.stand_in.insert(stand_in)
    })
}

/// Marks the observer that finds orphans, so that it does not count as a watcher. The
/// observer shares the ledger's entity, so that the game finds no more entities than without it.
#[derive(Component)]
pub(crate) struct Lookout;

/// Adds that observer, unless the world has it. It makes each new `ChildOf` a little slower.
#[expect(
    unsafe_code,
    reason = "Bevy would crash on an observer's system after `clear_entities`"
)]
pub(crate) fn post_lookout(world: &mut World) {
    /// # Safety
    /// `event` must be an `InsertEvent`.
    unsafe fn run(
        mut world: DeferredWorld,
        _: Entity,
        _: &TriggerContext,
        event: PtrMut,
        _: PtrMut,
    ) {
        // SAFETY: The caller vouches for that.
        let child = unsafe { event.deref_mut::<InsertEvent>() }.entity;
        if let Some(&ChildOf(parent)) = world.get(child)
            && !world.entities().contains(parent)
            && dooms(&world, parent)
        {
            (world.commands())
                .queue(move |world: &mut World| note_refused(world, parent, &[child]));
        }
    }

    let entity = resident::entity::<Ledger>(world);
    if let Some(entity) = entity.filter(|&it| world.get::<Lookout>(it).is_none()) {
        let observer = Observer::with_dynamic_runner(run);
        // SAFETY: That is the key of `InsertEvent`.
        let observer = unsafe { observer.with_event_key(INSERT) };
        let observer = observer.with_component(world.register_component::<ChildOf>());
        world.entity_mut(entity).insert((observer, Lookout));
    }
}
