//! The place of a `ChildOf` in a bundle.
//!
//! A bundle shows its components only by giving them up. So the first value of a type is taken
//! apart on its way into the world, and we assume that the later ones keep theirs in the same
//! place. `tests/behaviour/streaming/held_back.rs` covers that.

#![expect(unsafe_code, reason = "components are moved without their types")]

use core::{mem::MaybeUninit, ops::Range, ptr::NonNull};

use bevy_ecs::{
    component::{ComponentId, StorageType},
    prelude::*,
    ptr::OwningPtr,
};

/// Takes over each component of a bundle in turn.
pub(crate) type Receiver<'a> = dyn FnMut(StorageType, OwningPtr<'_>) + 'a;

/// Owns the components of a bundle that has been taken apart.
#[derive(Default)]
pub(crate) struct Row(Vec<Cell>);

struct Cell {
    value: NonNull<u8>,
    storage: StorageType,
    drop: Option<unsafe fn(OwningPtr<'_>)>,
    _memory: Vec<MaybeUninit<u8>>,
}

impl Row {
    /// Takes over the next component of the `bundle`. A `ChildOf` stays where it is, so that it can
    /// be read like that of any other value, and its offset is returned.
    ///
    /// # Safety
    /// `value` must be of the component `id`, and the bundle's memory must outlive the row.
    pub(crate) unsafe fn push(
        &mut self,
        world: &World,
        id: ComponentId,
        value: OwningPtr,
        bundle: Range<*mut u8>,
    ) -> Option<usize> {
        let info = super::components::info(world, id);
        let (layout, source) = (info.layout(), value.as_ptr());
        let stays = world.component_id::<ChildOf>() == Some(id) && bundle.contains(&source);
        let mut memory = Vec::with_capacity(layout.size() + layout.align());
        let mut place = source;
        if !stays {
            place = memory.as_mut_ptr() as *mut u8;
            place = place.map_addr(|it| it.next_multiple_of(layout.align()));
            // SAFETY: The memory has room for the value, wherever it is aligned.
            unsafe { place.copy_from_nonoverlapping(source, layout.size()) };
        }
        self.0.push(Cell {
            value: NonNull::new(place).expect("it is in an allocation"),
            storage: info.storage_type(),
            drop: info.drop(),
            _memory: memory,
        });
        stays.then(|| source.addr() - bundle.start.addr())
    }

    /// Gives up each component. As for any bundle, a panic in here leaks the rest.
    #[cold]
    pub(crate) fn give(mut self, receive: &mut Receiver) {
        for cell in self.0.drain(..) {
            // SAFETY: The cell has owned an aligned value, and its memory outlives this call.
            receive(cell.storage, unsafe { OwningPtr::new(cell.value) });
        }
    }
}

impl Drop for Row {
    fn drop(&mut self) {
        for cell in &self.0 {
            // SAFETY: The cell owns its value, and the function is for that component.
            cell.drop
                .inspect(|drop| unsafe { drop(OwningPtr::new(cell.value)) });
        }
    }
}
