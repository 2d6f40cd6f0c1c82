//! The image, run as its pod would be. `scripts/try_image.sh` builds it and runs this.

use std::fs;
use std::path::Path;
use std::process::Command;

use super::*;
use crate::harness::{Release, repository};

const ACCOUNT_FOLDER: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

/// Writes what a kubelet would mount and tell the runtime, beside the image's files in `bundle`.
fn prepare(bundle: &Path, cluster: &Cluster, pod: &Command) {
    let kubeconfig = pod.get_envs().find(|(name, _)| *name == "KUBECONFIG").unwrap().1.unwrap();
    let access: Value = serde_json::from_slice(&fs::read(kubeconfig).unwrap()).unwrap();
    let account = bundle.join("account");
    fs::create_dir_all(&account).unwrap();
    fs::write(account.join("token"), access["users"][0]["user"]["token"].as_str().unwrap()).unwrap();
    fs::write(account.join("namespace"), "crdgate").unwrap();
    fs::copy(cluster.path("api.crt"), account.join("ca.crt")).unwrap();

    let image: Value = serde_json::from_slice(&fs::read(bundle.join("image.json")).unwrap()).unwrap();
    let (uid, gid) = image["config"]["User"].as_str().unwrap().split_once(':').unwrap();
    let mut arguments = image["config"]["Entrypoint"].as_array().unwrap().clone();
    arguments.extend(pod.get_args().map(|argument| argument.to_str().unwrap().into()));
    let server = access["clusters"][0]["cluster"]["server"].as_str().unwrap();
    let (host, port) = server.trim_start_matches("https://").split_once(':').unwrap();
    let config = json!({
        "ociVersion": "1.0.2",
        "root": {"path": "rootfs", "readonly": true},
        "process": {
            "user": {"uid": uid.parse::<u32>().unwrap(), "gid": gid.parse::<u32>().unwrap()}, "args": arguments, "cwd": "/",
            "env": [format!("KUBERNETES_SERVICE_HOST={host}"), format!("KUBERNETES_SERVICE_PORT={port}")],
            "noNewPrivileges": true, "capabilities": {},
        },
        "mounts": [
            {"destination": "/proc", "type": "proc", "source": "proc"},
            {"destination": "/dev", "type": "tmpfs", "source": "tmpfs"},
            {"destination": ACCOUNT_FOLDER, "type": "bind", "source": account, "options": ["bind", "ro"]},
        ],
        // It shares the test's network, so that the API server reaches it on loopback.
        "linux": {"namespaces": [{"type": "mount"}, {"type": "pid"}, {"type": "ipc"}]},
    });
    fs::write(bundle.join("config.json"), config.to_string()).unwrap();
}

#[test]
#[ignore = "scripts/try_image.sh runs it"]
fn the_image_serves_as_its_user_with_a_read_only_root_and_a_pods_account() {
    let (cluster, bundle) = (cluster_with_vendor_crds(), std::env::var("BUNDLE").unwrap());
    let release = Release::install(&cluster, "{}");
    let mut pod = release.launch_with(&cluster, |command| {
        prepare(bundle.as_ref(), &cluster, command);
        *command = Command::new(repository("scripts/crun.sh"));
        command.args(["--root", &format!("{bundle}/state"), "run", "--bundle", &bundle, "crdgate"]);
    });
    pod.await_ready();
    cluster.comes_to_deny(STACKS, &stack("a", "a-b"), "[stack/slug-format]");
    cluster.create(STACKS, &stack("a", "shop")).ok();
    cluster.create(STACKS, &stack("b", "shop")).denied("[stack/duplicate-slug]");
    assert_eq!(pod.metric("crdgate_cluster_failures_total", &[]), 0.0, "{}", pod.log());
    pod.terminate();
}
