//! Copies an asset's entities into the game, a slice at a time.
//!
//! They go depth first. An entity that another one names is *owed*: it is spawned empty at once, and
//! gets its components before the slice ends, after its ancestors.

use core::mem;

use bevy_ecs::{
    entity::{EntityHashMap, SceneEntityMapper},
    prelude::*,
    resource::IS_RESOURCE,
    world::WorldId,
};
use smallvec::SmallVec;

use super::layout::{self, Layout, Part};
use crate::{
    apply::catch,
    compat::dynamic_insert::{Inserter, Values},
};

/// A slice ends after so many entities, once none is owed.
const SLICE: usize = 64;

/// How far one instance has got.
pub(super) struct Copier {
    asset: WorldId,
    layout: Layout,
    /// The entities whose turn is to come, the next one last. Some are there twice.
    stack: Vec<Entity>,
    /// How many have not had their turn.
    left: usize,
    twins: Twins,
}

/// The game's entity for each of the asset's.
#[derive(Default)]
struct Twins {
    all: EntityHashMap<Twin>,
    owed: Vec<Entity>,
    /// Those that have been spawned in this slice.
    new: Vec<Entity>,
}

struct Twin {
    id: Entity,
    is_filled: bool,
    has_had_turn: bool,
}

/// What a slice works with.
pub(super) struct Site<'a> {
    pub(super) world: &'a mut World,
    pub(super) asset: &'a World,
    pub(super) root: Entity,
    pub(super) inserter: &'a mut Inserter,
}

impl Copier {
    pub(super) fn new(asset: &World, world: &mut World) -> Result<Self, String> {
        // Those that no parent lists get their turn in the end.
        let (mut stack, mut tops) = (Vec::new(), Vec::new());
        let child_of = asset.component_id::<ChildOf>();
        for archetype in layout::archetypes(asset) {
            let has_parent = child_of.is_some_and(|it| archetype.contains(it));
            let list = if has_parent { &mut stack } else { &mut tops };
            list.extend(archetype.entities().iter().map(|it| it.id()));
        }
        stack.extend(tops.iter().rev());
        Ok(Self {
            asset: asset.id(),
            layout: Layout::new(asset, world)?,
            left: stack.len(),
            twins: Twins {
                all: EntityHashMap::with_capacity(stack.len()),
                ..Twins::default()
            },
            stack,
        })
    }

    pub(super) fn is_for(&self, asset: &World) -> bool {
        self.asset == asset.id()
    }

    pub(super) fn slices_left(&self) -> usize {
        self.left.div_ceil(SLICE)
    }

    /// Lands the next slice, and returns the entities that it has spawned.
    pub(super) fn advance(&mut self, site: &mut Site) -> Vec<Entity> {
        self.twins.new.reserve(self.left.min(SLICE));
        let end = self.left.saturating_sub(SLICE);
        while self.left > end {
            match self.stack.pop() {
                Some(next) => self.take_turn(site, next),
                None => self.left = 0,
            }
            while let Some(owed) = self.twins.owed.pop() {
                self.fill_with_ancestors(site, owed);
            }
        }
        mem::take(&mut self.twins.new)
    }

    fn take_turn(&mut self, site: &mut Site, source: Entity) {
        let Some(entity) = member(site.asset, source) else {
            return;
        };
        let twin = self.twins.of(site.world, source);
        if mem::replace(&mut twin.has_had_turn, true) {
            return;
        }
        self.left -= 1;
        (self.stack).extend(entity.get::<Children>().into_iter().flatten().rev());
        match twin.is_filled {
            true => make_youngest(site.world, twin.id),
            false => self.fill_with_ancestors(site, source),
        }
    }

    fn fill_with_ancestors(&mut self, site: &mut Site, source: Entity) {
        let (mut line, mut parent) = (SmallVec::<[_; 4]>::new(), site.root);
        let mut next = member(site.asset, source);
        while let Some(entity) = next {
            let twin = self.twins.of(site.world, entity.id());
            if mem::replace(&mut twin.is_filled, true) {
                // A cycle is cut, and hung under the root.
                if line.iter().all(|&(_, id)| id != twin.id) {
                    parent = twin.id;
                }
                break;
            }
            line.push((entity, twin.id));
            next = (entity.get::<ChildOf>()).and_then(|it| member(site.asset, it.parent()));
        }
        for (source, id) in line.into_iter().rev() {
            self.fill(site, source, id, parent);
            parent = id;
        }
    }

    fn fill(&mut self, site: &mut Site, source: EntityRef, id: Entity, parent: Entity) {
        let mut is_linked = false;
        let gather = |values: &mut Values| {
            self.copy(site.asset, source, values);
            values.push(ChildOf(parent));
            if let Some(children) = source.get::<Children>() {
                values.push(Children::with_capacity(children.len()));
            }
            is_linked = true;
            link(values.world, parent, id);
        };
        // The game may have despawned either.
        if [id, parent]
            .iter()
            .all(|&it| site.world.entities().contains_spawned(it))
        {
            catch(site.world, |world| site.inserter.insert(world, id, gather));
        }
        if !is_linked {
            catch(site.world, |world| _ = world.try_despawn(id));
        }
    }

    fn copy(&mut self, asset: &World, source: EntityRef, values: &mut Values) {
        for part in self.layout.parts(source.archetype()) {
            match part {
                Part::Cloned(clone) => clone(source, values),
                Part::Reflected(part) => {
                    let (world, twins) = (&mut *values.world, &mut self.twins);
                    if let Some(mut value) = part.copy(source, world) {
                        part.map_entities(
                            &mut *value,
                            &mut Mapper {
                                world,
                                asset,
                                twins,
                            },
                        );
                        values.push_reflected(part.id, value);
                    }
                }
            }
        }
    }
}

/// An entity of the asset, unless it is a resource.
fn member(asset: &World, source: Entity) -> Option<EntityRef<'_>> {
    (asset.get_entity(source).ok()).filter(|it| !it.contains_id(IS_RESOURCE))
}

/// This comes before the child's `ChildOf`, so that what its observers do finds both in place.
fn link(world: &mut World, parent: Entity, child: Entity) {
    let mut parent = world.entity_mut(parent);
    match parent.get_mut::<Children>() {
        Some(mut children) => children.collection_mut_risky().push(child),
        None => _ = parent.insert(Children::from_collection_risky(vec![child])),
    }
}

/// Gives a child that has landed before its turn its place among its siblings.
fn make_youngest(world: &mut World, child: Entity) {
    let parent = world.get(child).map(ChildOf::parent);
    if let Some(mut children) = parent.and_then(|it| world.get_mut::<Children>(it))
        && let Some(place) = children.iter().rposition(|it| it == child)
    {
        children.collection_mut_risky()[place..].rotate_left(1);
    }
}

impl Twins {
    fn of(&mut self, world: &mut World, source: Entity) -> &mut Twin {
        self.all.entry(source).or_insert_with(|| {
            let id = world.spawn_empty().id();
            self.new.push(id);
            Twin::new(id)
        })
    }
}

impl Twin {
    fn new(id: Entity) -> Self {
        Self {
            id,
            is_filled: false,
            has_had_turn: false,
        }
    }
}

struct Mapper<'a> {
    world: &'a mut World,
    asset: &'a World,
    twins: &'a mut Twins,
}

impl EntityMapper for Mapper<'_> {
    fn get_mapped(&mut self, source: Entity) -> Entity {
        if let Some(twin) = self.twins.all.get(&source) {
            return twin.id;
        }
        if member(self.asset, source).is_some() {
            self.twins.owed.push(source);
            return self.twins.of(self.world, source).id;
        }
        let as_bevy = |_: &mut World, it: &mut SceneEntityMapper| it.get_mapped(source);
        let dead = SceneEntityMapper::world_scope(&mut EntityHashMap::new(), self.world, as_bevy);
        self.set_mapped(source, dead);
        dead
    }

    fn set_mapped(&mut self, source: Entity, target: Entity) {
        self.twins.all.entry(source).or_insert(Twin::new(target));
    }
}
