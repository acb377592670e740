//! A bar for each of the last frames: the time that the game's own thread was busy. Unlike the whole
//! frame, that does not wait for the screen or the GPU.

use std::{collections::VecDeque, time::Instant};

use bevy::prelude::*;

use crate::Side;

const BARS: usize = 300;
/// The milliseconds of the graph's height.
const TOP: f32 = 80.0;

#[derive(Resource)]
struct Frames {
    began: Instant,
    /// Milliseconds, oldest first.
    times: VecDeque<(f32, Side)>,
}

#[derive(Component)]
struct Bar(usize);

pub fn plugin(app: &mut App) {
    let (began, times) = (Instant::now(), vec![default(); BARS].into());
    app.insert_resource(Frames { began, times })
        .add_systems(Startup, lay_out)
        .add_systems(First, |mut it: ResMut<Frames>| it.began = Instant::now())
        .add_systems(Update, draw)
        .add_systems(Last, measure);
}

fn lay_out(mut commands: Commands) {
    let panel = Node {
        width: percent(100),
        height: percent(24),
        align_self: AlignSelf::End,
        align_items: AlignItems::End,
        ..default()
    };
    let caption = Node {
        position_type: PositionType::Absolute,
        top: px(4),
        left: px(8),
        ..default()
    };
    let bar = Node {
        flex_grow: 1.0,
        ..default()
    };
    let bars = SpawnIter((0..BARS).map(move |place| (Bar(place), bar.clone())));
    let caption = Spawn((Text::default(), TextFont::from_font_size(16.0), caption));
    let shade = BackgroundColor(Color::BLACK.with_alpha(0.85));
    commands.spawn((panel, shade, Children::spawn((bars, caption))));
}

fn measure(mut frames: ResMut<Frames>, side: Res<Side>) {
    let time = frames.began.elapsed().as_secs_f32() * 1e3;
    frames.times.pop_front();
    frames.times.push_back((time, *side));
}

fn draw(
    (frames, side, time): (Res<Frames>, Res<Side>, Res<Time<Real>>),
    bars: Query<(&Bar, &mut Node, &mut BackgroundColor)>,
    mut caption: Single<&mut Text>,
) {
    for (bar, mut node, mut colour) in bars {
        let (time, side) = frames.times[bar.0];
        node.height = percent(85.0 * (time / TOP).min(1.0));
        colour.0 = match side {
            Side::Lifecycle => Color::srgb(0.3, 0.85, 0.4),
            Side::Bevy => Color::srgb(0.95, 0.3, 0.25),
        };
    }
    let longest = |side: Side| {
        let times = frames.times.iter().filter(|it| it.1 == side).map(|it| it.0);
        format!("{} {:.0} ms", side.name(), times.fold(0.0, f32::max))
    };
    caption.0 = format!(
        "Now {} (space switches), at {:.0} fps. The main thread's longest: {}, {}",
        side.name(),
        1.0 / time.delta_secs().max(1e-3),
        longest(Side::Bevy),
        longest(Side::Lifecycle),
    );
}
