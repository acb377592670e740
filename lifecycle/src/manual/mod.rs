//! The manual. The [crate's front page](crate#manual) says which page is for what.

// Each page is a symbolic link to the repository's. `links.md` comes first, since the first
// definition of a link's label counts.
macro_rules! pages {
    ($($module:ident: $file:literal,)*) => {$(
        #[doc = concat!(include_str!("links.md"), include_str!($file), include_str!("style.html"))]
        pub mod $module {}
    )*};
}

pages! {
    adopting: "adopting.md",
    archetypes: "archetypes.md",
    architecture: "architecture.md",
    faults: "faults.md",
    leaks: "leaks.md",
    moving_from_commands: "moving-from-commands.md",
    ordering: "ordering.md",
    performance: "performance.md",
    prefabs: "prefabs.md",
    queues: "queues.md",
    recycling: "recycling.md",
    replays: "replays.md",
    report: "report.md",
    states: "states.md",
    streaming: "streaming.md",
    testing: "testing.md",
    trust: "trust.md",
}
