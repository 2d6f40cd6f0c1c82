//! Clients that hold a connection and do nothing with it.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;
use std::time::Duration;

use rustix::process::{Resource, getrlimit, setrlimit};

use crate::common::{DEADLINE, Server, request_head, serve_command};
use crate::fixtures::*;

fn is_dropped(mut socket: &TcpStream) -> bool {
    socket.set_read_timeout(Some(DEADLINE)).unwrap();
    !socket.read_to_end(&mut Vec::new()).is_err_and(|error| error.kind() == std::io::ErrorKind::WouldBlock)
}

#[test]
fn a_stall_in_the_handshake_the_headers_or_the_body_is_dropped_but_an_idle_connection_is_not() {
    let server = Server::start(&[]);
    let review = create(&stack("shop"));
    let mut idle = server.client();
    idle.validate(&review);

    let [silent, mut in_handshake] = [(); 2].map(|()| TcpStream::connect(server.address).unwrap());
    in_handshake.write_all(b"\x16\x03\x01").unwrap();
    let [mut in_headers, mut in_later_headers, mut before_body, mut in_body, mut trickling] =
        [(); 5].map(|()| server.client());
    in_headers.send("POST /validate HTTP/1.1\r\nHost").unwrap();
    in_later_headers.validate(&review);
    in_later_headers.send("POST /vali").unwrap();
    before_body.send(request_head("/validate", 100)).unwrap();
    in_body.send(request_head("/validate", 2 * MIB) + &" ".repeat(MIB)).unwrap();
    trickling.send("POST /validate HTTP/1.1\r\nHost: ").unwrap();
    assert!(server.client().validate(&review).allowed());

    crate::common::eventually("headers that never end are dropped", || trickling.send("a").err());
    assert!(is_dropped(&silent) && is_dropped(&in_handshake));
    assert!([in_headers, in_later_headers, before_body, in_body].iter_mut().all(|client| client.is_dropped()));
    assert!(idle.validate(&review).allowed());
}

#[test]
#[ignore = "takes two minutes"]
fn an_idle_connection_outlives_the_api_servers_ninety_seconds_and_is_then_closed() {
    let server = Server::start(&[]);
    let [mut client, mut abandoned] = [(); 2].map(|()| server.client());
    client.get("/healthz").unwrap();
    abandoned.validate(&create(&stack("shop")));
    std::thread::sleep(Duration::from_secs(95));
    assert!(client.validate(&create(&stack("shop"))).allowed());
    assert!(abandoned.is_dropped());
}

#[test]
fn past_the_limit_on_connections_the_stalled_ones_make_room() {
    let mut files = getrlimit(Resource::Nofile);
    files.current = Some(files.maximum.unwrap_or(u64::MAX).min(8192));
    setrlimit(Resource::Nofile, files).unwrap();
    let server = Server::start(&[]);
    let _stalled: Vec<_> = (0..2200).map(|_| TcpStream::connect(server.address).unwrap()).collect();
    assert!(server.client().validate(&create(&stack("shop"))).allowed());
    assert!(server.metric("crdgate_connections").unwrap() <= 2048.0);
    server.await_log("too many connections");
}

#[test]
fn running_out_of_file_descriptors_neither_ends_the_server_nor_starves_a_review() {
    let serve = serve_command(&[]);
    let mut limited = Command::new("sh");
    limited.args(["-c", r#"ulimit -n 48 && exec "$@""#, "sh"]).arg(serve.get_program()).args(serve.get_args());
    limited.env_remove("RUST_LOG");
    let server = Server::run(limited, tempfile::tempdir().unwrap());
    let _in_handshake: Vec<_> = (0..500).map(|_| TcpStream::connect(server.address).unwrap()).collect();
    server.await_log("Too many open files");
    assert!(server.client().validate(&create(&stack("shop"))).allowed());

    // Idle connections would keep their descriptors past the test's deadline, unless they are evicted.
    for sent in ["", "POST /vali", &request_head("/validate", 100), &request_head("/validate", 9 * MIB)] {
        let stall = |_| {
            let mut client = server.client();
            client.send(sent).unwrap();
            client
        };
        let _stalled: Vec<_> = (0..60).map(stall).collect();
        assert!(server.client().validate(&create(&stack("shop"))).allowed(), "{sent}");
    }
    assert_eq!(server.metric("crdgate_refused_requests_total{code=\"408\"}"), Some(0.0));
}
