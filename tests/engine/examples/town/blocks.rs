//! Loads the blocks ahead of the camera, and unloads those behind it.

use bevy::{platform::collections::HashMap, prelude::*};
use fastrand::Rng;
use lifecycle::{StreamBudget, StreamPriority, prelude::*};

use crate::{Side, art::Art};

/// In metres, and in houses.
pub const SIDE: f32 = 80.0;
const HOUSES: i32 = 7;
/// How many blocks there are to each side of the camera, and ahead of it.
const REACH: IVec2 = ivec2(3, 5);

pub fn plugin(app: &mut App) {
    app.add_systems(Update, (follow, nearest_first, keep_up).chain());
}

fn houses(
    block: IVec2,
    art: &Art,
) -> impl Iterator<Item = (Handle<WorldAsset>, Transform)> + use<> {
    let (mut dice, styles) = (
        Rng::with_seed((100 * block.y + block.x) as u64),
        art.houses.clone(),
    );
    (0..HOUSES * HOUSES).map(move |plot| {
        let plot = (ivec2(plot % HOUSES, plot / HOUSES) - HOUSES / 2).as_vec2() * 10.5;
        let at = Transform::from_xyz(plot.x + dice.f32(), 0.0, plot.y + dice.f32());
        (styles[dice.usize(..styles.len())].clone(), at)
    })
}

fn follow(
    mut commands: Commands,
    camera: Single<&Transform, With<Camera>>,
    side: Res<Side>,
    art: Res<Art>,
    mut blocks: Local<HashMap<IVec2, Entity>>,
) {
    let row = (camera.translation.z / SIDE).round() as i32;
    for (_, block) in blocks.extract_if(|at, _| at.y > row) {
        match *side {
            Side::Lifecycle => commands.entity(block).stream_out(),
            Side::Bevy => commands.entity(block).despawn(),
        }
    }
    for at in (row - REACH.y..=row).flat_map(|z| (-REACH.x..=REACH.x).map(move |x| ivec2(x, z))) {
        blocks.entry(at).or_insert_with(|| {
            let middle = Transform::from_xyz(at.x as f32 * SIDE, 0.0, at.y as f32 * SIDE);
            let mut block = commands.spawn((art.ground.clone(), middle, StreamPriority(0.0)));
            let houses = houses(at, &art);
            match *side {
                Side::Lifecycle => block.stream_in(houses.map(|(model, at)| (Prefab(model), at))),
                Side::Bevy => block.with_children(|block| {
                    houses.for_each(|(model, at)| _ = block.spawn((WorldAssetRoot(model), at)));
                }),
            };
            block.id()
        });
    }
}

fn nearest_first(
    blocks: Query<(&Transform, &mut StreamPriority)>,
    camera: Single<&Transform, With<Camera>>,
) {
    for (middle, mut priority) in blocks {
        priority.0 = -middle.translation.distance(camera.translation);
    }
}

/// The longer a frame is, the further the camera flies in it, and the more houses it needs.
fn keep_up(mut budget: ResMut<StreamBudget>, time: Res<Time>) {
    *budget = StreamBudget::Time(time.delta() / 8);
}
