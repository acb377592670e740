//! Children that are given to a dead parent.
//!
//! While changes land under a [`Rule`], the world has a [`Scope`]. Most such children are found
//! beforehand, in their lanes. The others are found by an observer, after Bevy has warned of them.
//! One that has landed is despawned only when the scope ends, so that the commands which follow it
//! still find it.

use core::mem;

use bevy_ecs::{
    change_detection::Tick,
    lifecycle::{INSERT, InsertEvent},
    observer::TriggerContext,
    prelude::*,
    ptr::PtrMut,
    world::DeferredWorld,
};

use crate::{ledger::Ledger, resident};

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
#[derive(Resource, Clone, Copy, Debug, Default, PartialEq, Eq)]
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
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Wait {
    /// What was dead by then has not died of the wait. `None` if that is not known.
    pub(crate) began: Option<Tick>,
}

impl Wait {
    /// Whether `entity` is gone, and would have been there without the wait. In doubt, it would.
    fn explains(&self, world: &World, entity: Entity) -> bool {
        let entities = world.entities();
        match (entities.get(entity), self.began) {
            (Ok(location), _) => {
                location.is_none() && Ledger::get(world).is_some_and(|it| it.has_lost_ids)
            }
            (Err(_), None) => true,
            // The last spawn or despawn at its index is no earlier than its death.
            (Err(_), Some(began)) => entities
                .entity_get_spawn_or_despawn_tick(entities.resolve_from_index(entity.index()))
                .is_some_and(|last| last.is_newer_than(began, world.read_change_tick())),
        }
    }
}

/// Which children must not outlive their parent.
#[derive(Clone, Copy)]
pub(crate) struct Rule {
    despawns: bool,
    pub(crate) wait: Option<Wait>,
}

impl Rule {
    /// The rule for changes that have had this `wait`. `None` if every child may live on, as in
    /// Bevy.
    #[inline]
    pub(crate) fn of(world: &World, wait: Option<Wait>) -> Option<Self> {
        let despawns = OnDeadParent::despawns(world);
        (despawns || wait.is_some()).then_some(Self { despawns, wait })
    }

    #[inline]
    pub(crate) fn dooms(&self, world: &World, parent: Entity) -> bool {
        !world.entities().contains_spawned(parent)
            && (self.excuses(world, parent)
                || (self.despawns && !world.entities().contains(parent)))
    }

    /// Whether a change that needs `entity` has been held back for too long, and is to be dropped.
    pub(crate) fn excuses(&self, world: &World, entity: Entity) -> bool {
        self.wait.is_some_and(|wait| wait.explains(world, entity))
    }
}

/// The rule in force while some changes land, and the children that it has doomed so far.
pub(crate) struct Scope {
    rule: Rule,
    doomed: Vec<Entity>,
    stand_in: Option<Entity>,
}

impl Scope {
    fn rule(world: &World) -> Option<Rule> {
        Some(Ledger::get(world)?.orphan_scope.as_ref()?.rule)
    }
}

/// Lets `apply` make changes under `rule`, and then despawns the children that the rule has doomed.
#[inline]
pub(crate) fn enforce<R>(
    world: &mut World,
    rule: Option<Rule>,
    apply: impl FnOnce(&mut World) -> R,
) -> R {
    let Some(rule) = rule else {
        return apply(world);
    };
    let mut guard = ScopeGuard::begin(world, rule);
    let result = apply(guard.world);
    guard.despawn_doomed();
    result
}

/// Gives an outer flush its scope back, however this one ends.
struct ScopeGuard<'w> {
    world: &'w mut World,
    outer: Option<Scope>,
}

impl<'w> ScopeGuard<'w> {
    fn begin(world: &'w mut World, rule: Rule) -> Self {
        let outer = Ledger::with(world, |ledger| {
            ledger.orphan_scope.replace(Scope {
                rule,
                doomed: mem::take(&mut ledger.doomed),
                stand_in: None,
            })
        });
        let guard = Self { world, outer };
        if rule.despawns {
            post_lookout(guard.world);
        }
        guard
    }

    fn despawn_doomed(&mut self) {
        let take = |scope: &mut Scope| {
            scope.doomed.extend(scope.stand_in.take());
            mem::take(&mut scope.doomed)
        };
        // Their watchers may make more.
        while let Some(doomed) = edit(self.world, take).filter(|it| !it.is_empty()) {
            for entity in doomed {
                crate::faults::catch(self.world, |world| _ = world.try_despawn(entity));
            }
        }
    }
}

impl Drop for ScopeGuard<'_> {
    fn drop(&mut self) {
        if Ledger::get(self.world).is_some() {
            Ledger::with(self.world, |ledger| {
                if let Some(own) = mem::replace(&mut ledger.orphan_scope, self.outer.take()) {
                    ledger
                        .doomed
                        .extend(own.doomed.into_iter().chain(own.stand_in));
                }
            });
        }
    }
}

fn edit<R>(world: &mut World, change: impl FnOnce(&mut Scope) -> R) -> Option<R> {
    Ledger::get(world)?;
    Ledger::with(world, |ledger| ledger.orphan_scope.as_mut().map(change))
}

/// Whether a change that has missed `entity` only did so because it was held back.
pub(crate) fn is_excused(world: &World, entity: Entity) -> bool {
    Scope::rule(world).is_some_and(|rule| rule.excuses(world, entity))
}

/// Whether Bevy's commands that spawn children of `parent` are to be dropped.
pub(crate) fn drops_commands_for(world: &mut World, parent: Entity) -> bool {
    let drops = is_excused(world, parent);
    if drops {
        note_dropped(world, []);
    }
    drops
}

/// Notes that some of Bevy's commands have been dropped, which were to give these children a
/// parent.
pub(crate) fn note_dropped(world: &mut World, children: impl IntoIterator<Item = Entity>) {
    Ledger::with(world, |ledger| ledger.has_lost_ids = true);
    edit(world, |scope| scope.doomed.extend(children));
}

/// Notes that `children` could not be given to `parent`.
pub(crate) fn note_refused(world: &mut World, parent: Entity, children: &[Entity]) {
    if Scope::rule(world).is_some_and(|rule| rule.dooms(world, parent)) {
        edit(world, |scope| scope.doomed.extend(children));
    }
}

/// An entity to use in place of a dead parent. Its children land without a warning of Bevy's, and
/// die with it when the scope ends.
pub(crate) fn stand_in(world: &mut World) -> Entity {
    let known = edit(world, |scope| scope.stand_in).flatten();
    known
        .filter(|&it| world.entities().contains_spawned(it))
        .unwrap_or_else(|| {
            let stand_in = world.spawn_empty().id();
            edit(world, |scope| scope.stand_in = Some(stand_in));
            stand_in
        })
}

/// Marks the observer that finds orphans, so that the planner does not count it as a watcher. The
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
            && Scope::rule(&world).is_some()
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
