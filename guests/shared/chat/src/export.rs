//! Makes a plugin of a [`Platform`](crate::Platform).

/// Exports a [`Platform`](crate::Platform) as a World, of the type `ChatWorld`.
/// The manifest is as for `export_world!`.
#[macro_export]
macro_rules! export_chat_world {
    ($platform:ty, $manifest:expr $(,)?) => {
        // `export_world!` needs a type of the World's own crate.
        #[derive(Default)]
        struct ChatWorld($crate::World<$platform>);

        const _: () = {
            use insula_sdk::*;

            impl Plugin for ChatWorld {
                fn tools(&'static self) -> Vec<Tool> {
                    self.0.tools()
                }

                fn prompts(&'static self) -> Vec<Prompt> {
                    self.0.prompts()
                }

                $crate::__forward! {
                    variables() -> Option<Vec<Pair>>;
                    start() -> Result<()>;
                    run() -> Result<()>;
                    settings_changed() -> Result<()>;
                    stop() -> Result<Vec<OutsideCheck>>;
                    notify(notice: Notice) -> Result<()>;
                    project(projector: String, candidates: Vec<QueuedCandidate>) -> Result<Vec<Projection>>;
                    serve_socket(request: Request, socket: websocket::Socket) -> Result<()>;
                    page(language: String) -> Result<PageContent>;
                    act(key: String, arguments: String, language: String) -> Result<String>;
                    clear(key: String, language: String) -> Result<String>;
                }
            }

            export_world!(ChatWorld, $manifest);
        };
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __forward {
    ($($method:ident($($argument:ident: $type:ty),*) -> $answer:ty;)*) => {$(
        async fn $method(&'static self, $($argument: $type),*) -> $answer {
            self.0.$method($($argument),*).await
        }
    )*};
}
