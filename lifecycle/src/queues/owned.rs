//! What the queues that are plain resources share.

use core::{any::TypeId, mem};

use bevy_ecs::{component::Mutable, prelude::*};
use bevy_platform::cell::SyncCell;

use crate::{
    journal::{Buffer, Journal},
    ledger::Ledger,
};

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
        if mem::take(&mut self.len) == 0 {
            self.rest();
            return None;
        }
        self.buffer.get().as_deref_mut()
    }

    #[inline]
    pub(super) fn rest(&mut self) {
        if let Some(buffer) = self.buffer.get() {
            buffer.rest();
        }
    }

    /// Lowers the flag, and gives up the buffer for a flush.
    pub(super) fn take_buffer(&mut self) -> Option<Box<Buffer>> {
        mem::take(self).buffer.get().take()
    }

    /// Keeps an empty buffer for its memory, unless the flush has made another necessary.
    pub(super) fn return_buffer(&mut self, buffer: Box<Buffer>) {
        self.buffer.get().get_or_insert(buffer);
    }

    /// Flushes the queue in resource `R`, and returns whether it held work. The resource stays in
    /// the world meanwhile, so that observers can add to it. A call from within that flush does
    /// nothing, as it would overtake it.
    #[inline]
    pub(super) fn flush_resource<R: Resource<Mutability = Mutable>>(
        world: &mut World,
        queue_of: impl Fn(&mut R) -> &mut Self,
    ) -> bool {
        let Some(mut resource) = world.get_resource_mut::<R>() else {
            return false;
        };
        let queue = queue_of(resource.bypass_change_detection());
        if queue.len == 0 {
            queue.rest();
            return false;
        }
        let Some(flush) = Flushing::begin(world, TypeId::of::<R>()) else {
            return false;
        };
        let queue = queue_of(flush.0.resource_mut::<R>().into_inner());
        let Some(mut buffer) = queue.take_buffer() else {
            return false;
        };
        buffer.apply(flush.0);
        drop(flush);
        if let Some(resource) = world.get_resource_mut::<R>() {
            queue_of(resource.into_inner()).return_buffer(buffer);
        }
        true
    }
}

/// Marks a resource queue as being flushed, however that ends.
pub(super) struct Flushing<'w>(pub(super) &'w mut World);

impl<'w> Flushing<'w> {
    pub(super) fn is_under_way(world: &mut World, resource: TypeId) -> bool {
        Ledger::with(world, |ledger| ledger.is_flushing(resource))
    }

    pub(super) fn begin(world: &'w mut World, resource: TypeId) -> Option<Self> {
        Ledger::with(world, |ledger| {
            (!ledger.is_flushing(resource)).then(|| ledger.flushing.push(resource))
        })?;
        Some(Self(world))
    }
}

impl Drop for Flushing<'_> {
    fn drop(&mut self) {
        if Ledger::get(self.0).is_some() {
            Ledger::with(self.0, |ledger| ledger.flushing.pop());
        }
    }
}
