//! One entity's components, without their types.

use core::{
    mem::{ManuallyDrop, MaybeUninit},
    ptr::NonNull,
};

use bevy_ecs::{
    component::{ComponentId, ComponentInfo, StorageType},
    ptr::OwningPtr,
};

use crate::bundle::List;

/// The unit of memory that rows are made of. A component that needs more alignment is not merged.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub(in crate::bundle) struct Block(MaybeUninit<[u8; 16]>);

impl Block {
    pub(super) const UNINIT: Self = Self(MaybeUninit::uninit());
}

/// A component's place in a row.
#[derive(Clone, Copy)]
pub(in crate::bundle) struct Cell {
    pub(super) id: ComponentId,
    pub(super) offset: usize,
    pub(super) size: usize,
    pub(super) storage: StorageType,
    pub(super) drop: Option<unsafe fn(OwningPtr<'_>)>,
    /// Whether the address that the component comes from is written to the row's start.
    pub(super) notes_source: bool,
}

impl Cell {
    /// One that begins no earlier than `end`.
    pub(super) fn after(end: usize, id: ComponentId, info: &ComponentInfo) -> Self {
        Self {
            id,
            offset: end.next_multiple_of(info.layout().align()),
            size: info.layout().size(),
            storage: info.storage_type(),
            drop: info.drop(),
            notes_source: false,
        }
    }
}

/// Moves the components of a bundle to their cells in the row that starts at the block.
pub(in crate::bundle) type CopyOut = unsafe fn(*mut u8, *mut Block, &[Cell]);

/// # Safety
/// `bundle` must be an `L` with no other owner, `cells` those of `L`, and the row long enough.
pub(in crate::bundle) unsafe fn copy_out<L: List>(
    bundle: *mut u8,
    row: *mut Block,
    cells: &[Cell],
) {
    // SAFETY: The caller vouches for the bundle, and applies what is left of its effect.
    unsafe { L::take(bundle.cast(), &mut copier(row, cells)) };
}

/// # Safety
/// It must be given the values of the bundle that `cells` were made from, and the row must be long
/// enough.
#[inline]
unsafe fn copier(row: *mut Block, cells: &[Cell]) -> impl FnMut(StorageType, OwningPtr<'_>) {
    let mut cells = cells.iter();
    move |_, value| {
        let cell = cells.next().expect("a bundle has an id for each value");
        // SAFETY: A bundle gives its values in the order of its ids, which the cells were made
        // from.
        unsafe {
            (row.cast::<u8>().add(cell.offset)).copy_from_nonoverlapping(value.as_ptr(), cell.size);
            if cell.notes_source {
                row.cast::<usize>().write(value.as_ptr().addr());
            }
        }
    }
}

/// Owns the components, and drops those that are not taken. Bevy wants a bundle to be `'static`, so
/// it has no lifetime.
pub(super) struct Row {
    start: NonNull<u8>,
    /// The cells whose components are not taken yet.
    cells: NonNull<[Cell]>,
}

// SAFETY: A row owns components that came from bundles, which are `Send` and `Sync`.
unsafe impl Send for Row {}
// SAFETY: As above.
unsafe impl Sync for Row {}

impl Row {
    /// # Safety
    /// Each cell must hold its component, which has no other owner. The memory and the cells must
    /// stay as they are until the row, and each pointer that it gives, is gone.
    #[inline]
    pub(super) unsafe fn new(start: NonNull<Block>, cells: &[Cell]) -> Self {
        Self {
            start: start.cast(),
            cells: cells.into(),
        }
    }

    #[inline]
    fn cells<'a>(&self) -> &'a [Cell] {
        // SAFETY: `new` demands that they stay.
        unsafe { self.cells.as_ref() }
    }

    /// Gives up the next component.
    #[inline]
    pub(super) fn take<'a>(&mut self) -> Option<(&'a Cell, OwningPtr<'a>)> {
        let (cell, rest) = self.cells().split_first()?;
        self.cells = rest.into();
        // SAFETY: The cell holds an aligned component, which the row no longer owns.
        Some((cell, unsafe { OwningPtr::new(self.start.add(cell.offset)) }))
    }

    /// Gives up each component.
    #[inline]
    pub(super) fn take_all(self, mut receive: impl FnMut(StorageType, OwningPtr<'_>)) {
        // As for any bundle, a panic in here leaks the rest.
        let mut row = ManuallyDrop::new(self);
        while let Some((cell, value)) = row.take() {
            receive(cell.storage, value);
        }
    }
}

impl Drop for Row {
    fn drop(&mut self) {
        while let Some((cell, value)) = self.take() {
            if let Some(drop) = cell.drop {
                // SAFETY: It is the function for that component.
                unsafe { drop(value) }
            }
        }
    }
}
