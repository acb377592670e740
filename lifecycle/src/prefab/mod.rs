//! Models that are spawned by a job, in place of Bevy's `WorldAssetRoot`.
//!
//! Nothing is kept for an asset. Each instance reads the `layout` of its asset's archetypes, and a
//! `copier` then lands one entity after the other, each in one move.

mod copier;
mod instance;
mod layout;
mod model;

use bevy_app::App;
use bevy_asset::{AsAssetId, AssetId, Handle};
use bevy_camera::visibility::Visibility;
use bevy_derive::{Deref, DerefMut};
use bevy_ecs::{
    prelude::*,
    system::{ParamBuilder, QueryParamBuilder},
    template::FromTemplate,
};
use bevy_platform::{cell::SyncCell, collections::HashMap};
use bevy_reflect::prelude::*;
use bevy_transform::components::Transform;
use bevy_world_serialization::WorldAsset;

use self::instance::Instance;
use crate::{
    compat::{dynamic_insert::Inserter, resident},
    stream::{Stage, Work, allow_disabled},
};

/// Spawns a [`WorldAsset`], such as a glTF scene, under this entity. It stands in for Bevy's
/// `WorldAssetRoot`, and needs [`LifecyclePlugin`](crate::LifecyclePlugin).
///
/// It is a [job](crate::StreamExt): it waits for its asset, heeds the budget and its priority, and
/// ends with [`StreamedIn`](crate::StreamedIn) in place of `WorldInstanceReady`. Changing it, or
/// reloading its asset, replaces the entities. Removing it keeps those that have landed.
///
/// [The manual](crate::manual::prefabs) has an example, and what happens when an asset fails.
#[derive(
    Component, FromTemplate, Reflect, Clone, Debug, Default, Deref, DerefMut, PartialEq, Eq,
)]
#[reflect(Component, Clone, Debug, Default, PartialEq)]
#[require(Transform, Visibility, Instance)]
#[component(on_insert = instance::on_insert)]
pub struct Prefab(pub Handle<WorldAsset>);

impl From<Handle<WorldAsset>> for Prefab {
    fn from(handle: Handle<WorldAsset>) -> Self {
        Self(handle)
    }
}

impl AsAssetId for Prefab {
    type Asset = WorldAsset;

    fn as_asset_id(&self) -> AssetId<WorldAsset> {
        self.id()
    }
}

/// What a world keeps for all its prefabs.
#[derive(Resource, Default)]
struct Workshop {
    inserter: Option<SyncCell<Inserter>>,
    attempts: u32,
    /// Each is kept until its asset changes or goes.
    faults: HashMap<AssetId<WorldAsset>, Fault>,
}

impl Workshop {
    fn with<R>(world: &mut World, action: impl FnOnce(&mut Self) -> R) -> R {
        resident::with(world, action)
    }
}

#[derive(Default)]
struct Fault {
    is_reported: bool,
    /// The asset is there, and cannot be copied.
    is_unfit: bool,
    /// It has been removed while the game holds a handle, so nothing waits for it.
    is_removed: bool,
}

/// The plugin's part.
pub(crate) fn add(app: &mut App, jobs: Stage) {
    let (roots, it) = (QueryParamBuilder::new(allow_disabled), || ParamBuilder);
    let watch = (roots, it(), it(), it(), it(), it()).build_system(instance::watch);
    app.register_type::<Prefab>()
        .init_resource::<Workshop>()
        .add_systems(jobs.label, watch.before(Work));
}
