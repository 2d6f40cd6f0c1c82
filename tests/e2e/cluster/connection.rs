//! When the connection to the API server is throttled, goes silent or is lost.

use std::net::Ipv4Addr;
use std::time::{Duration, Instant};

use super::*;
use crate::harness::{Proxy, Release, run};

fn sized_below(limit: u8) -> Value {
    dial_policy("dials", &format!("id: below-{limit}, field: spec.size, rule: self < {limit}"))
}

#[test]
fn no_rule_lapses_when_the_api_server_throttles_goes_silent_or_is_restored() {
    let mut cluster = cluster_with_vendor_crds();
    cluster.install_crd(&dial_crd());
    cluster.create(STACKS, &stack("bad", "a-b")).ok();
    let values = format!("extraArgs: [--sync-timeout=1s]\naudit: {{enabled: true}}\n{READS_DIALS}");
    let (release, proxy) = (Release::install(&cluster, &values), Proxy::start(&cluster));
    let large = dial("large", json!({"size": 50}));

    let job = cluster.get("/apis/batch/v1/namespaces/crdgate/cronjobs/crdgate-audit");
    let mut audit = cluster.command_of(&job["spec"]["jobTemplate"]["spec"]["template"]["spec"], Ipv4Addr::LOCALHOST);
    proxy.reroute(&mut audit);
    proxy.throttle(3);
    let outcome = run(&mut audit, "");
    assert!(outcome.code == 1 && outcome.output.contains("stack/slug-format"), "{outcome:?}");
    assert!(proxy.count(&["/policies"]) >= 3);
    proxy.throttle(0);

    let mut pod = release.launch_with(&cluster, |command| proxy.reroute(command));
    pod.await_ready();
    assert_eq!(pod.metric("crdgate_ready", &[]), 1.0);
    cluster.put_in_force(&sized_below(10));
    proxy.go_silent();
    let silent_since = Instant::now();
    cluster.apply(sized_below(20)).ok();
    cluster.comes_to_deny(DIALS, &large, "[dials/below-20]");
    assert!(silent_since.elapsed() < Duration::from_secs(15), "{:?}", silent_since.elapsed());

    // The generation that the pod holds comes again after the restore, with another spec.
    cluster.create(STACKS, &stack("shop", "shop")).ok();
    cluster.back_up_etcd();
    cluster.put_in_force(&sized_below(30));
    proxy.stall(&["/policies?"]);
    let mut newcomer = release.launch_with(&cluster, |command| proxy.reroute(command));
    cluster.restore_etcd();
    newcomer.await_failure("first-sync", "not ready");
    assert_eq!((newcomer.probe("readinessProbe"), newcomer.metric("crdgate_ready", &[])), (Some(503), 0.0));
    assert_eq!(pod.probe("readinessProbe"), Some(200));
    cluster.start_api_server();
    let registered = || [MUTATING, VALIDATING].map(|path| cluster.get(path)["metadata"]["generation"].take());
    let before = registered();

    // Straight after an outage, a duplicate is as impossible as ever.
    eventually("a Stack is stored", || cluster.create(STACKS, &stack("blog", "blog")).success());
    cluster.create(STACKS, &stack("copy", "blog")).denied("[stack/duplicate-slug]");
    cluster.apply(sized_below(40)).ok();
    assert_eq!(newcomer.probe("readinessProbe"), Some(503));
    proxy.resume();
    cluster.comes_to_deny(DIALS, &large, "[dials/below-40]");
    newcomer.await_ready();
    assert_eq!(registered(), before);
}
