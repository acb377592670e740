//! What a root has spawned of its asset, and the job that spawns it.

use core::mem;

use bevy_asset::{AssetId, AssetServer, Assets, LoadState};
use bevy_ecs::{
    change_detection::Tick, entity_disabling::DefaultQueryFilters, lifecycle::HookContext,
    prelude::*, world::DeferredWorld,
};
use bevy_platform::{cell::SyncCell, collections::HashSet};
use bevy_world_serialization::WorldAsset;

use super::{
    Prefab,
    copier::{Copier, Site},
};
use crate::{
    apply::{catch, despawn_entity},
    buffer::Origin,
    compat::{dynamic_insert::Inserter, resident},
    report,
    stream::{self, Flow, Kind, Slice, Source},
};

/// The entities of a root's prefab.
#[derive(Component, Default)]
#[component(clone_behavior = Ignore)]
pub(crate) struct Instance {
    /// Its asset, and the last change to the `Prefab` before it was begun.
    pub(super) origin: Option<(AssetId<WorldAsset>, Tick)>,
    pub(super) is_whole: bool,
    /// How often it has been begun.
    attempt: u32,
    entities: Vec<Entity>,
}

/// What a world keeps for all its prefabs.
#[derive(Resource)]
pub(crate) struct Workshop {
    inserter: SyncCell<Inserter>,
    /// The assets whose fault has been logged, until they change or go.
    reported: HashSet<AssetId<WorldAsset>>,
    /// Those that have been removed while the game holds a handle. Nothing waits for them.
    pub(super) removed: HashSet<AssetId<WorldAsset>>,
}

impl Default for Workshop {
    fn default() -> Self {
        Self {
            inserter: SyncCell::new(Inserter::default()),
            reported: HashSet::new(),
            removed: HashSet::new(),
        }
    }
}

impl Workshop {
    /// Returns whether the asset has had a fault.
    pub(super) fn forget(&mut self, id: AssetId<WorldAsset>) -> bool {
        self.removed.remove(&id);
        self.reported.remove(&id)
    }
}

/// As in Bevy, nothing happens in an asset's own world, nor while the root is disabled.
pub(super) fn on_insert(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let filters = world.get_resource::<DefaultQueryFilters>().into_iter();
    let is_disabled =
        (filters.flat_map(|it| it.disabling_ids())).any(|id| world.entity(entity).contains_id(id));
    let is_game = world.contains_resource::<AssetServer>();
    if is_game && !is_disabled {
        world
            .commands()
            .queue(move |it: &mut World| begin(it, entity));
    }
}

/// Despawns the root's instance, and starts a job for a new one.
pub(super) fn begin(world: &mut World, root: Entity) {
    let Ok(mut entity) = world.get_entity_mut(root) else {
        return;
    };
    let origin = (entity.get_ref::<Prefab>()).map(|it| (it.id(), it.last_changed()));
    let Some(mut instance) = entity.get_mut::<Instance>().filter(|_| origin.is_some()) else {
        return;
    };
    let attempt = instance.attempt.wrapping_add(1);
    let new = Instance {
        origin,
        attempt,
        ..Instance::default()
    };
    let old = mem::replace(&mut *instance, new);
    let copier = None;
    stream::load(entity, Box::new(Model { attempt, copier }));
    despawn(world, old.entities);
}

/// The newest goes first, since Bevy searches a list of children from its back.
fn despawn(world: &mut World, entities: Vec<Entity>) {
    for entity in entities.into_iter().rev() {
        catch(world, |world| _ = despawn_entity(world, entity));
    }
}

/// The source of a prefab's job. An item is one of the copier's slices.
struct Model {
    attempt: u32,
    copier: Option<Box<Copier>>,
}

impl Model {
    /// The asset to spawn, unless the root has lost its prefab, or has begun another attempt.
    fn asset(&self, world: &World, root: Entity) -> Option<AssetId<WorldAsset>> {
        let root = world.get_entity(root).ok();
        let instance = root
            .filter(|it| it.contains::<Prefab>())?
            .get::<Instance>()?;
        Some(
            instance
                .origin
                .filter(|_| instance.attempt == self.attempt)?
                .0,
        )
    }

    /// Lands one item. The error names the cause and the cure.
    fn advance(&mut self, site: &mut Site) -> Result<usize, String> {
        let copier = match &mut self.copier {
            Some(copier) => copier,
            none => none.insert(Box::new(Copier::new(site.asset, site.world)?)),
        };
        let (mut entities, is_whole) = (copier.advance(site), copier.slices_left() == 0);
        let count = entities.len();
        match site.world.get_mut::<Instance>(site.root) {
            Some(mut instance) if instance.attempt == self.attempt => {
                instance.entities.append(&mut entities);
                instance.is_whole = is_whole;
            }
            _ => despawn(site.world, entities),
        }
        Ok(count)
    }

    /// Lands one item, with the assets taken out of the world.
    fn land_item(
        &mut self,
        world: &mut World,
        root: Entity,
        id: AssetId<WorldAsset>,
    ) -> Result<Flow, String> {
        let outcome = world.try_resource_scope(|world, assets: Mut<Assets<WorldAsset>>| {
            let asset = &assets.get(id)?.world;
            if self.copier.as_ref().is_some_and(|it| !it.is_for(asset)) {
                // It has been reloaded, and its event is yet to come.
                begin(world, root);
                return Some(Ok(0));
            }
            let swap = |world: &mut World, new| {
                resident::with(world, |it: &mut Workshop| {
                    mem::replace(it.inserter.get(), new)
                })
            };
            let mut inserter = swap(world, Inserter::default());
            let outcome = self.advance(&mut Site {
                world,
                asset,
                root,
                inserter: &mut inserter,
            });
            swap(world, inserter);
            Some(outcome)
        });
        let entities = outcome
            .flatten()
            .unwrap_or_else(|| Err(absence(world, id)))?;
        report::book(world, self.kind().site, [entities, 0], 0, |_| String::new());
        Ok(if self.len() == Some(0) {
            Flow::Ended
        } else {
            Flow::More
        })
    }
}

impl Source for Model {
    fn kind(&self) -> Kind {
        Kind::of::<Self>(Origin::UNKNOWN.site("spawn a prefab", None))
    }

    fn len(&self) -> Option<usize> {
        Some(self.copier.as_ref().map_or(1, |it| it.slices_left()))
    }

    fn is_ready(&self, world: &World, root: Entity) -> bool {
        let Some(id) = self.asset(world, root).filter(|_| self.copier.is_none()) else {
            return true;
        };
        let assets = world.get_resource::<Assets<WorldAsset>>();
        assets.is_none_or(|it| it.contains(id))
            || resident::get::<Workshop>(world).is_some_and(|it| it.removed.contains(&id))
            || load_state(world, id).is_failed()
    }

    fn land(&mut self, world: &mut World, slice: &mut Slice) {
        while slice.flow == Flow::More && slice.has_room() {
            let Some(id) = self.asset(world, slice.root) else {
                let is_replaced = world.get::<Prefab>(slice.root).is_some();
                return slice.flow = if is_replaced {
                    Flow::Ended
                } else {
                    Flow::Failed
                };
            };
            slice.items += 1;
            slice.flow = (self.land_item(world, slice.root, id))
                .unwrap_or_else(|cause| fail(world, slice.root, id, &cause));
        }
    }
}

fn load_state(world: &World, id: AssetId<WorldAsset>) -> LoadState {
    (world.get_resource::<AssetServer>()).map_or(LoadState::NotLoaded, |it| it.load_state(id))
}

/// Why the world lacks an asset.
fn absence(world: &World, id: AssetId<WorldAsset>) -> String {
    match load_state(world, id) {
        LoadState::Failed(error) => {
            format!("it has failed to load: {error}. Check its path and its file")
        }
        _ if world.contains_resource::<Assets<WorldAsset>>() => {
            "it has been removed. Keep it until `StreamedIn`".to_owned()
        }
        _ => "the app has no such assets. Add Bevy's `WorldSerializationPlugin`".to_owned(),
    }
}

/// Logs the cause once for the asset, and despawns what has landed.
#[cold]
fn fail(world: &mut World, root: Entity, id: AssetId<WorldAsset>, cause: &str) -> Flow {
    if resident::with(world, |it: &mut Workshop| it.reported.insert(id)) {
        let path = world.get::<Prefab>(root).and_then(|it| it.path());
        let name = path.map_or_else(|| id.to_string(), ToString::to_string);
        log::error!("The `Prefab` of entity {root} cannot spawn `{name}`, because {cause}.");
    }
    let landed = (world.get_mut::<Instance>(root)).map(|mut it| mem::take(&mut it.entities));
    despawn(world, landed.unwrap_or_default());
    Flow::Failed
}
