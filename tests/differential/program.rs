//! Random programs, shaped like loops so that they reach the batched paths.

use fastrand::Rng;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Op {
    /// One of several bundles, and whether the id is kept.
    Spawn(u8, bool),
    SpawnChain(u8, bool),
    /// A handle kept in a variable, with changes in branches.
    SpawnThenEdit,
    /// The same inserts each time, in another order.
    SpawnShuffled,
    /// Inserts in statements of their own, and whether the id is kept.
    SpawnStatements(u8, bool),
    /// An archetype with optional fields.
    SpawnKit(u8, bool),
    InsertKit(u8),
    /// Whether the id is kept, and whether a parent is spawned along with it.
    SpawnChild(bool, bool),
    SpawnTree(u8),
    SpawnBatch,
    Insert(u8),
    InsertChain(u8),
    Remove(u8),
    Despawn,
    Hierarchy(u8),
    /// A relationship other than `ChildOf`.
    Relate(u8),
    /// An insert whose requirement comes late: one that misses, one that follows the registration, or neither.
    Late(u8),
    /// A method that goes to Bevy's own commands.
    Fallback(u8),
    /// A command that reports the world it sees.
    Look,
    /// A command that adds an observer in the middle of the flush.
    Watch(u8),
    /// An observer of the target alone.
    WatchOne(u8),
}

pub const BUNDLES: u8 = 10;
/// The first so many bundles have no hook.
const PLAIN_BUNDLES: u8 = 8;
pub const CHAINS: u8 = 8;
pub const WATCHES: u8 = 16;
pub const KITS: u8 = 8;
pub const STATEMENTS: u8 = 8;

#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub op: Op,
    /// Indices into the known entities, modulo their number.
    pub target: usize,
    pub other: usize,
    /// Unique in the program.
    pub value: u32,
}

/// How the starting entities are related.
#[derive(Clone, Copy, Debug)]
pub enum Family {
    Loose,
    /// All are children of the first.
    Wide,
    /// Lines of this many generations.
    Deep(u32),
    /// Trees of this many entities, in which a parent has up to three children.
    Forest(u32),
}

#[derive(Debug)]
pub struct Program {
    pub population: u32,
    pub family: Family,
    pub watches: Vec<u8>,
    /// Whether hooks and observers change the world.
    pub meddling: bool,
    pub frames: Vec<Vec<Step>>,
    pub budget: usize,
}

impl Program {
    pub fn random(seed: u64, meddling: bool) -> Self {
        let rng = &mut Rng::with_seed(seed);
        // Only a long loop takes a lane.
        let large = rng.u8(..6) == 0;
        let longest = if large { rng.usize(150..330) } else { 24 };
        // Half of all programs are mostly quiet, or batches would seldom get far.
        let noise = if large || rng.bool() { 8 } else { 60 };
        let mut value = 1_000;
        let mut frame = |rng: &mut Rng| {
            let mut steps = Vec::new();
            for _ in 0..rng.usize(1..5) {
                let calls = rng.usize(1..5).min(rng.usize(1..5));
                let body: Vec<_> = (0..if large && rng.bool() { 1 } else { calls })
                    .map(|_| (random_op(rng, noise), Walk::random(rng), Walk::random(rng)))
                    .collect();
                let turns = if rng.u8(..4) == 0 {
                    1
                } else {
                    rng.usize(longest / 2..longest)
                };
                for turn in 0..turns {
                    let mut previous = 0;
                    for &(op, target, other) in &body {
                        value += 1;
                        let other = other.at(turn, previous, rng);
                        previous = target.at(turn, previous, rng);
                        steps.push(Step {
                            op,
                            target: previous,
                            other,
                            value,
                        });
                    }
                }
            }
            steps
        };
        Self {
            frames: (0..rng.usize(1..4)).map(|_| frame(rng)).collect(),
            population: rng.u32(1..longest as u32 * 2),
            family: match rng.u8(..8) {
                0 | 1 => Family::Wide,
                2 => Family::Deep(rng.u32(2..60)),
                3 | 4 => Family::Forest(rng.u32(2..30)),
                _ => Family::Loose,
            },
            watches: (0..WATCHES).filter(|_| rng.u8(..200) < noise).collect(),
            meddling,
            budget: rng.usize(1..longest * 2),
        }
    }

    /// The same steps in a world large enough for looking ahead.
    pub fn crowded(self) -> Self {
        Self {
            population: 9_001,
            family: Family::Loose,
            ..self
        }
    }
}

/// How a loop picks its entities.
#[derive(Clone, Copy)]
enum Walk {
    Up(usize, usize),
    Down(usize),
    Random,
    Fixed(usize),
    /// The target of the loop's previous step.
    Same,
}

impl Walk {
    fn random(rng: &mut Rng) -> Self {
        let start = rng.usize(..700);
        match rng.u8(..9) {
            0 | 1 => Self::Up(1, 1),
            2 => Self::Up(start, rng.usize(1..4)),
            3 => Self::Down(start + 1_000),
            4 | 5 => Self::Random,
            6 => Self::Fixed(start),
            _ => Self::Same,
        }
    }

    fn at(self, turn: usize, previous: usize, rng: &mut Rng) -> usize {
        match self {
            Self::Up(start, stride) => start + turn * stride,
            Self::Down(start) => start - turn,
            Self::Random => rng.usize(..1 << 16),
            Self::Fixed(target) => target,
            Self::Same => previous,
        }
    }
}

fn random_op(rng: &mut Rng, noise: u8) -> Op {
    if rng.u8(..100) < noise {
        return match rng.u8(..14) {
            12 | 13 => Op::Relate(rng.u8(..6)),
            0 => Op::Spawn(rng.u8(PLAIN_BUNDLES..BUNDLES), rng.bool()),
            1 => Op::Insert(rng.u8(PLAIN_BUNDLES..BUNDLES)),
            2 => Op::Remove(rng.u8(PLAIN_BUNDLES..BUNDLES)),
            3 => Op::WatchOne(rng.u8(..6)),
            4 => Op::SpawnTree(rng.u8(..3)),
            5 => Op::SpawnBatch,
            6 | 7 => Op::Hierarchy(rng.u8(..6)),
            8 | 9 => Op::Fallback(rng.u8(..7)),
            10 => Op::Look,
            _ => Op::Watch(rng.u8(..WATCHES)),
        };
    }
    let chain = rng.u8(..if noise > 10 { CHAINS } else { CHAINS - 2 });
    // The last two of each have a hook or an effect.
    let quiet = if noise > 10 { 0 } else { 2 };
    match rng.u8(..19) {
        18 => Op::SpawnShuffled,
        17 => Op::Late(rng.u8(..5)),
        12 => Op::SpawnStatements(rng.u8(..STATEMENTS - quiet), rng.bool()),
        13 => Op::SpawnKit(rng.u8(..KITS - quiet), rng.bool()),
        14 => Op::InsertKit(rng.u8(..KITS - quiet)),
        15 => Op::SpawnChild(rng.bool(), rng.bool()),
        0 | 1 => Op::Spawn(rng.u8(..PLAIN_BUNDLES), rng.bool()),
        2 => Op::SpawnChain(chain, rng.bool()),
        3 => Op::SpawnThenEdit,
        4..=6 => Op::Insert(rng.u8(..PLAIN_BUNDLES)),
        7 => Op::InsertChain(chain),
        8 | 9 => Op::Remove(rng.u8(..PLAIN_BUNDLES)),
        _ => Op::Despawn,
    }
}
