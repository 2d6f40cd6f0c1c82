//! What is no review gets a quick, clear answer, and the server goes on.

use crate::common::{Answer, Server, folder_with, request_head, serve_command};
use crate::fixtures::*;

const CHUNKED: &str = "POST /validate HTTP/1.1\r\nContent-Type: application/json\r\nTransfer-Encoding: chunked\r\n\r\n";

fn chunked(body: &str) -> String {
    let chunks = body
        .as_bytes()
        .chunks(1000)
        .map(|chunk| format!("{:x}\r\n{}\r\n", chunk.len(), str::from_utf8(chunk).unwrap()));
    format!("{CHUNKED}{}0\r\n\r\n", chunks.collect::<String>())
}

#[test]
fn a_body_that_is_no_admission_review_gets_400_on_a_connection_that_stays_usable() {
    let server = Server::start(&[]);
    let mut client = server.client();
    let good = create(&stack("shop")).to_string();
    let deep = format!("{{\"request\":{{\"object\":{}", "[".repeat(1_000_000));
    for (body, why) in [
        (&b""[..], "EOF"),
        (b"kind: AdmissionReview", "expected value"),
        (b"[]", "expected an AdmissionReview"),
        (b"null", "expected an AdmissionReview"),
        (b"{}", "its kind is"),
        (b"\xff\xfe{\0}\0", "not UTF-8"),
        (stack("shop").to_string().as_bytes(), "its kind is \"Stack\""),
        (&good.as_bytes()[..good.len() - 1], "EOF"),
        (format!("{good}{good}").as_bytes(), "trailing characters"),
        (deep.as_bytes(), "nests deeper than 128"),
    ] {
        for route in ["/mutate", "/validate"] {
            let reply = client.post(route, body).unwrap();
            assert!(reply.status == 400 && reply.body.contains(why), "{why}: {reply:?}");
        }
    }
    assert_eq!(client.post("/validate?timeout=10s", good).unwrap().status, 200);
}

#[test]
fn only_json_is_taken() {
    let server = Server::start(&[]);
    let mut client = server.client();
    let body = create(&stack("shop")).to_string();
    for (header, status) in [
        ("Content-Type: application/x-www-form-urlencoded", 415),
        ("Content-Type: application/json-patch+json", 415),
        ("Accept: application/json", 415),
        ("content-type: Application/JSON ; charset=utf-8", 200),
    ] {
        client
            .send(format!("POST /validate HTTP/1.1\r\n{header}\r\nContent-Length: {}\r\n\r\n{body}", body.len()))
            .unwrap();
        assert_eq!(client.reply().unwrap().status, status, "{header}");
    }
}

#[test]
fn eight_mebibytes_are_served_and_one_more_byte_gets_413() {
    let server = Server::start(&[]);
    let review = create(&stack("shop")).to_string();
    for (length, status) in [(8 * MIB, 200), (8 * MIB + 1, 413), (32 * MIB, 413)] {
        let body = review.clone() + &" ".repeat(length - review.len());
        assert_eq!(server.client().post("/validate", &body).unwrap().status, status);
        let mut client = server.client();
        client.send(chunked(&body)).unwrap();
        assert_eq!(client.reply().unwrap().status, status);
    }
}

#[test]
fn an_announced_excess_is_refused_before_it_is_sent() {
    let server = Server::start(&[]);
    let mut client = server.client();
    client.send(request_head("/mutate", 1 << 40)).unwrap();
    let reply = client.reply().unwrap();
    assert_eq!((reply.status, reply.body.as_str()), (413, "the body is larger than 8 MiB\n"));
}

#[test]
fn a_client_that_asks_before_it_sends_is_told_to_go_on() {
    let server = Server::start(&[]);
    let (mut client, review) = (server.client(), create(&stack("shop")));
    let body = review.to_string();
    client.send(request_head("/validate", body.len()).replace("\r\n\r\n", "\r\nExpect: 100-continue\r\n\r\n")).unwrap();
    assert_eq!(client.reply().unwrap().status, 100);
    client.send(body).unwrap();
    assert!(Answer::of(&review, &client.reply().unwrap()).allowed());
}

#[test]
fn other_paths_methods_and_protocols_are_turned_away() {
    let server = Server::start(&[]);
    let reply = server.client().get("/validate").unwrap();
    assert!(reply.status == 405 && reply.headers.contains("allow: post"), "{reply:?}");
    assert_eq!(server.client().post("/admit", vec![0; 4 * MIB]).unwrap().status, 404);
    for (request, status) in
        [("hello\r\n\r\n".to_owned(), 400), (format!("GET / HTTP/1.1\r\nA: {}\r\n\r\n", "a".repeat(MIB)), 431)]
    {
        let mut client = server.client();
        client.send(request).unwrap();
        assert_eq!(client.reply().unwrap().status, status);
    }
    assert!(ureq::get(format!("http://{}/healthz", server.address)).config().proxy(None).build().call().is_err());
    server.await_log("a TLS handshake failed");
    assert_eq!(server.client().get("/healthz").unwrap().status, 200);
}

#[test]
fn a_server_that_cannot_start_says_why_and_exits_with_2() {
    let authority = Authority::new("ours");
    let ((certificate, _), (_, key)) = (authority.issue(2100), authority.issue(2100));
    let files = [("notes", "hello"), ("house.yaml", "kind: ["), ("a.crt", &certificate), ("b.key", &key)];
    let running = Server::start(&[]);
    let taken = running.address.to_string();
    for (flags, why) in [
        (&["--metrics-listen", &taken][..], format!("cannot listen on {taken}").as_str()),
        (&["--metrics-listen", "8080"], "write a host and a port"),
        (&["--shutdown-delay", "5"], "write a duration"),
        (&["--cert-dir", "notes/certs"], "cannot write a certificate to notes/certs"),
        (&["--tls-cert", "notes"], "--tls-key"),
        (&["--tls-cert", "absent", "--tls-key", "notes"], "cannot read absent"),
        (&["--tls-cert", "a.crt", "--tls-key", "b.key"], "the key does not belong to the certificate"),
        (&["--client-ca", "notes"], "cannot use notes: no PEM certificate"),
        (&["--policy", "house.yaml"], "house.yaml"),
    ] {
        let mut failing = Server::spawn(serve_command(flags), folder_with(&files), running.address);
        assert!(failing.await_exit().code() == Some(2) && failing.log().contains(why), "{flags:?}: {}", failing.log());
    }
}
