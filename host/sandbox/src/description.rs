//! Asks an instance for its tools and prompts.

use std::sync::Arc;

use insula_core::{Description, Result, limits};

use crate::code::Code;
use crate::instance::{Instance, call, required, within};
use crate::terms::Terms;

pub(crate) async fn describe_unmounted(code: Arc<Code>) -> Result<Description> {
    describe(&Instance::spawn(&code, &Terms::of_nothing(&code.manifest))?).await
}

pub(crate) async fn describe(instance: &Instance) -> Result<Description> {
    required(within(limits::HOOK, call!(instance, plugin.call_describe())).await?, "plugin")?.try_into()
}
