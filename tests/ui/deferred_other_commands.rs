use lifecycle::prelude::*;

struct Commands;

#[deferred]
fn fire(_: Commands) {}

fn main() {}
