//! Hands a WebSocket that the host has accepted to a plugin.

/// Takes one of the instance's connections now, or returns why not. In the background it then awaits `$connection`,
/// and calls the interface's `serve` with `$about` and the socket.
macro_rules! serve_socket {
    ($instance:ident, $interface:ident, $about:ident, $connection:ident, $what:literal) => {
        $instance.network.open_slot().map(|slot| {
            tokio::spawn(async move {
                let socket = std::sync::Arc::new($crate::network::Socket::accepted($connection.await?, slot).await);
                let served = $instance.call(|store, exports| {
                    Box::pin(async move {
                        let Some(guest) = &exports.$interface else { return Ok(None) };
                        let socket = store.with(|mut access| access.data_mut().table.push(socket))?;
                        guest.call_serve(store, $about, socket).await.map(Some)
                    })
                });
                served.await.inspect_err(|why| tracing::debug!("{} ended: {why}", $what)).ok()?
            });
        })
    };
}
pub(crate) use serve_socket;
