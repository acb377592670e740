//! A row of one bundle, whose `ChildOf` is looked at before it is written.

use core::ptr::NonNull;

use bevy_ecs::prelude::*;

use super::{
    row::{Block, Cell, Row},
    slots,
};
use crate::{
    bundle::{Kind, Owned},
    faults,
};

/// Takes `bundle` apart, and spawns or inserts it if `lands` agrees. That is given the bundle's
/// `ChildOf`, and where it was, unless the bundle has made it on the fly. No component may repeat.
pub(in crate::bundle) fn inspect_parent(
    world: &mut World,
    bundle: Owned,
    target: Entity,
    lands: &mut dyn FnMut(&mut World, Option<usize>, &mut ChildOf) -> bool,
) {
    let shape = bundle.shape();
    let pieces = shape.pieces.expect("it is one bundle");
    let (ids, link) = (shape.ty.components(world), world.component_id::<ChildOf>());
    // The row's first block is for the note of where the `ChildOf` was.
    let (mut cells, mut end, mut align) = (Vec::new(), size_of::<Block>(), align_of::<Block>());
    for &id in &ids {
        let info = world.components().get_info(id).expect("it is registered");
        let mut cell = Cell::after(end, id, info);
        cell.notes_source = Some(id) == link;
        (end, align) = (cell.offset + cell.size, align.max(info.layout().align()));
        cells.push(cell);
    }
    let link = cells.iter().find(|cell| cell.notes_source);
    let link = link.expect("the bundle has a `ChildOf`").offset;
    let mut memory = vec![Block::UNINIT; (end + align).div_ceil(size_of::<Block>())];
    let start = memory.as_mut_ptr();
    let start = start.wrapping_byte_add(start.addr().next_multiple_of(align) - start.addr());

    let bundle = bundle.into_raw();
    // SAFETY: The bundle has just been given up, and the cells are those of its type. The row is
    // long enough and aligned for each, and is gone before the memory and the cells are.
    let (row, source, parent) = unsafe {
        (pieces.copy_out)(bundle, start, &cells);
        (
            Row::new(NonNull::new_unchecked(start), &cells),
            start.cast::<usize>().read(),
            &mut *start.byte_add(link).cast::<ChildOf>(),
        )
    };
    let offset = source.checked_sub(bundle.addr());
    let offset = offset.filter(|it| it + size_of::<ChildOf>() <= shape.layout.size());
    let id = world.id();
    if !lands(world, offset, parent) || world.id() != id {
        return;
    }
    if shape.kind() == Kind::Spawn
        && let Err(error) = world.spawn_empty_at(target)
    {
        return faults::spawn_failed(world, error);
    }
    let mut entity = world.entity_mut(target);
    // SAFETY: The ids are the row's and from this world. Its components have been taken from the
    // bundle, and this is the only call for the effect.
    unsafe {
        entity.world_scope(|world| slots::write(world, None, &ids, target, false, row));
        (pieces.finish)(bundle, &mut entity);
    }
    world.flush();
}
