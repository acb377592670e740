//! Apps with Bevy's default plugins and its renderer, on no GPU, for the tests and the benchmark.

mod art;
mod device;
mod frame;
mod model;
mod picture;
mod setup;

pub use art::{Art, Burning, Health, MeshExtras, SpriteExtras, Velocity};
pub use device::Device;
pub use frame::{Frame, Queued, frame};
pub use model::{SMALL_MODEL, model};
pub use picture::Picture;
pub use setup::{FRAME, Mode, Setup, View, app};

/// Makes each snippet of the manual's task pages a test. The README's is `examples/readme.rs`.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../../../docs/adopting.md")]
    struct Adopting;

    #[doc = include_str!("../../../docs/recycling.md")]
    struct Recycling;

    #[doc = include_str!("../../../docs/streaming.md")]
    struct Streaming;

    #[doc = include_str!("../../../docs/prefabs.md")]
    struct Prefabs;

    #[doc = include_str!("../../../docs/states.md")]
    struct States;

    #[doc = include_str!("../../../docs/leaks.md")]
    struct Leaks;

    #[doc = include_str!("../../../docs/replays.md")]
    struct Replays;

    #[doc = include_str!("../../../docs/testing.md")]
    struct Testing;
}
