//! What a journal knows of hierarchies beside its log.
//!
//! Each tree that is to go gradually has a stretch of its own in the log, whose one command
//! despawns all of it. A flush that goes in slices first takes the tree apart, so that the command
//! finds only the root.

use core::panic::Location;
use std::collections::VecDeque;

use bevy_ecs::prelude::*;

use super::{Journal, log::Run};
use crate::apply::{Applier, Felling};

/// The trees that are to go gradually, and the children that must go if their parent's spawn is
/// dropped.
#[derive(Default)]
pub(super) struct Trees {
    roots: VecDeque<Entity>,
    /// How far the first tree has got.
    felling: Felling,
    /// The children that calls in an attached stretch give to its spawn, with that stretch.
    adopted: Vec<(u32, Entity)>,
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

    /// Takes over those of a journal whose stretches will follow so many others.
    pub(super) fn absorb(&mut self, other: &mut Self, stretches: u32) {
        self.roots.append(&mut other.roots);
        let adopted = other.adopted.drain(..);
        self.adopted
            .extend(adopted.map(|(own, child)| (stretches + own, child)));
    }

    pub(super) fn clear(&mut self) {
        self.roots.clear();
        self.adopted.clear();
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.roots.capacity() * size_of::<Entity>()
            + self.felling.heap_bytes()
            + self.adopted.capacity() * size_of::<(u32, Entity)>()
    }
}

impl Journal {
    /// Notes that the next attached call gives `children` to its spawn, with which they must end if
    /// that is dropped.
    pub(crate) fn note_adoption(&mut self, children: &[Entity]) {
        if self.staged {
            let stretch = self.join_stretch(true, false);
            let adopted = &mut self.trees.get_or_insert_default().adopted;
            adopted.extend(children.iter().map(|&it| (stretch, it)));
        }
    }

    pub(super) fn adopted_in(&self, stretch: u32) -> impl Iterator<Item = Entity> {
        let all = self.trees.as_ref().map_or(&[][..], |it| &it.adopted);
        let rest = all[all.partition_point(|it| it.0 < stretch)..].iter();
        rest.map_while(move |&(own, child)| (own == stretch).then_some(child))
    }

    /// Logs a tree, and returns the number of the stretch for its command.
    pub(crate) fn fell(&mut self, root: Entity, location: &'static Location<'static>) -> u32 {
        self.trees.get_or_insert_default().roots.push_back(root);
        self.start_stretch(Run::FELLING, 0);
        self.meter.note_tree(self.origin.system, location);
        self.stretches
    }
}
