use lifecycle::prelude::*;

#[derive(SpawnBundle)]
union Actor {
    player: u32,
}

fn main() {}
