//! Stands on loopback between crdgate and the API server, and stalls or throttles the calls that a test names.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::process::Command;
use std::sync::{Arc, Condvar, Mutex};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use super::{Cluster, https_client};

#[derive(Clone)]
pub struct Proxy {
    address: SocketAddr,
    upstream: String,
    client: ureq::Agent,
    faults: Arc<(Mutex<Faults>, Condvar)>,
}

#[derive(Default)]
struct Faults {
    /// `METHOD path` of each call so far.
    calls: Vec<String>,
    /// Answers are held back for the calls that have all of these words.
    stalled: Option<Vec<String>>,
    /// The calls before this one never get another byte.
    silent_before: usize,
    /// Of every so many calls, only the last is let through.
    throttle: usize,
    /// The calls with this word are answered late.
    delayed: Option<(String, Duration)>,
}

impl Proxy {
    pub fn start(cluster: &Cluster) -> Proxy {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let config: Value = serde_json::from_slice(&std::fs::read(cluster.path("admin.kubeconfig")).unwrap()).unwrap();
        let proxy = Proxy {
            address: listener.local_addr().unwrap(),
            upstream: config["clusters"][0]["cluster"]["server"].as_str().unwrap().into(),
            client: https_client(&std::fs::read(cluster.path("api.crt")).unwrap()),
            faults: Arc::default(),
        };
        let serving = proxy.clone();
        thread::spawn(move || {
            for connection in listener.incoming().flatten() {
                let proxy = serving.clone();
                thread::spawn(move || proxy.pass_on(connection));
            }
        });
        proxy
    }

    /// Makes a command call the API server through the proxy, as the user that it has.
    pub fn reroute(&self, command: &mut Command) {
        let path = command.get_envs().find(|(name, _)| *name == "KUBECONFIG").unwrap().1.unwrap();
        let mut config: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
        config["clusters"][0]["cluster"] = json!({"server": format!("http://{}", self.address)});
        let path = std::path::Path::new(path).with_extension("proxied");
        std::fs::write(&path, config.to_string()).unwrap();
        command.env("KUBECONFIG", path);
    }

    fn change(&self, change: impl FnOnce(&mut Faults)) {
        change(&mut self.faults.0.lock().unwrap());
        self.faults.1.notify_all();
    }

    /// Holds back the answers to the calls with all of these words, until [`Proxy::resume`].
    pub fn stall(&self, words: &[&str]) {
        self.change(|faults| faults.stalled = Some(words.iter().map(|word| (*word).to_owned()).collect()));
    }

    pub fn resume(&self) {
        self.change(|faults| faults.stalled = None);
    }

    /// The open connections stay open and carry nothing more, as when a firewall forgets them. New ones work.
    pub fn go_silent(&self) {
        self.change(|faults| faults.silent_before = faults.calls.len());
    }

    /// Answers all but one of every `period` calls with 429.
    pub fn throttle(&self, period: usize) {
        self.change(|faults| faults.throttle = period);
    }

    /// Makes each call with this word take longer.
    pub fn delay(&self, word: &str, time: Duration) {
        self.change(|faults| faults.delayed = Some((word.to_owned(), time)));
    }

    /// How many calls so far had all of these words.
    pub fn count(&self, words: &[&str]) -> usize {
        self.faults.0.lock().unwrap().calls.iter().filter(|call| words.iter().all(|word| call.contains(word))).count()
    }

    /// Each connection carries one call.
    fn pass_on(&self, mut connection: TcpStream) -> io::Result<()> {
        connection.set_nodelay(true)?;
        let (call, request) = self.read_request(&connection)?;
        let (mut number, mut is_throttled) = (0, false);
        self.change(|faults| {
            number = faults.calls.len();
            faults.calls.push(call.clone());
            is_throttled = faults.throttle > 0 && (number + 1) % faults.throttle != 0;
        });
        if is_throttled {
            return connection
                .write_all(b"HTTP/1.1 429 Too Many Requests\r\nConnection: close\r\nRetry-After: 0\r\n\r\n");
        }
        let delayed = self.faults.0.lock().unwrap().delayed.clone();
        delayed.into_iter().filter(|(word, _)| call.contains(word)).for_each(|(_, time)| thread::sleep(time));
        let response = self.client.run(request).map_err(io::Error::other)?;
        let head = format!("HTTP/1.1 {}\r\nConnection: close\r\n\r\n", response.status());
        let (mut answer, mut buffer) = (head.as_bytes().chain(response.into_body().into_reader()), [0; 16384]);
        loop {
            let length = answer.read(&mut buffer).unwrap_or_default();
            let is_held = |faults: &mut Faults| {
                number < faults.silent_before
                    || faults.stalled.as_ref().is_some_and(|words| words.iter().all(|word| call.contains(word)))
            };
            drop(self.faults.1.wait_while(self.faults.0.lock().unwrap(), is_held));
            if length == 0 {
                return Ok(());
            }
            connection.write_all(&buffer[..length])?;
        }
    }

    fn read_request(&self, connection: &TcpStream) -> io::Result<(String, ureq::http::Request<Vec<u8>>)> {
        let mut reader = BufReader::new(connection);
        let head: Vec<_> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let call = head.first().and_then(|line| line.strip_suffix(" HTTP/1.1")).ok_or(io::ErrorKind::UnexpectedEof)?;
        let (method, path) = call.split_once(' ').unwrap();
        let mut request = ureq::http::Request::builder().method(method).uri(format!("{}{path}", self.upstream));
        let mut body = Vec::new();
        for (name, value) in head.iter().filter_map(|line| line.split_once(": ")) {
            match name {
                "content-length" => body.resize(value.parse().unwrap(), 0),
                "accept" | "authorization" | "content-type" => request = request.header(name, value),
                _ => {}
            }
        }
        reader.read_exact(&mut body)?;
        Ok((call.to_owned(), request.body(body).unwrap()))
    }
}
