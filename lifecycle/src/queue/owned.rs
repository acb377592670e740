//! What [`SpawnQueue`](super::SpawnQueue) and [`DespawnQueue`](super::DespawnQueue) share.

use core::mem;

use bevy_ecs::{component::Mutable, prelude::*};
use bevy_platform::cell::SyncCell;

use super::{Buffer, Journal};

/// A buffer behind `&mut`, whose length is its dirty flag.
pub(super) struct OwnedQueue {
    buffer: SyncCell<Option<Box<Buffer>>>,
    len: usize,
}

impl Default for OwnedQueue {
    fn default() -> Self {
        Self {
            buffer: SyncCell::new(None),
            len: 0,
        }
    }
}

impl OwnedQueue {
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.len
    }

    /// The journal, for one more change.
    #[inline]
    pub(super) fn record(&mut self) -> &mut Journal {
        self.len += 1;
        &mut self.buffer.get().get_or_insert_default().journal
    }

    /// Lowers the flag, and returns the buffer if that holds work.
    #[inline]
    pub(super) fn begin_flush(&mut self) -> Option<&mut Buffer> {
        let buffer = self.buffer.get().as_deref_mut()?;
        if mem::take(&mut self.len) == 0 {
            buffer.rest();
            return None;
        }
        Some(buffer)
    }

    /// Flushes the queue in resource `R`, and returns whether it held work. The resource stays in
    /// the world meanwhile, so that observers can add to it.
    #[inline]
    pub(super) fn flush_resource<R: Resource<Mutability = Mutable>>(
        world: &mut World,
        queue_of: impl Fn(&mut R) -> &mut Self,
    ) -> bool {
        let Some(mut resource) = world.get_resource_mut::<R>() else {
            return false;
        };
        if queue_of(resource.bypass_change_detection())
            .begin_flush()
            .is_none()
        {
            return false;
        }
        let Some(mut buffer) = queue_of(&mut resource).buffer.get().take() else {
            return false;
        };
        buffer.apply(world);
        if let Some(resource) = world.get_resource_mut::<R>() {
            queue_of(resource.into_inner())
                .buffer
                .get()
                .get_or_insert(buffer);
        }
        true
    }
}
