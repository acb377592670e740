//! The recorders' share in recycling.

use bevy_ecs::prelude::*;

use super::{DeferredCommands, DeferredEntityCommands, Passing};
use crate::recycle::{RecycleExt, RetireExt, Retiree, Sink};

impl RecycleExt for DeferredCommands<'_, '_> {}

impl Sink for DeferredCommands<'_, '_> {
    fn sink(&mut self) -> Commands<'_, '_> {
        self.pass(Passing::Ours).reborrow()
    }
}

impl RetireExt for DeferredEntityCommands<'_> {}

impl Retiree for DeferredEntityCommands<'_> {
    fn handle(&mut self) -> EntityCommands<'_> {
        self.pass(Passing::Ours).reborrow()
    }
}
