//! What kube-proxy does for a Service: each connection to its address goes to the next endpoint.

use std::collections::VecDeque;
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

#[derive(Clone)]
pub struct Service(Arc<Mutex<VecDeque<SocketAddr>>>);

impl Service {
    pub fn listen(address: SocketAddr) -> Service {
        let listener = TcpListener::bind(address).unwrap();
        let service = Service(Arc::default());
        let endpoints = service.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let Some(Ok(server)) = endpoints.next().map(TcpStream::connect) else { continue };
                pipe(client.try_clone().unwrap(), server.try_clone().unwrap());
                pipe(server, client);
            }
        });
        service
    }

    fn next(&self) -> Option<SocketAddr> {
        let mut endpoints = self.0.lock().unwrap();
        let next = endpoints.pop_front();
        endpoints.extend(next);
        next
    }

    pub fn add(&self, endpoint: SocketAddr) {
        self.0.lock().unwrap().push_back(endpoint);
    }

    /// Connections that are open stay so.
    pub fn remove(&self, endpoint: SocketAddr) {
        self.0.lock().unwrap().retain(|other| *other != endpoint);
    }
}

fn pipe(mut from: TcpStream, mut to: TcpStream) {
    thread::spawn(move || {
        let _ = (to.set_nodelay(true), std::io::copy(&mut from, &mut to), to.shutdown(Shutdown::Write));
    });
}
