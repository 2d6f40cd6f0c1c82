//! An upgrade from an earlier release, with its own binary and chart.

use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::certificates::{SECRET, throughout};
use super::*;
use crate::harness::Release;

#[test]
#[ignore = "scripts/try_upgrade.sh runs it"]
fn an_upgrade_keeps_the_ca_and_the_policies_and_fails_no_write() {
    let (cluster, old) = (cluster_with_vendor_crds(), PathBuf::from(std::env::var("OLD_RELEASE").unwrap()));
    cluster.install_crd(&dial_crd());
    cluster.helm(&["install", "crdgate", old.join("deploy/chart").to_str().unwrap(), "--create-namespace"]).ok();
    let release = Release::installed(&cluster);
    let run_old_binary = |command: &mut Command| {
        let mut replacement = Command::new(old.join("crdgate"));
        replacement.args(command.get_args()).env_clear();
        replacement.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        *command = replacement;
    };
    let mut old_pods = [(); 2].map(|()| release.launch_with(&cluster, run_old_binary));
    old_pods.iter_mut().for_each(Pod::await_ready);
    cluster.comes_to_deny(STACKS, &stack("a", "a-b"), "[stack/slug-format]");
    cluster.put_in_force(&dial_policy("house", "id: small, field: spec.size, rule: self < 10"));
    let large = dial("large", json!({"size": 11}));
    cluster.comes_to_deny(DIALS, &large, "[house/small]");
    let stored = || (cluster.get(SECRET)["data"].take(), cluster.get(&format!("{POLICIES}/house"))["spec"].take());
    let before = stored();

    let count = AtomicUsize::new(0);
    let write = || {
        let name = format!("s{}", count.fetch_add(1, Ordering::Relaxed));
        cluster.create(STACKS, &stack(&name, &name)).ok();
        cluster.try_create(DIALS, &large).denied("[house/small]");
    };
    let _new_pods = throughout(write, || {
        cluster.helm(&["upgrade", "crdgate", repository("deploy/chart").to_str().unwrap(), "--reuse-values"]).ok();
        old_pods.map(|old_pod| {
            let mut new_pod = release.launch(&cluster);
            new_pod.await_ready();
            old_pod.terminate();
            new_pod
        })
    });
    write();
    assert_eq!(stored(), before);
    cluster.await_reason("house", "InForce");
    println!("{count:?} creates were stored, and as many were denied, as they should be");
}
