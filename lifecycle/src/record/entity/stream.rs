//! The entity handle's share in streaming.

use bevy_ecs::prelude::*;

use super::DeferredEntityCommands;
use crate::{
    buffer::Origin,
    record::Passing,
    stream::{Root, StreamExt},
};

impl StreamExt for DeferredEntityCommands<'_> {}

impl Root for DeferredEntityCommands<'_> {
    fn origin(&self) -> &'static Origin {
        self.route.origin
    }

    fn queue_for_root(&mut self, command: impl FnOnce(&mut World, Entity) + Send + 'static) {
        self.pass(Passing::Ours).queue_for_root(command);
    }
}
