//! A mount's limits apart from its other settings, as the API reads and writes them.

use std::num::NonZeroU16;

use insula_core::Trigger;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::MountSettings;

/// `MountSettings` cannot flatten these, since serde would then let unknown keys pass.
macro_rules! mount_limits {
    ($($key:ident: $kind:ty as $shown:ident),*) => {
        /// Each is as the key of the same name in `bot.toml`. One that is null or left out has its default.
        #[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
        #[serde(default, rename_all = "camelCase", deny_unknown_fields)]
        pub struct MountLimits {
            $(#[schema(value_type = Option<$shown>)] $key: Option<$kind>),*
        }

        impl MountLimits {
            pub(crate) fn of(mount: &MountSettings) -> Self {
                Self { $($key: mount.$key),* }
            }

            pub(crate) fn set_in(self, mount: &mut MountSettings) {
                $(mount.$key = self.$key;)*
            }
        }
    };
}

mount_limits! {
    memory_mib: NonZeroU16 as u16,
    cpu_seconds: NonZeroU16 as u16,
    hook_seconds: NonZeroU16 as u16,
    tool_seconds: NonZeroU16 as u16,
    most_urgent_trigger: Trigger as Trigger,
    events_per_minute: u32 as u32,
    wakes_per_minute: u32 as u32,
    state_mib: u16 as u16,
    folder_mib: u32 as u32,
    connections: u16 as u16,
    silence_seconds: NonZeroU16 as u16
}
