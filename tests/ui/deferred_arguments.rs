use bevy_ecs::prelude::*;
use lifecycle::prelude::*;

struct Ui;

#[deferred(stage)]
fn misspelt(_: Commands) {}

#[deferred(fast)]
fn unknown(_: Commands) {}

#[deferred(staged, queue = Ui)]
fn conflicting(_: Commands) {}

#[deferred(relaxed, relaxed)]
fn repeated(_: Commands) {}

#[deferred(queue, staged = true)]
fn malformed(_: Commands) {}

fn main() {}
