//! Logs and metrics.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::common::{Client, Server, eventually, serve_command, trusting};
use crate::fixtures::*;

#[test]
fn a_review_is_one_line_of_the_log_without_the_objects_contents() {
    let server = Server::start(&[]);
    let mut review = create(&stack("top-secret"));
    review["request"]["uid"] = "u1".into();
    review["request"]["userInfo"]["username"] = "eve\nINFO forged\x1b[2J".into();
    server.client().validate(&review);
    review["request"]["dryRun"] = "top-secret".into();
    assert!(server.client().post("/validate", review.to_string()).unwrap().body.contains("top-secret"));

    server.await_log("WARN refused route=validate code=400");
    let expected = concat!(
        "Z INFO review route=validate uid=u1 operation=CREATE group=cloud.grafana.crossplane.io kind=Stack name=shop ",
        r#"user="eve\nINFO forged\x1b[2J" verdict=denied denials=stack/slug-format micros="#
    );
    let log = server.log();
    assert!(log.contains(expected) && log.matches("uid=u1").count() == 1 && !log.contains("top-secret"), "{log}");
}

#[test]
fn a_log_reader_that_stalls_or_leaves_stops_nothing() {
    for leaves in [false, true] {
        let folder = tempfile::tempdir().unwrap();
        let mut command = serve_command(&["--shutdown-delay", "0s"]);
        let mut process = Reaped(command.current_dir(&folder).stderr(Stdio::piped()).spawn().unwrap());
        let mut log = BufReader::new(process.0.stderr.take().unwrap()).lines();
        let address = log.find_map(|line| line.unwrap().split_once("https://")?.1.split(' ').next()?.parse().ok());
        let _stalled = (!leaves).then_some(log);

        let trust = trusting(&std::fs::read_to_string(folder.path().join("certs/ca.crt")).unwrap());
        let mut client = Client::connect(address.unwrap(), trust.with_no_client_auth().into()).unwrap();
        let mut review = create(&widget(json!({})));
        review["request"]["uid"] = "\0".repeat(256).into();
        eventually("lines are dropped", || {
            assert!((0..200).all(|_| client.validate(&review).allowed()));
            (!client.get("/metrics").unwrap().body.contains("crdgate_dropped_log_lines_total 0\n")).then_some(())
        });
        kill_process(Pid::from_child(&process.0), Signal::TERM).unwrap();
        assert!(eventually("it exits", || process.0.try_wait().unwrap()).success());
    }
}

struct Reaped(std::process::Child);

impl Drop for Reaped {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

#[test]
fn reviews_findings_latency_and_refusals_are_counted() {
    let server = Server::start(&[]);
    let mut client = server.client();
    client.admit(&create(&stack("shop")));
    client.validate(&create(&stack("my-shop")));
    client.post("/mutate", "{}").unwrap();
    for (series, value) in [
        (r#"reviews_total{route="mutate",kind="Stack",operation="CREATE",verdict="patched"}"#, 1.0),
        (r#"reviews_total{route="validate",kind="Stack",operation="CREATE",verdict="allowed"}"#, 1.0),
        (r#"reviews_total{route="validate",kind="Stack",operation="CREATE",verdict="denied"}"#, 1.0),
        (r#"findings_total{rule="stack/slug-format",action="deny"}"#, 1.0),
        (r#"review_duration_seconds_count{route="validate"}"#, 2.0),
        (r#"refused_requests_total{code="400"}"#, 1.0),
        (r#"refused_requests_total{code="500"}"#, 0.0),
    ] {
        assert_eq!(server.metric(&format!("crdgate_{series}")), Some(value), "{series}");
    }
    eventually("one connection is left beside this one", || {
        server.metric("crdgate_connections").filter(|open| *open == 2.0)
    });
}

#[test]
fn a_caller_cannot_add_series_even_through_a_wildcard_target() {
    let rules = policy(json!([{"id": "any", "rule": "true", "message": "-"}])).replace("Widget", "*");
    let files = [("house.json", rules.as_str()), ("schemas/example.com/gadget_v1.json", r#"{"type": "object"}"#)];
    let server = Server::with_files(&files, &["--policy", "house.json", "--schema", "schemas"]);
    let mut client = server.client();
    for kind in ["One", "Two", "Three\"}", "Gadget", "GADGET", "gAdGeT"] {
        let mut object = widget(json!({}));
        object["kind"] = kind.into();
        client.mutate(&create(&object));
    }
    let page = client.get("/metrics").unwrap().body;
    let series: Vec<_> = page.lines().filter(|line| line.starts_with("crdgate_reviews_total")).collect();
    assert!(series.len() <= 2 && series.iter().any(|line| line.contains("kind=\"other\"")), "{series:?}");
}

#[test]
fn the_metrics_port_serves_probes_over_plain_http_and_no_reviews() {
    let server = Server::start(&["--metrics-listen", "localhost:0"]);
    let base = format!("http://{}", server.logged_after("metrics=http://", '/').unwrap());
    let agent = ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().new_agent();
    for (path, status) in [("/metrics", 200), ("/healthz", 200), ("/readyz", 200), ("/validate", 404)] {
        assert_eq!(agent.get(format!("{base}{path}")).call().unwrap().status(), status, "{path}");
    }
}
