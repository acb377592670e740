//! What the renderer draws on, in place of a GPU.

use bevy::{
    prelude::*,
    render::{
        renderer::{RenderAdapter, RenderAdapterInfo, RenderInstance, RenderQueue},
        settings::RenderCreation,
    },
    tasks::block_on,
};
use wgpu::{
    BackendOptions, Backends, DeviceDescriptor, Features, Instance, InstanceDescriptor,
    InstanceFlags, Limits, NoopBackendOptions, RequestAdapterOptions,
};

/// One of wgpu's devices that need no GPU.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Device {
    /// Accepts every call and draws nothing. A frame then takes what the processor needs for it.
    NoOp,
    /// Mesa's software Vulkan, which draws equal pixels for equal frames.
    Software,
}

impl Device {
    pub(crate) fn open(self) -> RenderCreation {
        let instance = Instance::new(InstanceDescriptor {
            backends: match self {
                Self::NoOp => Backends::NOOP,
                Self::Software => Backends::VULKAN,
            },
            // As in a release build of a game.
            flags: InstanceFlags::empty(),
            backend_options: BackendOptions {
                noop: NoopBackendOptions::enabled(),
                ..default()
            },
            ..InstanceDescriptor::new_without_display_handle()
        });
        let adapter = block_on(instance.request_adapter(&RequestAdapterOptions {
            force_fallback_adapter: self == Self::Software,
            ..default()
        }));
        let adapter = adapter.expect("no software Vulkan: install `mesa-vulkan-drivers`");

        let mut unusual = Features::all_experimental_mask()
            | Features::MAPPABLE_PRIMARY_BUFFERS
            | Features::PASSTHROUGH_SHADERS;
        if self == Self::NoOp {
            // It claims this too, and then supports no format at all.
            unusual |= Features::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES;
        }
        let request = adapter.request_device(&DeviceDescriptor {
            required_features: adapter.features() - unusual,
            required_limits: desktop_limits().or_worse_values_from(&adapter.limits()),
            ..default()
        });
        let (device, queue) = block_on(request).expect("the adapter has all that is asked for");
        RenderCreation::manual(
            device.into(),
            RenderQueue::new(queue),
            RenderAdapterInfo::new(adapter.get_info()),
            RenderAdapter::new(adapter),
            RenderInstance::new(instance),
        )
    }
}

/// Enough for bindless materials, and for culling and batching on the GPU.
fn desktop_limits() -> Limits {
    Limits {
        max_bind_groups: 8,
        max_binding_array_elements_per_shader_stage: 500_000,
        max_binding_array_sampler_elements_per_shader_stage: 4_000,
        max_buffer_size: 1 << 31,
        max_compute_invocations_per_workgroup: 1_024,
        max_compute_workgroup_size_x: 1_024,
        max_compute_workgroup_size_y: 1_024,
        max_compute_workgroup_storage_size: 32 << 10,
        max_immediate_size: 256,
        max_inter_stage_shader_variables: 31,
        max_sampled_textures_per_shader_stage: 1_024,
        max_samplers_per_shader_stage: 1_024,
        max_storage_buffer_binding_size: 1 << 30,
        max_storage_buffers_per_shader_stage: 1_024,
        max_storage_textures_per_shader_stage: 1_024,
        max_texture_dimension_2d: 16_384,
        max_uniform_buffers_per_shader_stage: 1_024,
        ..default()
    }
}
