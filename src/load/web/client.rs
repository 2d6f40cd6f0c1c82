//! Asks a catalog's server for one file.

use std::sync::OnceLock;
use std::thread;
use std::time::Duration;

use crdgate_core::document::SIZE_LIMIT;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Error};

use crate::replica::certificate;

/// The pauses before the second and the third attempt.
const PAUSES: [Duration; 2] = [Duration::from_millis(200), Duration::from_millis(800)];
/// How long a server may take to connect, and then to start its answer. All of one attempt may take four times that.
const PATIENCE: Duration = Duration::from_secs(8);

pub enum CatalogAnswer {
    NoSchema,
    Body(Vec<u8>),
}

pub struct CatalogClient {
    agent: Agent,
    /// Why the server could not be reached. It is not asked again, or each kind would wait for its own timeouts.
    outage: OnceLock<String>,
}

impl CatalogClient {
    /// It obeys the proxy variables, and trusts the certificates that the system does.
    pub fn new() -> CatalogClient {
        let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier);
        let config = Agent::config_builder()
            .tls_config(tls.unversioned_rustls_crypto_provider(certificate::provider().into()).build())
            .user_agent(concat!("crdgate/", env!("CARGO_PKG_VERSION")))
            .timeout_connect(Some(PATIENCE))
            .timeout_recv_response(Some(PATIENCE))
            .timeout_global(Some(PATIENCE * 4));
        CatalogClient { agent: config.build().new_agent(), outage: OnceLock::new() }
    }

    pub fn get(&self, url: &str) -> Result<CatalogAnswer, String> {
        let mut pauses = PAUSES.into_iter();
        loop {
            if let Some(why) = self.outage.get() {
                return Err(why.clone());
            }
            let error = match self.attempt(url) {
                Ok(body) => return Ok(CatalogAnswer::Body(body)),
                Err(Error::StatusCode(404)) => return Ok(CatalogAnswer::NoSchema),
                Err(error) => error,
            };
            let is_outage = matches!(
                error,
                Error::Io(_)
                    | Error::Timeout(_)
                    | Error::HostNotFound
                    | Error::ConnectionFailed
                    | Error::ConnectProxyFailed(_)
            );
            let may_pass = is_outage || matches!(error, Error::StatusCode(408 | 429 | 500..));
            match pauses.next().filter(|_| may_pass) {
                Some(pause) => thread::sleep(pause),
                None if is_outage => return Err(self.outage.get_or_init(|| describe(&error)).clone()),
                None => return Err(describe(&error)),
            }
        }
    }

    fn attempt(&self, url: &str) -> Result<Vec<u8>, Error> {
        // A redirect must not lead from HTTPS to plain HTTP.
        let request = self.agent.get(url).config().https_only(url.starts_with("https:")).build();
        request.call()?.body_mut().with_config().limit(SIZE_LIMIT as u64).read_to_vec()
    }
}

fn describe(error: &Error) -> String {
    match error {
        Error::StatusCode(status) => format!("the server answers with status {status}"),
        Error::BodyExceedsLimit(_) => format!("it is larger than {} MiB", SIZE_LIMIT >> 20),
        Error::Timeout(_) => "the server does not answer in time".into(),
        Error::RequireHttpsOnly(_) => "the server redirects to plain HTTP".into(),
        Error::Io(error) => error.to_string(),
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use super::*;

    #[test]
    fn a_silent_server_gets_three_attempts_and_is_then_left_alone() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let direct = Agent::config_builder().proxy(None).timeout_recv_response(Some(Duration::from_millis(20)));
        let client = CatalogClient { agent: direct.build().new_agent(), outage: OnceLock::new() };
        for file in ["a", "b"] {
            let why = client.get(&format!("http://{}/{file}", listener.local_addr().unwrap())).err();
            assert_eq!(why.as_deref(), Some("the server does not answer in time"));
        }
        listener.set_nonblocking(true).unwrap();
        assert_eq!(listener.incoming().map_while(Result::ok).count(), 3);
    }
}
