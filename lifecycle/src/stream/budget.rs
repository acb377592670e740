//! How much all jobs together may do in a frame.

use core::time::Duration;

use bevy_ecs::prelude::*;

/// How much all [jobs](super::StreamExt) together may do in a frame. The plugin adds the default,
/// which is a `Time` of 2 ms. It can be changed at any time.
///
/// While there are both loads and unloads, each get half of it.
#[derive(Resource, Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "reflect", derive(bevy_reflect::Reflect), reflect(Resource))]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum StreamBudget {
    /// How much longer the main world's frame may get, including what other systems do for the new
    /// entities.
    ///
    /// That cost is learnt from the frames, for each line that starts jobs. So a line's first jobs
    /// take a few frames to get up to speed, and a frame or two are too long when its items become dearer.
    /// Each frame lands at least one item, however small the time.
    Time(Duration),
    /// How many items may land, or entities be despawned. It reads no clock, so equal runs stay
    /// equal. Zero pauses all jobs, which Bevy's stepping does not.
    Items(usize),
}

impl Default for StreamBudget {
    fn default() -> Self {
        Self::Time(Duration::from_millis(2))
    }
}

impl StreamBudget {
    /// How many despawns come before the loads. Under a time they take whole frames in turn, since
    /// a frame that has both cannot tell what each costs.
    pub(super) fn share_of_unloads(self, unloads_lead: bool) -> usize {
        match (self, unloads_lead) {
            (Self::Time(_), true) => usize::MAX,
            (Self::Time(_), false) => 0,
            (Self::Items(items), true) => items.div_ceil(2),
            (Self::Items(items), false) => items / 2,
        }
    }
}
