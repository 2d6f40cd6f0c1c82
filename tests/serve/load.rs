//! More work than the server takes on at once.

use serde_json::json;

use crate::common::{Answer, Server, chart_memory_limit, eventually, request_head, review};
use crate::fixtures::*;

#[test]
fn two_hundred_clients_with_six_mebibytes_each_get_a_verdict_or_are_told_to_retry() {
    let server = Server::start(&[]);
    let review = large_update(6 * MIB);
    let small_reviews = Traffic::start(server.address, &server.trust());
    let replies = server.flood(200, "/validate", &review.to_string());
    small_reviews.stop();

    let (verdicts, refusals): (Vec<_>, Vec<_>) = replies.iter().partition(|reply| reply.status == 200);
    assert!(!verdicts.is_empty() && verdicts.iter().all(|reply| Answer::of(&review, reply).allowed()));
    for reply in refusals {
        assert!([429, 503].contains(&reply.status) && reply.headers.contains("retry-after: 1"), "{reply:?}");
    }
    if cfg!(target_os = "linux") {
        assert!(server.memory("VmHWM") < chart_memory_limit(), "{} MiB", server.memory("VmHWM"));
    }
    assert!(server.client().validate(&review).allowed());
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
    let (mut quick, harmless) = (server.client(), create(&widget(json!([1]))));
    assert!(quick.validate(&harmless).allowed());
    slow.iter_mut().for_each(|client| client.send(request_head("/validate", body.len()) + &body).unwrap());
    assert!(quick.validate(&create(&stack("shop"))).allowed());
    assert!(quick.validate(&harmless).allowed());

    for client in &mut slow {
        let answer = Answer::of(&runaway, &client.reply().unwrap());
        assert!(answer.message().contains("cost") && answer.message().ends_with("[house/cubic]"), "{answer:?}");
    }
    let log = eventually("all are logged", || Some(server.log()).filter(|log| log.matches("verdict=").count() == 11));
    let (before_the_last_quick_one, _) = log.rsplit_once("verdict=allowed").unwrap();
    assert!(before_the_last_quick_one.matches("verdict=denied").count() < 5, "{log}");
}

#[test]
fn cheap_reviews_overtake_a_flood_of_large_costly_ones() {
    let rule = "self.all(a, self.all(b, self.all(c, a + b + c >= 0)))";
    let rules = policy(json!([{"id": "cubic", "field": "spec.numbers", "rule": rule, "message": "-"}]));
    let server = Server::with_files(&[("house.json", &rules)], &["--policy", "house.json"]);
    let costly = widget(json!({"numbers": Vec::from_iter(0..2000), "padding": "x".repeat(480_000)}));
    let body = create(&costly).to_string();
    let mut flood: Vec<_> = (0..32).map(|_| server.client()).collect();
    flood.iter_mut().for_each(|client| client.send(request_head("/validate", body.len()) + &body).unwrap());
    for length in [40_000, 480_000] {
        assert!(server.client().validate(&large_update(length)).allowed());
    }
    let log = eventually("both are logged", || Some(server.log()).filter(|log| log.matches("=allowed").count() == 2));
    let (before_the_last_cheap_one, _) = log.rsplit_once("verdict=allowed").unwrap();
    assert!(before_the_last_cheap_one.matches("kind=Widget").count() < 16 && !log.contains("refused"), "{log}");
}

/// The benchmark sends the full million. Here long names that never repeat make a leak show sooner.
#[test]
#[cfg(target_os = "linux")]
fn reviews_that_all_differ_leave_memory_flat() {
    let server = Server::start(&[]);
    let mut client = server.client();
    let name = |number: usize| format!("N{number:0>400}");
    let of_new_kind = |number| {
        let mut object = widget(json!({}));
        object["kind"] = name(number).into();
        create(&object)
    };
    // This fills what the server remembers of kinds.
    (0..4200).for_each(|number| assert!(client.validate(&of_new_kind(number)).allowed()));
    let mut memory_after = |numbers: std::ops::Range<usize>| {
        for number in numbers {
            let mut update = review(Some(&stack(&name(number))), Some(&stack(&name(number - 1))));
            update["request"]["userInfo"] = json!({"username": name(number)});
            assert!(!client.validate(&update).allowed() && client.mutate(&update).allowed());
            assert!(client.validate(&of_new_kind(number)).allowed());
        }
        server.memory("RssAnon")
    };
    // Keeping one name of each review would add 0.57 MiB in every round. The allocator's own growth comes in steps.
    let memory = [0, 1, 2, 3].map(|round| memory_after(5000 + round * 1500..6500 + round * 1500));
    assert!(memory.windows(2).any(|pair| pair[1] - pair[0] < 0.3), "it grew in every round: {memory:?} MiB");
}
