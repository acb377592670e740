use bevy_ecs::prelude::*;
use lifecycle::prelude::*;

#[deferred(staged)]
fn with_arguments(_: &mut Commands) {}

#[deferred]
fn wrapped<'a>(commands: &'a mut Commands) -> Option<EntityCommands<'a>> {
    Some(commands.spawn_empty())
}

#[deferred]
fn other_reference<'a, 'b>(entity: &'a mut EntityCommands<'b>) -> &'a mut Commands<'b, 'b> {
    entity.commands_mut()
}

#[deferred]
fn by_value(_: EntityCommands) {}

#[deferred]
fn children(_: &mut ChildSpawnerCommands) {}

#[deferred]
fn either<'a>(first: &'a mut Commands, _second: &'a mut Commands) -> EntityCommands<'a> {
    first.spawn_empty()
}

fn main() {}
