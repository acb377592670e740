//! An id from `Commands`, which gives one only with a command that spawns it. That goes to a queue
//! which is never applied. `tests/behaviour/helpers.rs` covers it.

use core::cell::RefCell;

use bevy_ecs::{prelude::*, world::CommandQueue};

pub(crate) fn reserve_id(commands: Commands) -> Entity {
    thread_local! {
        static SCRAP: RefCell<(CommandQueue, u8)> = RefCell::new((CommandQueue::silent(), 0));
    }

    SCRAP.with_borrow_mut(|(scrap, uses)| {
        *uses = uses.wrapping_add(1);
        if *uses == 0 {
            *scrap = CommandQueue::silent();
        }
        commands.rebound_to(scrap).spawn_empty().id()
    })
}
