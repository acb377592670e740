use lifecycle::prelude::*;

#[deferred]
struct Gun;

fn main() {
    let _ = Gun;
}
