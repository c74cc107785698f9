//! All that decides how a provider words a request. It is kept with each one, so that its body can be shown later.

use serde::{Deserialize, Serialize};

use crate::config::ProviderConfig;
use crate::detected::Detected;

const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Serialize, Deserialize)]
pub struct Wording {
    version: String,
    pub(crate) name: String,
    pub(crate) config: ProviderConfig,
    pub(crate) detected: Detected,
}

impl Wording {
    /// Leaves out what never reaches the body, which is also where credentials are.
    pub(crate) fn of(name: &str, config: &ProviderConfig, detected: Detected) -> Self {
        let base_url = config.address().ok().map(|address| address.origin().ascii_serialization());
        let (secret, headers, args, prices) = Default::default();
        let config = ProviderConfig { base_url, secret, headers, args, prices, ..config.clone() };
        Self { version: VERSION.into(), name: name.into(), config, detected }
    }

    /// Another version of Insula may have worded the same request otherwise.
    pub fn is_of_this_version(&self) -> bool {
        self.version == VERSION
    }
}
