//! What one attempt may take. Going past a limit is a transient failure.

use std::time::Duration;

pub const CONNECT: Duration = Duration::from_secs(30);
/// Until the body starts, not the headers: local servers send those before they have read the prompt.
pub const FIRST_BYTE: Duration = Duration::from_secs(300);
/// A model whose reasoning is not shown can think for minutes without a byte.
pub const SILENCE: Duration = Duration::from_secs(600);
/// Ends a stream that trickles for ever.
pub const ATTEMPT: Duration = Duration::from_secs(30 * 60);
/// For a list of models, a server's properties or the body of an error.
pub const LOOKUP: Duration = Duration::from_secs(20);
/// `llama-server` may have to download its model first.
pub const SERVER_START: Duration = Duration::from_secs(60 * 60);

/// One event, or one answer in plain JSON.
pub const EVENT_BYTES: usize = 16 << 20;
/// Far above `OUTPUT_BYTES`, because each token comes wrapped in some 300 bytes.
pub const RESPONSE_BYTES: usize = 128 << 20;
/// Text, reasoning, arguments and signatures together.
pub const OUTPUT_BYTES: usize = 8 << 20;
pub const CALLS: usize = 256;

/// The rest of an error's body is not read.
pub const ERROR_BODY_BYTES: usize = 64 << 10;
pub const ERROR_MESSAGE_CHARS: usize = 2000;
/// Larger token counts are clamped, which keeps sums and prices in range.
pub const TOKENS: u64 = 1_000_000_000_000;
/// A larger charge for one call, in USD, is not believed.
pub const CHARGE: f64 = 1_000_000.0;
pub const RETRY_AFTER: Duration = Duration::from_secs(24 * 60 * 60);

pub const TEMPERATURE: f64 = 2.0;
/// How long Claude's cache lasts, without and with `long_cache`.
pub const CACHE_MINUTES: u32 = 5;
pub const LONG_CACHE_MINUTES: u32 = 60;
