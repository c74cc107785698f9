//! What stands behind each kind of handle that a plugin can hold. The bindings name these, so none may use them.

use std::sync::Arc;

use crate::{network, process};

/// A secret's name.
pub struct SecretHandle(pub(crate) String);

pub type Response = Arc<network::Response>;
pub type Socket = Arc<network::Socket>;
pub type Connection = Arc<network::Connection>;
pub type Child = Arc<process::Child>;
