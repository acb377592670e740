//! Keeps a reused entity from being drawn with what the engine has worked out for the one before.

use bevy_ecs::{
    change_detection::Tick, component::ComponentId, prelude::*, schedule::InternedScheduleLabel,
};

use crate::{
    apply::{Audience, audience_of_reuse},
    compat::renderer::Bounds,
    queues::Registry,
};

/// How far the current frame has got, in an app with a renderer.
pub(crate) struct Drawing {
    /// The stage in which the engine works out what to draw.
    stage: InternedScheduleLabel,
    /// When the frame before ended.
    began: Tick,
    /// The entities with bounds that have been reused in this frame.
    sprites: Vec<(Entity, Bounds)>,
}

/// Whether the engine has a hand in entities of these components, as its trusted watchers tell, and
/// has begun to work out how they are drawn.
pub(super) fn is_late(world: &World, components: &[ComponentId]) -> bool {
    let drawing = Registry::get(world).and_then(|it| it.drawing.as_ref());
    drawing.is_some_and(|it| it.has_reached_stage(world))
        && audience_of_reuse(world, components) != Audience::Nobody
}

/// Has the end of the frame find out whether the engine has renewed the bounds of these entities.
pub(super) fn doubt_bounds(world: &mut World, sprites: &mut Vec<(Entity, Bounds)>) {
    if Registry::get(world).is_some_and(|it| it.drawing.is_some()) {
        (sprites.iter()).for_each(|&(sprite, bounds)| bounds.mark(world, sprite));
        Registry::with(world, |it| {
            (it.drawing.iter_mut()).for_each(|it| it.sprites.append(sprites));
        });
    }
    sprites.clear();
}

impl Drawing {
    /// A system of ours in that stage would move others whose order is left open.
    fn has_reached_stage(&self, world: &World) -> bool {
        let now = world.read_change_tick();
        let has_run = |stage: &Schedule| {
            let mut systems = stage.systems().into_iter().flatten();
            systems.any(|(_, it)| it.get_last_run().is_newer_than(self.began, now))
        };
        // A schedule is out of the world while it runs.
        (world.get_resource()).is_some_and(|it: &Schedules| it.get(self.stage).is_none_or(has_run))
    }

    /// To be called after a frame's last flush. A sprite that loses its bounds here is like a new one
    /// whose image has not loaded.
    #[cfg_attr(not(feature = "app"), expect(dead_code))]
    pub(crate) fn end_frame(world: &mut World, stage: InternedScheduleLabel) {
        let drawing = Registry::with(world, |it| it.drawing.take());
        let mut sprites = drawing.map_or_else(Vec::new, |it| it.sprites);
        for (sprite, bounds) in sprites.drain(..) {
            if bounds.settle(world, sprite) {
                world.entity_mut(sprite).remove_by_id(bounds.id);
            }
        }
        let drawing = Self {
            stage,
            began: world.increment_change_tick(),
            sprites,
        };
        Registry::with(world, |it| it.drawing = Some(drawing));
    }
}
