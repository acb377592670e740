//! What users can rely on, one topic a module.

// The counters are what some of these tests keep their worlds for.
#![cfg_attr(not(feature = "perf-counters"), allow(unused_variables))]

mod after_panics;
mod archetypes;
#[cfg(not(feature = "track_location"))]
mod batching;
mod budgets;
mod call_shapes;
mod census;
mod cleared_worlds;
mod clearing;
#[cfg(feature = "perf-counters")]
mod counters;
mod dead_anywhere;
mod dead_targets;
mod faults;
mod fusion;
mod helpers;
mod jobs;
mod lifetimes;
mod methods;
mod observers;
mod order;
mod plugin;
mod recycling;
#[cfg(all(feature = "perf-counters", not(feature = "track_location")))]
mod report;
mod requirements;
mod reruns;
mod resource_queues;
mod staged;
mod statements;
#[cfg(feature = "debugging")]
mod stepping;
mod streaming;
mod struct_shapes;
mod sync_points;
mod system_kinds;
mod threads;
#[cfg(feature = "track_location")]
mod track_location;
mod trust;
mod trusted_panics;
mod unusual_input;
