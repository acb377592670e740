use bevy_ecs::prelude::*;
use lifecycle::prelude::*;

trait Ext {
    fn maybe(&mut self) -> Option<EntityCommands<'_>>;
}

#[deferred]
impl Ext for Commands<'_, '_> {
    fn maybe(&mut self) -> Option<EntityCommands<'_>> {
        Some(self.spawn_empty())
    }
}

trait Clear {
    fn wipe(&mut self);
}

impl Clear for EntityCommands<'_> {
    #[deferred]
    fn wipe(&mut self) {}
}

struct Gun;

#[deferred]
impl Gun {}

fn main() {}
