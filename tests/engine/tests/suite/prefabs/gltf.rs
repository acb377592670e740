//! A file with all that the glTF loader makes, through that loader.

use std::path::{Path, PathBuf};

use bevy::{
    animation::{AnimatedBy, AnimationTargetId},
    asset::io::embedded::EmbeddedAssetRegistry,
    world_serialization::WorldInstanceReady,
};
use lifecycle_engine::{Device, Mode, Picture, Setup, View};

use super::*;
use crate::folder;

/// An arm of two bones that bends and swells, with a lamp of each kind and a camera.
fn file() -> Vec<u8> {
    let floats = |all: &[f32]| Vec::from_iter(all.iter().flat_map(|it| it.to_le_bytes()));
    let corners = |x: f32, y: [f32; 3]| floats(&y.map(|y| [-x, y, 0.0, x, y, 0.0]).concat());
    let bind = [0.0, -100.0].map(|y| Mat4::from_translation(Vec3::Y * y).to_cols_array());
    let bend = [0.0, 1.2].map(|it| Quat::from_rotation_z(it).to_array());
    let bounds = |x, y| format!(r#""VEC3", "min": [-{x}, 0, 0], "max": [{x}, {y}, 0]"#);
    let (byte, float, plain) = (5121, 5126, |it| format!("{it:?}"));
    let accessors = [
        (
            corners(30.0, [0.0, 100.0, 200.0]),
            float,
            6,
            bounds(30, 200),
        ),
        (
            floats(&[[0.0, 0.0, 1.0]; 6].concat()),
            float,
            6,
            plain("VEC3"),
        ),
        (
            [0, 0, 0, 0, 1, 1].map(|it| [it, 0, 0, 0]).concat(),
            byte,
            6,
            plain("VEC4"),
        ),
        (
            floats(&[[1.0, 0.0, 0.0, 0.0]; 6].concat()),
            float,
            6,
            plain("VEC4"),
        ),
        (
            vec![0, 1, 2, 2, 1, 3, 2, 3, 4, 4, 3, 5],
            byte,
            12,
            plain("SCALAR"),
        ),
        (corners(40.0, [0.0; 3]), float, 6, bounds(40, 0)),
        (floats(&bind.concat()), float, 2, plain("MAT4")),
        (
            floats(&[0.0, 0.25]),
            float,
            2,
            r#""SCALAR", "min": [0], "max": [0.25]"#.into(),
        ),
        (floats(&bend.concat()), float, 2, plain("VEC4")),
        (floats(&[0.0, 1.0]), float, 2, plain("SCALAR")),
    ];
    let (mut data, mut views, mut lists) = (Vec::new(), Vec::new(), Vec::new());
    for (view, (bytes, component, count, kind)) in accessors.into_iter().enumerate() {
        let (start, len) = (data.len(), bytes.len());
        views.push(format!(
            r#"{{"buffer": 0, "byteOffset": {start}, "byteLength": {len}}}"#
        ));
        lists.push(format!(r#"{{"bufferView": {view}, "componentType": {component}, "count": {count}, "type": {kind}}}"#));
        data.extend(bytes);
    }
    let mut json = include_str!("arm.json")
        .replace(r#""ACCESSORS""#, &lists.join(","))
        .replace(r#""VIEWS""#, &views.join(","))
        .replace(r#""LENGTH""#, &data.len().to_string())
        .into_bytes();
    json.resize(json.len().next_multiple_of(4), b' ');
    let number = |it: usize| (it as u32).to_le_bytes();
    let header = [*b"glTF", number(2), number(28 + json.len() + data.len())].concat();
    let chunk = |kind: &[u8], bytes: &[u8]| [&number(bytes.len()), kind, bytes].concat();
    [header, chunk(b"JSON", &json), chunk(b"BIN\0", &data)].concat()
}

/// A game has Bevy's `reflect_auto_register` for this.
fn register(app: &mut App) {
    use bevy::{
        camera::{primitives::*, visibility::*, *},
        core_pipeline::tonemapping::{DebandDither, Tonemapping},
        gltf::*,
        light::{cascade::*, *},
        mesh::{morph::*, skinning::*},
        render::{camera::CameraRenderGraph, view::ColorGrading},
    };

    lifecycle_engine::model(app, 0);
    app.register_type::<(GltfExtras, GltfSceneName, GltfMeshName, GltfMaterialName)>()
        .register_type::<(
            SkinnedMesh,
            DynamicSkinnedMeshBounds,
            MorphWeights,
            MeshMorphWeights,
        )>()
        .register_type::<(AnimationPlayer, AnimationTargetId, AnimatedBy)>()
        .register_type::<(
            PointLight,
            SpotLight,
            DirectionalLight,
            Frustum,
            CubemapFrusta,
        )>()
        .register_type::<(
            Cascades,
            CascadesFrusta,
            CascadeShadowConfig,
            VisibleEntities,
        )>()
        .register_type::<(
            CascadesVisibleEntities,
            CubemapVisibleEntities,
            VisibleMeshEntities,
        )>()
        .register_type::<(
            Camera,
            Camera3d,
            Projection,
            RenderTarget,
            CameraRenderGraph,
            Msaa,
        )>()
        .register_type::<(
            CameraMainTextureUsages,
            Exposure,
            ColorGrading,
            Tonemapping,
            DebandDither,
        )>();
}

/// The description of the model, as it was when it was ready.
#[derive(Resource)]
struct Ready(Vec<String>);

fn start(world: &mut World, root: Entity) {
    world.insert_resource(Ready(describe(world, root)));
    let clip = world
        .resource::<Assets<AnimationClip>>()
        .ids()
        .next()
        .unwrap();
    let clip = world
        .resource_mut::<Assets<AnimationClip>>()
        .get_strong_handle(clip)
        .unwrap();
    let (graph, node) = AnimationGraph::from_clip(clip);
    let graph = AnimationGraphHandle(world.add_asset(graph));
    let mut players = world.query::<(Entity, &mut AnimationPlayer)>();
    let (entity, mut player) = players.single_mut(world).unwrap();
    player.play(node);
    world.entity_mut(entity).insert(graph);
}

#[test]
fn a_gltf_model_has_bevys_components_and_draws_the_same_pixels_in_each_frame_of_its_animation() {
    let [mut bevys, mut ours] = [Mode::Bevy, Mode::Trust].map(|mode| {
        let (device, view) = (Device::Software, View::Solid);
        let mut app = Setup {
            device,
            view,
            ..Setup::new(mode)
        }
        .build();
        register(&mut app);
        let files = app.world().resource::<EmbeddedAssetRegistry>();
        files.insert_asset(PathBuf::new(), Path::new("arm.glb"), file());
        let gltf: Handle<Gltf> = app.world().load_asset("embedded://arm.glb");
        while app
            .world()
            .resource::<AssetServer>()
            .load_state(&gltf)
            .is_loading()
        {
            app.update();
        }
        (0..8).for_each(|_| app.update());
        let scene = app
            .world()
            .resource::<Assets<Gltf>>()
            .get(&gltf)
            .unwrap()
            .scenes[0]
            .clone();

        let mut root = app.world_mut().spawn_empty();
        let start = move |root, mut commands: Commands| {
            commands.queue(move |it: &mut World| start(it, root))
        };
        root.observe(move |it: On<WorldInstanceReady>, commands: Commands| {
            start(it.entity, commands)
        });
        root.observe(move |it: On<StreamedIn>, commands: Commands| start(it.entity, commands));
        match mode {
            Mode::Bevy => root.insert(WorldAssetRoot(scene)),
            _ => root.insert(Prefab(scene)),
        };
        (app, gltf)
    });

    let (mut last, mut changes) = (Picture::of(&bevys.0), 0);
    for frame in 0..20 {
        bevys.0.update();
        ours.0.update();
        let expected = Picture::of(&bevys.0);
        Picture::of(&ours.0).assert_is(&expected, &folder(&format!("gltf-{frame}")));
        changes += usize::from(expected.distance(&last) > 5);
        last = expected;
    }
    assert!(changes >= 14, "the arm moves in {changes} frames");

    let [bevys, ours] = [&bevys.0, &ours.0].map(|it| it.world().resource::<Ready>().0.clone());
    for kind in [
        "SkinnedMesh",
        "MeshMorphWeights",
        "AnimatedBy",
        "GltfExtras",
        "SpotLight",
        "Camera3d",
    ] {
        assert!(bevys.iter().any(|it| it.contains(kind)), "{kind}");
    }
    let [bevys, ours] = [bevys, ours].map(|mut lines| {
        lines.sort();
        lines
    });
    assert_same(&bevys, &ours, "the components");
}
