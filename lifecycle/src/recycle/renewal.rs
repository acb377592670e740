//! Makes a retired entity as good as new.
//!
//! It first sheds what it has gained, while it still has its old value. What its bundle only requires
//! is left in place if none of that has changed since the life began. Otherwise all of it is removed,
//! and the insert of the new value has Bevy construct it again.

use bevy_ecs::{
    archetype::ArchetypeId,
    change_detection::MAX_CHANGE_AGE,
    component::ComponentId,
    observer::{ObservedBy, ObserverDescriptor},
    prelude::*,
};
use bevy_platform::collections::HashMap;

use super::{Body, Flaw, LifeId, Refusal, Roster, is_watched, watched};
use crate::{
    apply::{Audience, audience_at, catch, despawn_now},
    compat::{
        components::{Ids, info, those, with_required},
        engine::{self, Care, Reset},
        moments::Moments,
        overwrite::mark_added,
        relations,
    },
};

/// What that takes for the entities of one archetype, which were given the same components.
pub(super) struct Renewal {
    /// The components that stay, or come back with the new value.
    own: Ids,
    /// Those of them that the engine's table lacks.
    unknown: Ids,
    /// Those that the entity lacks.
    lost: Ids,
    /// Those that the bundle only requires, and the part of them that may have to be made anew.
    required: Ids,
    pub(super) remade: Ids,
    resets: Vec<Reset>,
    /// What the engine has added and keeps up to date, and `Children`.
    pub(super) kept: Vec<ComponentId>,
    gained: Ids,
    /// The lists of the entities that die with it.
    lists: Ids,
    /// How many entries its `VisibilityClass` may have.
    pub(super) classes: usize,
    /// Whether it is from `with_child`. The queues of its own children may have had their turn then.
    is_child: bool,
    /// For this flush: whether a trusted watcher may have set the entity up, and which archetypes of
    /// children nobody would miss.
    is_set_up: bool,
    quiet: HashMap<ArchetypeId, bool>,
}

impl Renewal {
    pub(super) fn new(body: &Body, is_child: bool) -> Self {
        let (world, archetype, given) = (body.world, body.archetype, body.given);
        let (held, bundle) = (archetype.components(), with_required(world, given));
        let care = |id| engine::care(world, id);
        let has = |name: &str| bundle.iter().any(|&id| engine::is_named(world, id, name));
        let is_kept = |id| matches!(care(id), Some(Care::Kept(applies, _)) if applies(&has));
        let mut kept = those(held, |id| !bundle.contains(&id) && is_kept(id));
        let own = with_required(world, &[&*bundle, &kept].concat());
        let mut required = those(&bundle, |id| !given.contains(&id));
        let resets = (required.iter().chain(&kept)).filter_map(|&id| match care(id)? {
            Care::Required(reset) => reset,
            Care::Kept(_, reset) => reset.filter(|_| kept.contains(&id)),
            _ => None,
        });
        let resets = resets.collect();
        let remade = those(&required, |id| {
            info(world, id).layout().size() > 0 && !matches!(care(id), Some(Care::Required(_)))
        });
        // Its children may be reused with it, and then never leave.
        let children = (world.component_id::<Children>()).filter(|&id| archetype.contains(id));
        kept.extend(children);
        required.extend(children);
        let lists = relations::linked_lists(world, archetype);
        Self {
            unknown: those(&own, |id| care(id).is_none()),
            lost: those(&bundle, |id| !archetype.contains(id)),
            gained: those(held, |id| !own.contains(&id) && Some(id) != children),
            lists: lists.map(|it| it.0).collect(),
            classes: those(&own, |id| engine::adds_class(world, id)).len(),
            is_child,
            is_set_up: false,
            quiet: HashMap::new(),
            kept: kept.into_vec(),
            own,
            required,
            remade,
            resets,
        }
    }

    /// Asks who watches now.
    pub(super) fn begin_flush(&mut self, world: &World) {
        self.is_set_up = is_heard(world, Moments::ADD, &self.unknown);
        self.quiet.clear();
    }

    /// What keeps all of these entities from being reused.
    pub(super) fn flaw(&self, world: &World) -> Option<Flaw> {
        let found = |refusal, ids: Ids| (!ids.is_empty()).then(|| Flaw(refusal, ids));
        let is_remembered = |id| engine::remembers(world, id);
        // A removal stands in for the despawn of what it has gained.
        let is_missed = |id| {
            !self.lists.contains(&id)
                && audience_at(world, Moments::DESPAWN, &[id]) == Audience::Anybody
        };
        // Those who have seen a component go do not expect it back: the renderer, for one.
        let is_for_good = |id| {
            info(world, id).relationship_accessor().is_none()
                && (!self.unknown.contains(&id) || is_heard(world, !Moments::REPLACEMENT, &[id]))
        };
        // The engine's own trusted watchers may be skipped only where the table says so.
        let acts_once =
            |id| engine::is_bevys(world, id) && is_heard(world, !Moments::REPLACEMENT, &[id]);
        (watched(world, &self.own).or_else(|| watched(world, &self.lists)))
            .or_else(|| found(Refusal::Watched, those(&self.gained, is_missed)))
            .or_else(|| found(Refusal::Linked, those(&self.gained, is_remembered)))
            .or_else(|| found(Refusal::Linked, those(&self.own, is_remembered)))
            .or_else(|| found(Refusal::Lost, those(&self.lost, is_for_good)))
            .or_else(|| found(Refusal::Gained, those(&self.unknown, acts_once)))
    }

    /// The components to name if single entities have been refused.
    pub(super) fn suspects(&self, world: &World) -> Ids {
        let set_up = those(&self.unknown, |id| is_heard(world, Moments::ADD, &[id]));
        match set_up.is_empty() {
            true => self.gained.clone(),
            false => set_up,
        }
    }

    /// Finds what keeps one of them from being reused. One that has shed has `spared` some children.
    pub(super) fn check(
        &self,
        world: &World,
        id: Entity,
        spared: Option<usize>,
    ) -> Option<Refusal> {
        if !self.is_set_up && self.classes == 0 && !self.must_shed() {
            return None;
        }
        let entity = world.entity(id);
        // Bevy cannot take one entity from an observer, and no removal is a despawn to it.
        let observers = entity.get().into_iter().flat_map(ObservedBy::get);
        let mut observers = observers.filter_map(|&it| world.get(it).map(Observer::descriptor));
        let is_tied = |it: &ObserverDescriptor| {
            it.entities() != [id] || it.event_keys().iter().any(Moments::include)
        };
        if observers.any(is_tied) {
            return Some(Refusal::Linked);
        }
        // Any difference may be the work of a watcher that would not run again.
        let undoes_setup = || self.must_shed() || self.is_touched(world, id);
        // A watcher of the shedding may add something.
        let children = || entity.get().map_or(0, |it: &Children| it.len());
        let regained = spared.is_some_and(|it| !self.gained.is_empty() || children() > it);
        (engine::classes(entity) > self.classes || (self.is_set_up && undoes_setup()) || regained)
            .then_some(Refusal::Gained)
    }

    pub(super) fn must_shed(&self) -> bool {
        !self.gained.is_empty() || !self.lists.is_empty()
    }

    /// Removes what an entity has gained, and ends what would die with it. A child from `with_child`
    /// goes to its own queue, unless somebody would see it outlive its parent's value. Returns how many.
    pub(super) fn shed(&mut self, world: &mut World, id: Entity, spare: &mut Vec<Entity>) -> usize {
        let (entity, mut doomed) = (world.entity(id), Vec::new());
        let children = world.component_id::<Children>();
        spare.clear();
        let others = self.lists.iter().filter(|&&it| Some(it) != children);
        doomed.extend(others.flat_map(|&it| relations::sources(world, id, it)));
        for &child in entity.get::<Children>().into_iter().flatten() {
            match !self.is_child && self.is_quiet(world, child) {
                true => spare.push(child),
                false => doomed.push(child),
            }
        }
        let quiet = spare.len();
        Roster::retire_own(world, spare, true);
        let spared = quiet - spare.len();
        doomed.append(spare);
        if !doomed.is_empty() {
            despawn_now(world, doomed);
        }
        if !self.gained.is_empty() && world.entities().contains_spawned(id) {
            let gained = &self.gained;
            catch(world, |it| _ = it.entity_mut(id).remove_by_ids(gained));
        }
        spared
    }

    fn is_quiet(&mut self, world: &World, child: Entity) -> bool {
        let Ok(child) = world.get_entity(child) else {
            return false;
        };
        let archetype = child.archetype();
        *self.quiet.entry(archetype.id()).or_insert_with(|| {
            let is_leaf = relations::linked_lists(world, archetype).next().is_none();
            is_leaf && !is_watched(world, archetype.components())
        })
    }

    /// Whether a component that it requires may differ from a new one, or any is missing.
    #[inline]
    pub(super) fn is_touched(&self, world: &World, entity: Entity) -> bool {
        if self.remade.is_empty() || !self.lost.is_empty() {
            return !self.lost.is_empty();
        }
        let entity = world.entity(entity);
        let born = entity.get_change_ticks::<LifeId>().map(|it| it.added);
        // Bevy makes all very old ticks alike.
        let born = born
            .filter(|it| world.read_change_tick().get().wrapping_sub(it.get()) < MAX_CHANGE_AGE);
        (self.remade.iter())
            .any(|&id| entity.get_change_ticks_by_id(id).map(|it| it.changed) != born)
    }

    /// Brings what has stayed on an entity to the start of a life.
    #[inline]
    pub(super) fn renew(&self, world: &mut World, entity: Entity) {
        if !self.required.is_empty() {
            mark_added(world, entity, &self.required);
        }
        if !self.resets.is_empty()
            && let Ok(mut entity) = world.get_entity_mut(entity)
        {
            self.resets.iter().for_each(|reset| reset(&mut entity));
        }
    }
}

fn is_heard(world: &World, moments: Moments, components: &[ComponentId]) -> bool {
    audience_at(world, moments, components) != Audience::Nobody
}
