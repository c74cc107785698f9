//! A mount's limits apart from its other settings, as the API reads and writes them.

use std::num::{NonZeroU16, NonZeroU32};
use std::path::PathBuf;

use insula_core::Trigger;
use serde::{Deserialize, Deserializer, Serialize};
use utoipa::ToSchema;

use super::mount::MountSettings;

/// For a member of a change, so that null, which resets it, differs from leaving it out.
pub fn present<'de, D: Deserializer<'de>, T: Deserialize<'de>>(from: D) -> Result<Option<T>, D::Error> {
    T::deserialize(from).map(Some)
}

/// Ordered by urgency.
#[derive(ToSchema)]
#[schema(as = Trigger, rename_all = "lowercase")]
#[expect(dead_code, reason = "it only describes Core's `Trigger`")]
enum TriggerName {
    Piggyback,
    Debounce,
    Flush,
    Preempt,
    Interrupt,
}

/// `MountSettings` cannot flatten these, since serde would then let unknown keys pass.
macro_rules! mount_limits {
    ($($key:ident: $kind:ty as $shown:ident $(<$item:ident>)?),*) => {
        /// Each is as the key of the same name in `bot.toml`. One that is null has its default.
        #[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
        #[serde(default, rename_all = "camelCase", deny_unknown_fields)]
        pub struct MountLimits {
            $(#[schema(value_type = Option<$shown $(<$item>)? >)] $key: Option<$kind>),*
        }

        /// A limit that is left out is kept, and one that is null gets its default.
        #[derive(Clone, Debug, Default, Deserialize, ToSchema)]
        #[serde(rename_all = "camelCase", deny_unknown_fields)]
        pub struct LimitChanges {
            $(
                #[serde(default, deserialize_with = "present")]
                #[schema(value_type = Option<$shown $(<$item>)? >)]
                $key: Option<Option<$kind>>
            ),*
        }

        impl LimitChanges {
            pub(crate) fn set_in(&self, mount: &mut MountSettings) {
                $(if let Some(limit) = &self.$key {
                    mount.$key.clone_from(limit);
                })*
            }
        }

        impl MountLimits {
            pub(crate) fn of(mount: &MountSettings) -> Self {
                Self { $($key: Option::clone(&mount.$key)),* }
            }

            /// Gives a mount those that it lacks.
            pub(crate) fn fill_in(self, mount: &mut MountSettings) {
                $(mount.$key = mount.$key.take().or(self.$key);)*
            }
        }
    };
}

mount_limits! {
    memory_mib: NonZeroU16 as u16,
    cpu_seconds: NonZeroU16 as u16,
    hook_seconds: NonZeroU16 as u16,
    tool_seconds: NonZeroU16 as u16,
    most_urgent_trigger: Trigger as TriggerName,
    events_per_minute: u32 as u32,
    wakes_per_minute: u32 as u32,
    state_mib: u16 as u16,
    folder_mib: u32 as u32,
    connections: u16 as u16,
    silence_seconds: NonZeroU16 as u16,
    program_memory_mib: NonZeroU32 as u32,
    program_processes: NonZeroU16 as u16,
    program_seconds: NonZeroU32 as u32,
    program_reads: Vec<PathBuf> as Vec<String>,
    program_writes: Vec<PathBuf> as Vec<String>
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use utoipa::PartialSchema;

    use super::*;

    #[test]
    fn the_description_names_every_trigger_that_is_taken() {
        let described: Vec<String> = serde_json::from_value(json!(TriggerName::schema())["enum"].take()).unwrap();
        let refusal = serde_json::from_value::<Trigger>(json!("never")).unwrap_err().to_string();
        assert_eq!(refusal, format!("unknown variant `never`, expected one of `{}`", described.join("`, `")));
    }
}
