//! The source of a prefab's job.

use core::mem;

use bevy_asset::{AssetServer, Assets, LoadState};
use bevy_ecs::prelude::*;
use bevy_platform::cell::SyncCell;
use bevy_world_serialization::WorldAsset;

use super::{
    Prefab, Workshop,
    copier::{Copier, Site},
    instance::{Attempt, Instance, begin},
};
use crate::{
    buffer::Origin,
    compat::{dynamic_insert::Inserter, resident},
    report,
    stream::{Flow, Kind, Slice, Source, despawn_each},
};

pub(super) struct Model {
    pub(super) attempt: Attempt,
    pub(super) copier: Option<Box<Copier>>,
}

impl Model {
    /// How the job stands if the root has lost its prefab, or has begun another attempt.
    fn obsolete(&self, world: &World, root: Entity) -> Option<Flow> {
        match (world.get::<Prefab>(root), world.get::<Instance>(root)) {
            (Some(_), Some(it)) => (it.attempt != Some(self.attempt)).then_some(Flow::Ended),
            _ => Some(Flow::Failed),
        }
    }

    /// Lands one item. The error names the cause and the cure.
    fn advance(&mut self, mut site: Site) -> Result<Flow, String> {
        let copier = match &mut self.copier {
            Some(copier) if copier.is_for(site.asset) => copier,
            Some(_) => {
                // It has been reloaded, and its event is yet to come.
                begin(site.world, site.root);
                return Ok(Flow::Ended);
            }
            none => none.insert(Box::new(Copier::new(site.asset, site.world)?)),
        };
        let mut entities = copier.advance(&mut site);
        let (is_whole, has_failed) = (copier.items_left() == 0, copier.has_failed);
        let count = [entities.len(), 0];
        report::book(site.world, self.kind().site, count, 0, |_| String::new());
        match site.world.get_mut::<Instance>(site.root) {
            Some(mut instance) if instance.attempt == Some(self.attempt) => {
                instance.entities.append(&mut entities);
                instance.is_whole = is_whole && !has_failed;
                if has_failed {
                    return Err("one of its values has panicked as it was copied".to_owned());
                }
            }
            _ => despawn_each(site.world, entities),
        }
        Ok(if is_whole { Flow::Ended } else { Flow::More })
    }

    fn load_state(&self, world: &World) -> LoadState {
        let server = world.get_resource::<AssetServer>();
        server.map_or(LoadState::NotLoaded, |it| it.load_state(self.attempt.asset))
    }

    /// Why the world lacks the asset.
    fn absence(&self, world: &World) -> String {
        match self.load_state(world) {
            LoadState::Failed(error) => format!("it has failed to load: {error}. Check its file"),
            _ if world.contains_resource::<Assets<WorldAsset>>() => {
                "it has been removed. Keep it until `StreamedIn`".to_owned()
            }
            _ => "the app has no such assets. Add Bevy's `WorldSerializationPlugin`".to_owned(),
        }
    }

    /// Logs the cause once for the asset, and despawns what has landed.
    #[cold]
    fn fail(&self, world: &mut World, root: Entity, cause: &str, is_unfit: bool) -> Flow {
        let id = self.attempt.asset;
        let is_reported = Workshop::with(world, |it| {
            let fault = it.faults.entry(id).or_default();
            fault.is_unfit = is_unfit;
            mem::replace(&mut fault.is_reported, true)
        });
        if !is_reported {
            let path = world.get::<Prefab>(root).and_then(|it| it.path());
            let name = path.map_or_else(|| id.to_string(), ToString::to_string);
            log::error!("The `Prefab` of entity {root} cannot spawn `{name}`, because {cause}.");
        }
        let landed = (world.get_mut::<Instance>(root)).map(|mut it| mem::take(&mut it.entities));
        despawn_each(world, landed.unwrap_or_default());
        Flow::Failed
    }

    fn land_item(&mut self, world: &mut World, root: Entity, inserter: &mut Inserter) -> Flow {
        let outcome = world.try_resource_scope(|world, assets: Mut<Assets<WorldAsset>>| {
            let asset = &assets.get(self.attempt.asset)?.world;
            Some(self.advance(Site {
                world,
                asset,
                root,
                inserter,
            }))
        });
        match outcome.flatten() {
            Some(Ok(flow)) => flow,
            Some(Err(cause)) => self.fail(world, root, &cause, true),
            None => self.fail(world, root, &self.absence(world), false),
        }
    }
}

impl Source for Model {
    fn kind(&self) -> Kind {
        Kind::of::<Self>(Origin::named("Prefab").site("spawn a prefab", None))
    }

    fn len(&self) -> Option<usize> {
        Some(self.copier.as_ref().map_or(1, |it| it.items_left()))
    }

    fn is_ready(&self, world: &World, root: Entity) -> bool {
        let id = self.attempt.asset;
        let fault = || resident::get::<Workshop>(world)?.faults.get(&id);
        self.copier.is_some()
            || (world.get_resource::<Assets<WorldAsset>>()).is_none_or(|it| it.contains(id))
            || self.obsolete(world, root).is_some()
            || fault().is_some_and(|it| it.is_removed)
            || self.load_state(world).is_failed()
    }

    fn land(&mut self, world: &mut World, slice: &mut Slice) {
        let mut inserter = Workshop::with(world, |it| it.inserter.take())
            .unwrap_or_else(|| SyncCell::new(Inserter::default()));
        while slice.flow == Flow::More && slice.has_room() {
            if let Some(flow) = self.obsolete(world, slice.root) {
                slice.flow = flow;
                break;
            }
            slice.items += 1;
            slice.flow = self.land_item(world, slice.root, inserter.get());
        }
        Workshop::with(world, |it| it.inserter = Some(inserter));
    }
}
