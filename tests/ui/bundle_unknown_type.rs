use lifecycle::prelude::*;

#[derive(SpawnBundle)]
struct Player {
    position: Postion,
}

fn main() {}
