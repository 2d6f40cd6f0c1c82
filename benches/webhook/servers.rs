//! Starts the servers that are compared, each on the same single core.

use std::ffi::OsStr;
use std::fs;
use std::net::{SocketAddr, TcpListener};
use std::process::Command;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::common::{Client, DEADLINE, Server, repository, trusting};
use crate::harness::tool;

pub const OPA_PATH: &str = "/v0/data/admit/review";

/// The numbers of the cores that this process may use.
pub fn cores() -> Vec<usize> {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let list = status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:")).unwrap();
    let range = |part: &str| {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        first.parse().unwrap()..=last.parse().unwrap()
    };
    list.trim().split(',').flat_map(range).collect()
}

pub enum Core {
    Server,
    Load,
}

pub fn pinned(core: Core, program: impl AsRef<OsStr>) -> Command {
    let cores = cores();
    assert!(cores.len() >= 2, "the benchmark needs two cores");
    let mut command = Command::new("taskset");
    command.args(["--cpu-list", &cores[core as usize].to_string()]).arg(program);
    // Default logging, and no way to the user's own cluster.
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("KUBECONFIG", "/dev/null");
    command
}

/// Lets a running server use every core.
pub fn unpinned(server: Server) -> Server {
    let all = Vec::from_iter(cores().iter().map(usize::to_string)).join(",");
    let arguments = ["--all-tasks", "--cpu-list", "--pid", &all, &server.pid().to_string()];
    assert!(Command::new("taskset").args(arguments).output().unwrap().status.success());
    server
}

pub fn free_address() -> SocketAddr {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap()
}

/// A folder with the certificate that all servers share.
fn folder_with_certificate() -> TempDir {
    static FILES: LazyLock<[(&str, Vec<u8>); 3]> = LazyLock::new(|| {
        let maker = Server::start(&[]);
        ["certs/ca.crt", "certs/tls.crt", "certs/tls.key"].map(|name| (name, fs::read(maker.path(name)).unwrap()))
    });
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("certs")).unwrap();
    FILES.iter().for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
    folder
}

/// Polls `probe` every millisecond until it answers 200.
pub fn await_ready(mut server: Server, probe: &str) -> Server {
    let started = Instant::now();
    let status = |server: &Server| {
        let trust = trusting(&fs::read_to_string(server.path("certs/ca.crt")).ok()?).with_no_client_auth();
        Some(Client::connect(server.address, Arc::new(trust)).ok()?.get(probe).ok()?.status)
    };
    while status(&server) != Some(200) {
        server.assert_running();
        assert!(started.elapsed() < DEADLINE, "the server did not become ready: {}", server.log());
        std::thread::sleep(Duration::from_millis(1));
    }
    server
}

pub fn floor() -> Server {
    let address = free_address();
    let mut command = pinned(Core::Server, std::env::current_exe().unwrap());
    command.args(["--floor", &address.to_string()]);
    await_ready(Server::spawn(command, folder_with_certificate(), address), "/readyz")
}

/// OPA with benches/reviews/stack.rego, and without its log of requests.
pub fn opa() -> Server {
    let address = free_address();
    let mut command = pinned(Core::Server, tool("opa").get_program());
    command.args(["run", "--server", "--skip-version-check", "--log-level=error", &format!("--addr={address}")]);
    command.args(["--tls-cert-file=certs/tls.crt", "--tls-private-key-file=certs/tls.key"]);
    command.arg(repository("benches/reviews/stack.rego"));
    await_ready(Server::spawn(command, folder_with_certificate(), address), "/health")
}

pub fn crdgate_command(address: SocketAddr, flags: &[&str]) -> Command {
    let mut command = pinned(Core::Server, env!("CARGO_BIN_EXE_crdgate"));
    command.args(["serve", "--listen", &address.to_string()]).args(flags);
    command
}

pub fn crdgate(flags: &[&str]) -> Server {
    crdgate_with(flags, |_| {})
}

pub fn crdgate_with(flags: &[&str], adjust: impl FnOnce(&mut Command)) -> Server {
    let address = free_address();
    let mut command = crdgate_command(address, flags);
    adjust(command.args(["--tls-cert=certs/tls.crt", "--tls-key=certs/tls.key"]));
    await_ready(Server::spawn(command, folder_with_certificate(), address), "/readyz")
}
