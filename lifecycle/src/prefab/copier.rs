//! Copies an asset's entities into the game, one item of its job at a time.
//!
//! They go depth first. An entity that another one names is *owed*: it is spawned empty at once, and
//! gets its components before the item ends, after its ancestors.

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

/// An item ends after so many entities, once none is owed.
const ITEM: usize = 64;

/// How far one instance has got.
pub(super) struct Copier {
    asset: WorldId,
    layout: Layout,
    /// The entities whose turn is to come, the next one last. Some are there twice.
    stack: Vec<Entity>,
    /// How many have not had their turn.
    left: usize,
    twins: Twins,
    /// Parents without `Children`, and their children. As in Bevy, the root gets its list last.
    unlisted: Vec<[Entity; 2]>,
    /// Whether a value has panicked as it was copied.
    pub(super) has_failed: bool,
}

/// The game's entity for each of the asset's.
#[derive(Default)]
struct Twins {
    all: EntityHashMap<Twin>,
    owed: Vec<Entity>,
    /// Those that have been spawned in this item.
    new: Vec<Entity>,
}

struct Twin {
    id: Entity,
    is_filled: bool,
    has_had_turn: bool,
}

/// What an item works with.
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
        let mut twins = Twins::default();
        twins.all.reserve(stack.len());
        Ok(Self {
            asset: asset.id(),
            layout: Layout::new(asset, world)?,
            left: stack.len(),
            twins,
            stack,
            unlisted: Vec::new(),
            has_failed: false,
        })
    }

    pub(super) fn is_for(&self, asset: &World) -> bool {
        self.asset == asset.id()
    }

    pub(super) fn items_left(&self) -> usize {
        self.left.div_ceil(ITEM)
    }

    /// Lands the next item, and returns the entities that it has spawned.
    pub(super) fn advance(&mut self, site: &mut Site) -> Vec<Entity> {
        self.twins.new.reserve(self.left.min(ITEM));
        let end = self.left.saturating_sub(ITEM);
        while self.left > end {
            match self.stack.pop() {
                Some(next) => self.take_turn(site, next),
                None => self.left = 0,
            }
            while let Some(owed) = self.twins.owed.pop() {
                self.fill_with_ancestors(site, owed);
            }
        }
        for [parent, child] in self.unlisted.drain(..) {
            catch(site.world, |world| list(world, parent, child));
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
        // The game may have despawned either.
        let is_alive = |it| site.world.entities().contains_spawned(it);
        if !is_alive(id) || !is_alive(parent) {
            catch(site.world, |world| _ = world.try_despawn(id));
            return;
        }
        let mut is_copied = false;
        let gather = |values: &mut Values| {
            self.copy(site.asset, source, values);
            is_copied = true;
            values.push(ChildOf(parent));
            if let Some(children) = source.get::<Children>() {
                values.push(Children::with_capacity(children.len()));
            }
            // This comes first, so that what its observers do finds both ends in place.
            match values.world.get_mut::<Children>(parent) {
                Some(mut children) => children.collection_mut_risky().push(id),
                None => self.unlisted.push([parent, id]),
            }
        };
        catch(site.world, |world| site.inserter.insert(world, id, gather));
        self.has_failed |= !is_copied;
    }

    fn copy(&mut self, asset: &World, source: EntityRef, values: &mut Values) {
        for part in self.layout.parts(source.archetype()) {
            match part {
                Part::Cloned(clone) => clone(source, values),
                Part::Reflected(part) => {
                    let (world, twins) = (&mut *values.world, &mut self.twins);
                    let mut value = part.copy(source, world);
                    let mut mapper = Mapper {
                        world,
                        asset,
                        twins,
                    };
                    part.map_entities(&mut *value, &mut mapper);
                    values.push_reflected(part.id, value);
                }
            }
        }
    }
}

/// An entity of the asset, unless it is a resource.
fn member(asset: &World, source: Entity) -> Option<EntityRef<'_>> {
    (asset.get_entity(source).ok()).filter(|it| !it.contains_id(IS_RESOURCE))
}

/// Does what the hook of the child's `ChildOf` would have done, unless an observer has changed that.
fn list(world: &mut World, parent: Entity, child: Entity) {
    if world.get(child) != Some(&ChildOf(parent)) {
        return;
    }
    let Ok(mut parent) = world.get_entity_mut(parent) else {
        world.despawn(child);
        return;
    };
    match parent.get_mut::<Children>() {
        Some(children) if children.contains(&child) => {}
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
