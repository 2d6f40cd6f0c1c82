//! Stopping without failing a request.

use std::net::TcpStream;

use rustix::process::Signal;

use crate::common::{Answer, Server, eventually, request_head};
use crate::fixtures::*;

#[test]
fn during_the_delay_it_is_unready_and_asks_clients_to_close_but_fails_no_request() {
    let mut server = Server::start(&["--shutdown-delay", "1h"]);
    let traffic = Traffic::start(server.address, &server.trust());
    assert_eq!(server.client().get("/readyz").unwrap().status, 200);
    server.signal(Signal::TERM);
    traffic.join();

    assert_eq!(server.client().get("/readyz").unwrap().status, 503);
    assert_eq!(server.client().get("/healthz").unwrap().status, 200);
    let reply = server.client().post("/validate", create(&stack("shop")).to_string()).unwrap();
    assert!(reply.status == 200 && reply.asks_to_close());
    server.signal(Signal::INT);
    assert!(server.await_exit().success());
}

#[test]
fn after_the_delay_a_request_under_way_is_finished_and_an_idle_connection_is_not_waited_for() {
    let mut server = Server::start(&["--shutdown-delay", "0s"]);
    let (mut idle, mut busy) = (server.client(), server.client());
    idle.get("/healthz").unwrap();
    let review = create(&stack("shop"));
    let body = review.to_string();
    busy.send(request_head("/validate", body.len()).replace("\r\n\r\n", "\r\nExpect: 100-continue\r\n\r\n")).unwrap();
    assert_eq!(busy.reply().unwrap().status, 100);

    server.signal(Signal::TERM);
    eventually("the port is closed", || TcpStream::connect(server.address).err());
    busy.send(body).unwrap();
    assert!(Answer::of(&review, &busy.reply().unwrap()).allowed());
    assert!(server.await_exit().success());
    assert!(idle.is_dropped());
    assert!(server.log().contains("verdict=allowed") && server.log().ends_with("INFO stopped\n"));
}

#[test]
fn ctrl_c_does_not_wait_for_the_delay() {
    let mut server = Server::start(&["--shutdown-delay", "1h"]);
    server.signal(Signal::INT);
    assert!(server.await_exit().success());
}
