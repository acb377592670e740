//! Chunks, generated on a worker thread and landing under a budget.

use std::{
    collections::HashSet,
    sync::{
        Mutex,
        mpsc::{self, Receiver, Sender},
    },
    thread,
};

use bevy_ecs::prelude::*;
use fastrand::Rng;
use lifecycle::prelude::*;

use crate::archetypes::{Camera, Chunk, ChunkAt, Complete, Ground, Position, Tile};

/// The side of a chunk, in cells.
pub const SIDE: i32 = 16;
/// How many chunks are kept to each side of the camera, and above and below it.
const REACH: (i32, i32) = (4, 2);

/// The name of the queue that terrain arrives through.
pub struct Terrain;

/// Dice that depend on nothing but their arguments, so that no order of entities can matter.
pub fn dice(seed: u64, x: i32, y: i32) -> Rng {
    let place = u64::from(x as u32) << 32 | u64::from(y as u32);
    Rng::with_seed(Rng::with_seed(seed).u64(..) ^ place.wrapping_mul(0x9e37_79b9_7f4a_7c15))
}

impl ChunkAt {
    fn containing(position: Position) -> Self {
        let (x, y) = position.cell();
        Self(x.div_euclid(SIDE), y.div_euclid(SIDE))
    }

    pub fn is_far_from(self, camera: Position) -> bool {
        let centre = Self::containing(camera);
        (self.0 - centre.0).abs() > REACH.0 + 1 || (self.1 - centre.1).abs() > REACH.1 + 1
    }
}

#[derive(Resource)]
pub struct Loader {
    /// The chunks that are in the world or on their way.
    pub wanted: HashSet<ChunkAt>,
    requests: Sender<ChunkAt>,
    replies: Mutex<Receiver<()>>,
    unanswered: usize,
}

impl Loader {
    /// The worker ends when the loader is dropped.
    pub fn start(seed: u64, queue: QueueHandle) -> Self {
        let ((requests, inbox), (outbox, replies)) = (mpsc::channel(), mpsc::channel());
        thread::spawn(move || {
            for at in inbox {
                generate(seed, at, &queue);
                if queue.is_closed() || outbox.send(()).is_err() {
                    break;
                }
            }
        });
        Self {
            wanted: HashSet::new(),
            requests,
            replies: Mutex::new(replies),
            unanswered: 0,
        }
    }

    /// Blocks until the worker has queued all that was asked of it.
    pub fn wait(&mut self) {
        let replies = self.replies.get_mut().expect("the lock is never taken");
        replies
            .iter()
            .take(std::mem::take(&mut self.unanswered))
            .for_each(drop);
    }
}

pub fn request_chunks(mut loader: ResMut<Loader>, camera: Single<&Position, With<Camera>>) {
    let centre = ChunkAt::containing(**camera);
    for ring in 0..=REACH.0 {
        let rows = ring.min(REACH.1);
        for (x, y) in (-ring..=ring).flat_map(|x| (-rows..=rows).map(move |y| (x, y))) {
            let at = ChunkAt(centre.0 + x, centre.1 + y);
            if loader.wanted.insert(at) && loader.requests.send(at).is_ok() {
                loader.unanswered += 1;
            }
        }
    }
}

fn generate(seed: u64, at: ChunkAt, queue: &QueueHandle) {
    let (left, top) = (at.0 * SIDE, at.1 * SIDE);
    let chunk = queue.spawn(
        Chunk::builder()
            .at(at)
            .position(Position(left as f32, top as f32))
            .build(),
    );
    for (x, y) in (top..top + SIDE).flat_map(|y| (left..left + SIDE).map(move |x| (x, y))) {
        let tile = Tile::builder()
            .position(Position(x as f32, y as f32))
            .ground(ground(seed, x, y));
        queue.spawn(tile.chunk(ChildOf(chunk)).build());
    }
    queue.insert(chunk, Complete);
}

fn ground(seed: u64, x: i32, y: i32) -> Ground {
    match 0.7 * noise(seed, x, y, 20) + 0.3 * noise(!seed, x, y, 6) {
        ..0.36 => Ground::Water,
        ..0.42 => Ground::Sand,
        ..0.60 => Ground::Grass,
        ..0.72 => Ground::Forest,
        _ => Ground::Rock,
    }
}

/// Value noise between 0 and 1, with a random height every `scale` cells.
fn noise(seed: u64, x: i32, y: i32, scale: i32) -> f32 {
    let height = |dx, dy| dice(seed, x.div_euclid(scale) + dx, y.div_euclid(scale) + dy).f32();
    let blend = |a: f32, b: f32, along: i32| {
        let t = along.rem_euclid(scale) as f32 / scale as f32;
        a + (b - a) * t * t * (3.0 - 2.0 * t)
    };
    blend(
        blend(height(0, 0), height(1, 0), x),
        blend(height(0, 1), height(1, 1), x),
        y,
    )
}
