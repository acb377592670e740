//! What users can rely on, one topic a module.

// The counters are what some of these tests keep their worlds for.
#![cfg_attr(not(feature = "perf-counters"), allow(unused_variables))]

mod archetypes;
#[cfg(not(feature = "track_location"))]
mod batching;
mod budgets;
mod call_shapes;
mod clearing;
#[cfg(feature = "perf-counters")]
mod counters;
mod dead_targets;
mod faults;
mod fusion;
#[cfg(not(feature = "track_location"))]
mod merging;
mod methods;
mod order;
mod plugin;
mod resource_queues;
mod staged;
mod struct_shapes;
mod sync_points;
mod system_kinds;
mod threads;
#[cfg(feature = "track_location")]
mod track_location;
mod trust;
mod unusual_input;
