//! Accepts connections, no more of them than it can afford, and drops those that never finish a request's head.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

/// Further connections wait in the system's queue. Accepted WebSockets count toward their mount's limit instead.
const CONNECTIONS: u32 = 2048;
/// Also how long a connection may lie idle between requests.
const HEAD_WITHIN: Duration = Duration::from_secs(30);
const HEAD_BYTES: usize = 128 << 10;

pub fn tune(connection: &mut tokio::net::TcpStream) {
    let _only_slower = connection.set_nodelay(true);
    // A client that stops reading would otherwise keep its place for ever.
    #[cfg(target_os = "linux")]
    let _kept_longer = socket2::SockRef::from(&*connection).set_tcp_user_timeout(Some(HEAD_WITHIN * 2));
}

/// Returns once `closing` is cancelled and the requests under way are answered.
pub async fn serve(mut listener: impl Listener, routes: Router, closing: CancellationToken) {
    let room = Arc::new(Semaphore::new(CONNECTIONS as usize));
    let mut next = async || (room.clone().acquire_owned().await, listener.accept().await.0);
    while let Some((place, stream)) = closing.run_until_cancelled(next()).await {
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(HEAD_WITHIN)
            .max_buf_size(HEAD_BYTES)
            .serve_connection(TokioIo::new(stream), TowerToHyperService::new(routes.clone()))
            .with_upgrades();
        let closing = closing.clone();
        tokio::spawn(async move {
            let (_place, mut connection) = (place, std::pin::pin!(connection));
            if closing.run_until_cancelled(connection.as_mut()).await.is_none() {
                connection.as_mut().graceful_shutdown();
                let _the_client_left = connection.await;
            }
        });
    }
    drop(listener);
    let _all_answered = room.acquire_many(CONNECTIONS).await;
}

#[cfg(test)]
mod tests {
    use axum::routing::get;
    use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream, duplex};
    use tokio::sync::mpsc;
    use tokio::time::Instant;

    use super::*;

    struct Pipes(mpsc::UnboundedReceiver<DuplexStream>);

    impl Listener for Pipes {
        type Io = DuplexStream;
        type Addr = ();

        async fn accept(&mut self) -> (DuplexStream, ()) {
            (self.0.recv().await.expect("the test holds the sender"), ())
        }

        fn local_addr(&self) -> std::io::Result<()> {
            Ok(())
        }
    }

    #[tokio::test(start_paused = true)]
    async fn slow_heads_fill_the_listener_only_until_their_deadline() -> std::io::Result<()> {
        let (arrivals, pipes) = mpsc::unbounded_channel();
        tokio::spawn(serve(Pipes(pipes), Router::new().route("/", get(async || "served")), CancellationToken::new()));
        let send = async |request: &str| {
            let (mut client, server) = duplex(1024);
            arrivals.send(server).expect("the listener runs");
            client.write_all(request.as_bytes()).await.map(|()| client)
        };
        let (began, mut slow) = (Instant::now(), Vec::new());
        for _ in 0..CONNECTIONS {
            slow.push(send("GET / HTTP/1.1\r\nhost: a").await?);
        }
        let mut answer = String::new();
        send("GET / HTTP/1.1\r\nconnection: close\r\n\r\n").await?.read_to_string(&mut answer).await?;
        assert!(answer.ends_with("served"), "{answer}");
        assert_eq!(began.elapsed().as_secs(), HEAD_WITHIN.as_secs());
        assert_eq!(slow[0].read(&mut [0; 64]).await?, 0);
        Ok(())
    }
}
