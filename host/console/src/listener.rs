//! Accepts connections, no more of them than it can afford. When it is full, a stranger's makes room for the next.

use std::io::ErrorKind;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::http::Request;
use axum::response::Response;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::strangers::{Crowd, Refusal, Refusals, Visit};

/// Or a quarter of the process's descriptors. Accepted WebSockets count toward their mount's limit instead.
const CONNECTIONS: u64 = 2048;
/// The last descriptors are for the bots, as long as strangers keep `FEWEST_STRANGERS`.
const SPARE_DESCRIPTORS: u64 = 64;
const FEWEST_STRANGERS: usize = 32;
/// What a connection is given to show a credential, so that an honest burst waits its turn and loses nothing.
const GRACE: Duration = Duration::from_millis(250);
const RETRY: Duration = Duration::from_millis(20);
/// Also how long a connection may lie idle between requests.
const HEAD_WITHIN: Duration = Duration::from_secs(30);
const HEAD_BYTES: usize = 128 << 10;

fn tune(connection: &TcpStream) {
    let _only_slower = connection.set_nodelay(true);
    // A client that stops reading would otherwise keep its place for ever.
    #[cfg(target_os = "linux")]
    let _kept_longer = socket2::SockRef::from(connection).set_tcp_user_timeout(Some(HEAD_WITHIN * 2));
}

#[cfg(unix)]
fn descriptor_limit() -> u64 {
    rustix::process::getrlimit(rustix::process::Resource::Nofile).current.unwrap_or(u64::MAX)
}

/// A new descriptor is the lowest that is free, so its number tells how many are taken.
#[cfg(unix)]
fn descriptors_taken(newest: &TcpStream) -> u64 {
    std::os::fd::AsRawFd::as_raw_fd(newest).unsigned_abs().into()
}

#[cfg(not(unix))]
fn descriptor_limit() -> u64 {
    u64::MAX
}

#[cfg(not(unix))]
fn descriptors_taken(_: &TcpStream) -> u64 {
    0
}

struct Entrance {
    listener: TcpListener,
    room: Arc<Semaphore>,
    strangers: Crowd,
    /// Set while descriptors are scarce.
    most_strangers: Option<usize>,
    refusals: Refusals,
}

impl Entrance {
    fn evict(&self) -> bool {
        let evicted = self.strangers.evict(GRACE);
        evicted.inspect(|peer| self.refusals.note(Refusal::Connection, format!("from {peer}"))).is_some()
    }

    async fn accept(&self) -> (TcpStream, IpAddr) {
        loop {
            match self.listener.accept().await {
                Ok((stream, peer)) => return (stream, peer.ip().to_canonical()),
                Err(why) if matches!(why.kind(), ErrorKind::ConnectionAborted | ErrorKind::ConnectionReset) => {}
                Err(why) => {
                    let limit = descriptor_limit();
                    self.refusals.note(Refusal::Accept, format!("{why}; the limit on open files is {limit}"));
                    self.evict();
                    sleep(RETRY).await;
                }
            }
        }
    }

    async fn leave_descriptors_spare(&mut self, newest: &TcpStream) {
        let present = self.strangers.weight();
        if descriptors_taken(newest) + SPARE_DESCRIPTORS >= descriptor_limit() {
            self.most_strangers = Some(present.max(FEWEST_STRANGERS));
        } else if present < FEWEST_STRANGERS / 2 {
            self.most_strangers = None;
        }
        while self.most_strangers.is_some_and(|most| self.strangers.weight() >= most) {
            if self.evict() { tokio::task::yield_now().await } else { sleep(RETRY).await }
        }
    }

    async fn next(&mut self) -> (TcpStream, Visit, OwnedSemaphorePermit) {
        let (stream, peer) = self.accept().await;
        self.leave_descriptors_spare(&stream).await;
        loop {
            if self.room.available_permits() == 0 {
                self.evict();
            }
            if let Ok(Ok(place)) = timeout(RETRY, self.room.clone().acquire_owned()).await {
                return (stream, Visit::begin(peer, &self.strangers), place);
            }
        }
    }
}

/// Returns once `closing` is cancelled and the requests under way are answered.
pub async fn serve(listener: TcpListener, routes: Router, refusals: Refusals, closing: CancellationToken) {
    let connections = CONNECTIONS.min(descriptor_limit() / 4) as u32;
    let room = Arc::new(Semaphore::new(connections as usize));
    let mut entrance =
        Entrance { listener, room: room.clone(), strangers: Crowd::default(), most_strangers: None, refusals };
    while let Some((stream, visit, place)) = closing.run_until_cancelled(entrance.next()).await {
        tune(&stream);
        let conversation = converse(stream, routes.clone(), visit.clone(), closing.clone());
        tokio::spawn(async move {
            visit.ended.run_until_cancelled(conversation).await;
            visit.end();
            drop(place);
        });
    }
    drop(entrance);
    let _all_answered = room.acquire_many(connections).await;
}

/// The request counts as being served until its body, which may be a stream, is dropped.
fn holding<T: Send + 'static>(response: Response, serving: T) -> Response {
    let hold = move |why: axum::Error| {
        let _held = &serving;
        why
    };
    response.map(|body| Body::new(body.map_err(hold)))
}

async fn converse<S>(stream: S, routes: Router, visit: Visit, closing: CancellationToken)
where
    S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
{
    let routes = TowerToHyperService::new(routes);
    let service = service_fn(move |mut request: Request<Incoming>| {
        request.extensions_mut().insert(visit.clone());
        let (serving, answer) = (visit.serving(), routes.call(request));
        async move { answer.await.map(|response| holding(response, serving)) }
    });
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEAD_WITHIN)
        .max_buf_size(HEAD_BYTES)
        .serve_connection(TokioIo::new(stream), service)
        .with_upgrades();
    let mut connection = std::pin::pin!(connection);
    if closing.run_until_cancelled(connection.as_mut()).await.is_none() {
        connection.as_mut().graceful_shutdown();
        let _the_client_left = connection.await;
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt, duplex};
    use tokio::time::Instant;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_slow_head_keeps_its_connection_only_until_the_deadline() -> std::io::Result<()> {
        let ((mut client, server), began) = (duplex(1024), Instant::now());
        let visit = Visit::begin([127, 0, 0, 1].into(), &Crowd::default());
        tokio::spawn(converse(server, Router::new(), visit, CancellationToken::new()));
        client.write_all(b"GET / HTTP/1.1\r\nhost: a").await?;
        assert_eq!(client.read(&mut [0; 64]).await?, 0);
        assert_eq!(began.elapsed().as_secs(), HEAD_WITHIN.as_secs());
        Ok(())
    }
}
