//! Which chunks the ship needs, and the thread that generates them.

use std::{
    sync::mpsc::{self, Receiver, Sender},
    thread,
};

use bevy_ecs::prelude::*;
use bevy_math::prelude::*;
use bevy_platform::{cell::SyncCell, collections::HashSet};
use bevy_transform::prelude::*;

use crate::{
    archetypes::{Enemy, Ground, Ship},
    rules::{dice, guards},
};

/// The side of a chunk, in tiles.
const SIDE: i32 = 64;
/// How many chunks are loaded to each side of the ship, and above and below it.
const REACH: IVec2 = IVec2::new(3, 2);

/// A chunk that is ready to be spawned.
pub struct Chunk {
    /// In chunks.
    at: IVec2,
    pub transform: Transform,
    pub tiles: Vec<(Ground, Transform)>,
    enemies: Vec<Enemy>,
}

impl Chunk {
    pub fn middle(corner: &Transform) -> Vec3 {
        corner.translation + vec3(0.5, 0.5, 0.0) * SIDE as f32
    }
}

#[derive(Resource)]
pub struct Loader {
    /// The chunk that the ship is over.
    centre: IVec2,
    /// The chunks that are in the world or on their way.
    wanted: HashSet<IVec2>,
    ready: Vec<Chunk>,
    roots: Vec<(IVec2, Entity)>,
    pub tiles_left_behind: usize,
    requests: Sender<IVec2>,
    replies: SyncCell<Receiver<Chunk>>,
}

impl Loader {
    /// The thread ends when the loader is dropped.
    pub fn start(seed: u64) -> Self {
        let ((requests, inbox), (outbox, replies)) = (mpsc::channel(), mpsc::channel());
        thread::spawn(move || (inbox.iter()).try_for_each(|at| outbox.send(generate(seed, at))));
        Self {
            centre: IVec2::ZERO,
            wanted: HashSet::new(),
            ready: Vec::new(),
            roots: Vec::new(),
            tiles_left_behind: 0,
            requests,
            replies: SyncCell::new(replies),
        }
    }

    /// Blocks until the thread has made all that was asked of it.
    pub fn wait(&mut self) {
        let missing = self.wanted.len() - self.ready.len() - self.roots.len();
        self.ready.extend(self.replies.get().iter().take(missing));
    }

    /// The enemies of the chunks that are ready.
    pub fn new_enemies(&mut self) -> impl Iterator<Item = Enemy> {
        (self.ready.iter_mut()).flat_map(|chunk| chunk.enemies.drain(..))
    }

    /// Hands each chunk that is ready to `spawn`, which returns its root.
    pub fn spawn_ready(&mut self, mut spawn: impl FnMut(Chunk) -> Entity) {
        for chunk in self.ready.drain(..) {
            self.roots.push((chunk.at, spawn(chunk)));
        }
    }

    /// Forgets the chunks that the ship has left behind, and gives their roots.
    pub fn left_behind(&mut self) -> impl Iterator<Item = Entity> {
        let is_far = |(at, _): &mut (IVec2, Entity)| (*at - self.centre).abs().cmpgt(REACH).any();
        self.roots.extract_if(.., is_far).map(|(at, root)| {
            self.wanted.remove(&at);
            self.tiles_left_behind += (SIDE * SIDE) as usize;
            root
        })
    }
}

/// Collects what the thread has made, and asks it for what is missing, the nearest first.
pub fn follow_ship(loader: ResMut<Loader>, ship: Single<&Transform, With<Ship>>) {
    let loader = loader.into_inner();
    loader.ready.extend(loader.replies.get().try_iter());
    loader.centre = (ship.translation.xy() / SIDE as f32).floor().as_ivec2();
    for ring in 0..=REACH.x {
        let rows = ring.min(REACH.y);
        for step in (-ring..=ring).flat_map(|x| (-rows..=rows).map(move |y| ivec2(x, y))) {
            let at = loader.centre + step;
            if loader.wanted.insert(at) {
                (loader.requests.send(at)).expect("the thread lives as long as the loader");
            }
        }
    }
}

fn generate(seed: u64, at: IVec2) -> Chunk {
    let corner = at * SIDE;
    let place = |at: IVec2| Transform::from_translation(at.as_vec2().extend(0.0));
    let tiles = (0..SIDE * SIDE).map(|index| ivec2(index % SIDE, index / SIDE));
    Chunk {
        at,
        transform: place(corner),
        tiles: (tiles.map(|tile| (ground(seed, corner + tile), place(tile)))).collect(),
        enemies: guards(seed, IRect::from_corners(corner, corner + SIDE)).collect(),
    }
}

fn ground(seed: u64, at: IVec2) -> Ground {
    match 0.7 * noise(seed, at, 70) + 0.3 * noise(!seed, at, 22) {
        ..0.36 => Ground::Water,
        ..0.42 => Ground::Sand,
        ..0.60 => Ground::Grass,
        ..0.72 => Ground::Forest,
        _ => Ground::Rock,
    }
}

/// Value noise between 0 and 1, with a random height every `scale` tiles.
fn noise(seed: u64, at: IVec2, scale: i32) -> f32 {
    let cell = at.div_euclid(IVec2::splat(scale));
    let along = (at - cell * scale).as_vec2() / scale as f32;
    let eased = along * along * (3.0 - 2.0 * along);
    let height = |x, y| dice(seed, cell + ivec2(x, y)).f32();
    let row = |y| height(0, y).lerp(height(1, y), eased.x);
    row(0).lerp(row(1), eased.y)
}
