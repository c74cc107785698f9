use async_trait::async_trait;

/// The operator's versions of plugins' prompts.
#[async_trait]
pub trait Prompts: Send + Sync {
    async fn overridden(&self, mount: &str, key: &str) -> Option<String>;
}
