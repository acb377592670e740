//! The trees that a journal is to despawn gradually.
//!
//! Each has a stretch of its own in the log, whose one command despawns all of it. A flush that goes in
//! slices first takes the tree apart, so that the command finds only the root.

use std::collections::VecDeque;

use bevy_ecs::prelude::*;

use super::{Journal, log::Run};
use crate::apply::{Applier, Felling};

#[derive(Default)]
pub(super) struct Trees {
    pub(super) roots: VecDeque<Entity>,
    /// That of the first.
    felling: Felling,
}

impl Trees {
    /// [`Felling::advance`], for the first tree. At zero, it is the turn of its command.
    pub(super) fn advance(&mut self, cx: &mut Applier, limit: usize) -> usize {
        let felled = self.felling.advance(cx, self.roots[0], limit);
        if felled == 0 {
            self.roots.pop_front();
            self.felling.reset();
        }
        felled
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.roots.capacity() * size_of::<Entity>() + self.felling.heap_bytes()
    }
}

impl Journal {
    /// Logs a tree, and returns the number of the stretch for its command.
    pub(crate) fn fell(&mut self, root: Entity) -> u32 {
        self.trees.get_or_insert_default().roots.push_back(root);
        self.start_stretch(Run::FELLING, 0);
        self.stretches
    }
}
