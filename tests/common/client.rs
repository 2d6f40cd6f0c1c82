//! One HTTP/1.1 connection over TLS. Unlike a real client it never retries or reconnects, so no failure is hidden.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::Arc;

use rustls::client::WantsClientCert;
use rustls::{ClientConfig, ClientConnection, ConfigBuilder, RootCertStore, StreamOwned};
use rustls_pki_types::CertificateDer;
use rustls_pki_types::pem::PemObject;
use serde_json::Value;

use super::{Answer, DEADLINE};

#[expect(deprecated, reason = "it is the one that the server uses")]
pub fn provider() -> Arc<rustls::crypto::CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

/// The start of a client's settings that trust these PEM CAs.
pub fn trusting(authorities: &str) -> ConfigBuilder<ClientConfig, WantsClientCert> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(CertificateDer::pem_slice_iter(authorities.as_bytes()).flatten());
    let builder = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions().unwrap();
    builder.with_root_certificates(roots)
}

/// The headers of a POST of JSON with this length.
pub fn request_head(path: &str, length: usize) -> String {
    format!(
        "POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: {length}\r\n\r\n"
    )
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    /// In lower case.
    pub headers: String,
    pub body: String,
}

impl Reply {
    pub fn asks_to_close(&self) -> bool {
        self.headers.contains("connection: close")
    }
}

pub struct Client(BufReader<StreamOwned<ClientConnection, TcpStream>>);

impl Client {
    /// Connects, and completes the handshake.
    pub fn connect(address: SocketAddr, settings: Arc<ClientConfig>) -> io::Result<Client> {
        let mut socket = TcpStream::connect(address)?;
        socket.set_nodelay(true)?;
        socket.set_read_timeout(Some(DEADLINE))?;
        socket.set_write_timeout(Some(DEADLINE))?;
        let mut session = ClientConnection::new(settings, address.ip().into()).map_err(io::Error::other)?;
        session.complete_io(&mut socket)?;
        Ok(Client(BufReader::new(StreamOwned::new(session, socket))))
    }

    pub fn send(&mut self, bytes: impl AsRef<[u8]>) -> io::Result<()> {
        self.0.get_mut().write_all(bytes.as_ref())?;
        self.0.get_mut().flush()
    }

    pub fn reply(&mut self) -> io::Result<Reply> {
        let mut headers = String::new();
        while !headers.ends_with("\r\n\r\n") {
            if self.0.read_line(&mut headers)? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        headers.make_ascii_lowercase();
        let length = headers.lines().find_map(|line| line.strip_prefix("content-length: "));
        let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
        self.0.read_exact(&mut body)?;
        Ok(Reply { status: headers[9..12].parse().unwrap(), headers, body: String::from_utf8(body).unwrap() })
    }

    pub fn get(&mut self, path: &str) -> io::Result<Reply> {
        self.send(format!("GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n"))?;
        self.reply()
    }

    /// Sends all of the body before it reads, as simple clients do.
    pub fn post(&mut self, path: &str, body: impl AsRef<[u8]>) -> io::Result<Reply> {
        self.send(request_head(path, body.as_ref().len()))?;
        self.send(body)?;
        self.reply()
    }

    #[track_caller]
    pub fn mutate(&mut self, review: &Value) -> Answer {
        Answer::of(review, &self.post("/mutate", review.to_string()).unwrap())
    }

    #[track_caller]
    pub fn validate(&mut self, review: &Value) -> Answer {
        Answer::of(review, &self.post("/validate", review.to_string()).unwrap())
    }

    /// Calls both routes as the API server does, and returns the patched object with its verdict.
    #[track_caller]
    pub fn admit(&mut self, review: &Value) -> (Value, Answer) {
        let mut review = review.clone();
        let object = self.mutate(&review).apply_to(&review["request"]["object"]);
        review["request"]["object"] = object.clone();
        (object, self.validate(&review))
    }

    /// Waits for the server to hang up. False if it is still there at the deadline.
    pub fn is_dropped(&mut self) -> bool {
        !self.0.read_to_end(&mut Vec::new()).is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock)
    }
}
