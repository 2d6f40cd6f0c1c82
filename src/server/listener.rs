//! Accepts connections and speaks HTTP/1.1 on them, the only version that a webhook behind a Service is called with.

use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::http::{HeaderValue, header};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;

use super::connections::{Activity, Connections, Observed, Phase};
use super::routes::Routes;
use super::webhook::Caller;
use super::{body, tls};
use crate::replica::State;

/// One TLS record. It bounds what a connection costs, and the size of its headers.
const BUFFER_LIMIT: usize = 16 * 1024;
/// rustls asks for 4 KiB at a time, and most updates are longer.
const READ_SIZE: usize = 8 * 1024;
const ACCEPT_RETRY: Duration = Duration::from_millis(20);
/// A fault that repeats with each connection is logged once in this long.
const COMPLAINT_INTERVAL: Duration = Duration::from_secs(10);

/// One port, and what is served on it.
pub struct Listener {
    pub state: Arc<State>,
    pub connections: Arc<Connections>,
    pub routes: Routes,
    /// None for plain HTTP.
    pub tls: Option<tls::Settings>,
    pub complaints: Complaints,
}

#[derive(Default)]
pub struct Complaints(std::sync::Mutex<Option<Instant>>);

impl Complaints {
    fn is_due(&self) -> bool {
        let Ok(mut last) = self.0.lock() else { return false };
        let is_due = last.is_none_or(|last| last.elapsed() >= COMPLAINT_INTERVAL);
        if is_due {
            *last = Some(Instant::now());
        }
        is_due
    }
}

impl Listener {
    pub async fn accept_forever(self: Arc<Self>, socket: TcpListener) {
        loop {
            match socket.accept().await {
                Ok((stream, _)) => {
                    while self.connections.is_full() {
                        self.make_room("too many connections").await;
                    }
                    let activity = Arc::new(Activity::new());
                    self.connections.spawn(activity.clone(), self.clone().serve(stream, activity));
                }
                Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
                // What is left is a shortage, most often of file descriptors.
                Err(error) => self.make_room(&error.to_string()).await,
            }
        }
    }

    async fn make_room(&self, why: &str) {
        if self.complaints.is_due() {
            tracing::warn!(why, "closing stalled and idle connections to make room");
        }
        if !self.connections.make_room().await {
            tokio::time::sleep(ACCEPT_RETRY).await;
        }
    }

    async fn serve(self: Arc<Self>, mut stream: TcpStream, activity: Arc<Activity>) {
        let _ = stream.set_nodelay(true);
        if let Some(settings) = &self.tls {
            match TlsAcceptor::from(settings.load_full()).accept(BufReader::with_capacity(READ_SIZE, &mut stream)).await
            {
                Ok(mut secured) => {
                    let is_certified = secured.get_ref().1.peer_certificates().is_some();
                    self.answer(&mut secured, Caller { activity: &activity, is_certified }).await;
                }
                // A TCP probe just hangs up. Any other failure may be a client that does not trust the certificate.
                Err(error) if error.kind() == io::ErrorKind::InvalidData && self.complaints.is_due() => {
                    let client = stream.peer_addr().ok().map(tracing::field::display);
                    tracing::warn!(client, %error, "a TLS handshake failed");
                    return;
                }
                Err(_) => return,
            }
        } else {
            self.answer(&mut stream, Caller { activity: &activity, is_certified: false }).await;
        }
        linger(stream, &activity).await;
    }

    async fn answer(&self, stream: &mut (impl AsyncRead + AsyncWrite + Unpin), caller: Caller<'_>) {
        let activity = caller.activity;
        activity.enter(Phase::Unused);
        let service = hyper::service::service_fn(|request| async move {
            let mut response = self.routes.answer(request, caller).await;
            activity.enter(Phase::Answering);
            if self.state.is_stopping() {
                response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
            }
            Ok::<_, Infallible>(response)
        });
        let mut http = hyper::server::conn::http1::Builder::new();
        http.max_buf_size(BUFFER_LIMIT).header_read_timeout(None);
        if let Err(error) = http.serve_connection(TokioIo::new(Observed { stream, activity }), service).await {
            tracing::debug!(%error, "a connection failed");
        }
    }
}

/// Discards what the client still sends. Closing with unread bytes would reset the connection, and a client that was
/// refused in the middle of its body would never see why.
async fn linger(mut stream: TcpStream, activity: &Activity) {
    let started = Instant::now();
    let _ = tokio::io::AsyncWriteExt::shutdown(&mut stream).await;
    let mut discarded = vec![0; BUFFER_LIMIT];
    while started.elapsed() < body::TIME_LIMIT {
        activity.enter(Phase::Closing);
        if !matches!(stream.read(&mut discarded).await, Ok(1..)) {
            break;
        }
    }
}
