//! More work than the server takes on at once.

use std::sync::Barrier;
use std::thread;

use serde_json::json;

use crate::common::{Answer, Server, eventually, request_head};
use crate::fixtures::*;

/// The chart's memory limit, in MiB.
const MEMORY_LIMIT: f64 = 512.0;

/// Sends the same body from many clients at once, while small reviews must keep being answered.
fn flood(server: &Server, clients: usize, body: &str) -> Vec<u16> {
    let traffic = Traffic::start(server.address, &server.trust());
    let together = Barrier::new(clients);
    let send = |mut client: crate::common::Client| {
        together.wait();
        let reply = client.post("/validate", body).unwrap();
        assert!(reply.status == 200 || reply.headers.contains("retry-after: 1"), "{reply:?}");
        reply.status
    };
    let statuses = thread::scope(|scope| {
        let senders: Vec<_> =
            (0..clients).map(|_| server.client()).map(|client| scope.spawn(move || send(client))).collect();
        senders.into_iter().map(|sender| sender.join().unwrap()).collect()
    });
    traffic.stop();
    if cfg!(target_os = "linux") {
        assert!(server.memory("VmHWM") < MEMORY_LIMIT, "{} MiB", server.memory("VmHWM"));
    }
    statuses
}

#[test]
fn two_hundred_clients_with_six_mebibytes_each_get_a_verdict_or_are_told_to_retry() {
    let server = Server::start(&[]);
    let review = large_update(6 * MIB);
    let statuses = flood(&server, 200, &review.to_string());
    assert!(statuses.iter().all(|status| [200, 429, 503].contains(status)) && statuses.contains(&200), "{statuses:?}");
    assert!(server.client().validate(&review).allowed());
}

#[test]
fn bodies_that_swell_when_parsed_stay_within_the_memory_limit() {
    let server = Server::start(&[]);
    let item = format!("{}0{},", "[".repeat(100), "]".repeat(100));
    let items = format!("[{}0]", item.repeat((8 * MIB - 1000) / item.len()));
    let statuses = flood(&server, 3, &create(&widget(json!("ITEMS"))).to_string().replace("\"ITEMS\"", &items));
    assert!(statuses.contains(&200), "{statuses:?}");
}

#[test]
fn clients_that_announce_much_and_send_little_reserve_nothing() {
    let server = Server::start(&[]);
    let mut silent: Vec<_> = (0..50).map(|_| server.client()).collect();
    silent.iter_mut().for_each(|client| client.send(request_head("/validate", 8 * MIB) + "{").unwrap());
    assert!(server.client().validate(&large_update(6 * MIB)).allowed());
}

#[test]
fn clients_that_send_much_and_then_stall_must_give_their_room_back() {
    let server = Server::start(&[]);
    let mut stalled: Vec<_> = (0..6).map(|_| server.client()).collect();
    let most = request_head("/validate", 8 * MIB) + &" ".repeat(8 * MIB - 1);
    stalled.iter_mut().for_each(|client| client.send(&most).unwrap());
    eventually("one is refused", || {
        server.metric("crdgate_refused_requests_total{code=\"429\"}").filter(|count| *count > 0.0)
    });
    assert!(server.client().validate(&large_update(6 * MIB)).allowed());
}

#[test]
fn a_runaway_rule_becomes_a_finding_and_holds_up_no_other_review() {
    let rule = "self.all(a, self.all(b, self.all(c, a + b + c >= 0)))";
    let rules = policy(json!([{"id": "cubic", "field": "spec", "rule": rule, "message": "-"}]));
    let server = Server::with_files(&[("house.json", &rules)], &["--policy", "house.json"]);
    let runaway = create(&widget((0..2000).collect()));
    let body = runaway.to_string();
    let mut slow: Vec<_> = (0..8).map(|_| server.client()).collect();
    let mut quick = server.client();
    slow.iter_mut().for_each(|client| client.send(request_head("/validate", body.len()) + &body).unwrap());
    let overtaking = create(&widget(json!([1])));
    assert!(quick.validate(&overtaking).allowed());

    for client in &mut slow {
        let answer = Answer::of(&runaway, &client.reply().unwrap());
        assert!(answer.message().contains("cost") && answer.message().ends_with("[house/cubic]"), "{answer:?}");
    }
    server.await_log("verdict=denied");
    assert_eq!(server.logged_after("verdict=", ' ').unwrap(), "allowed");
}
