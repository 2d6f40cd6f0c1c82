//! The real binary, serving on a free loopback port.

use std::fs::{self, File};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus};
use std::sync::{Arc, Barrier};

use rustix::process::{Pid, Signal, kill_process};
use rustls::ClientConfig;
use tempfile::TempDir;

use super::{Client, Reply, eventually, trusting};

/// `crdgate serve` on a port that the kernel picks.
pub fn serve_command(flags: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_crdgate"));
    command.args(["serve", "--listen", "127.0.0.1:0"]).args(flags).env_remove("RUST_LOG");
    command
}

/// A temporary folder with these names and texts in it.
pub fn folder_with(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| write(folder.path().join(name), text));
    folder
}

/// A server in a folder of its own. It is killed on drop.
pub struct Server {
    pub address: SocketAddr,
    process: Child,
    folder: TempDir,
}

impl Server {
    pub fn start(flags: &[&str]) -> Server {
        Server::with_files(&[], flags)
    }

    /// Writes these names and texts to the server's folder first, so that the flags can name them.
    pub fn with_files(files: &[(&str, &str)], flags: &[&str]) -> Server {
        Server::run(serve_command(flags), folder_with(files))
    }

    /// Runs `command` in `folder`, and waits until it logs that it is listening.
    pub fn run(command: Command, folder: TempDir) -> Server {
        let mut server = Server::spawn(command, folder, ([127, 0, 0, 1], 0).into());
        server.address = eventually("the server listens", || {
            server.assert_running();
            server.logged_after("url=https://", ' ')?.parse().ok()
        });
        server
    }

    /// Runs `command`, which will listen on `address`, in `folder`.
    pub fn spawn(mut command: Command, folder: TempDir, address: SocketAddr) -> Server {
        let log = File::create(folder.path().join("serve.log")).unwrap();
        let process = command.current_dir(folder.path()).stderr(log).spawn().unwrap();
        Server { address, process, folder }
    }

    #[track_caller]
    pub fn assert_running(&mut self) {
        assert_eq!(self.process.try_wait().unwrap(), None, "{}", self.log());
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Replaces a file in the server's folder, all at once.
    pub fn write(&self, name: &str, text: &str) {
        write(self.path("incoming"), text);
        fs::rename(self.path("incoming"), self.path(name)).unwrap();
    }

    /// Client settings that trust `certs/ca.crt` in the server's folder.
    pub fn trust(&self) -> Arc<ClientConfig> {
        Arc::new(trusting(&fs::read_to_string(self.path("certs/ca.crt")).unwrap()).with_no_client_auth())
    }

    /// A new connection.
    pub fn client(&self) -> Client {
        Client::connect(self.address, self.trust()).unwrap()
    }

    /// Sends the same body from this many clients at once.
    pub fn flood(&self, clients: usize, path: &str, body: &str) -> Vec<Reply> {
        let together = Barrier::new(clients);
        let send = |mut client: Client| {
            together.wait();
            client.post(path, body).unwrap()
        };
        let clients: Vec<_> = (0..clients).map(|_| self.client()).collect();
        std::thread::scope(|scope| {
            let senders: Vec<_> = clients.into_iter().map(|client| scope.spawn(move || send(client))).collect();
            senders.into_iter().map(|sender| sender.join().unwrap()).collect()
        })
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.path("serve.log")).unwrap()).into_owned()
    }

    /// The text in the log between `start` and the next `end`.
    pub fn logged_after(&self, start: &str, end: char) -> Option<String> {
        Some(self.log().split_once(start)?.1.split_once(end)?.0.to_owned())
    }

    /// Waits for a line of the log that holds `words`.
    #[track_caller]
    pub fn await_log(&self, words: &str) -> String {
        eventually(&format!("the log has {words:?}"), || {
            self.log().lines().find(|line| line.contains(words)).map(String::from)
        })
    }

    /// The value of a series, given with its labels as /metrics writes them.
    pub fn metric(&self, series: &str) -> Option<f64> {
        let page = self.client().get("/metrics").unwrap().body;
        page.lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' ')?.parse().ok())
    }

    pub fn pid(&self) -> u32 {
        self.process.id()
    }

    /// A size in MiB from Linux's status page for the process, such as `VmHWM`, the peak of resident memory.
    pub fn memory(&self, key: &str) -> f64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.pid())).unwrap();
        let line = status.lines().find(|line| line.starts_with(key)).unwrap();
        line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() / 1024.0
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.process), signal).unwrap();
    }

    pub fn await_exit(&mut self) -> ExitStatus {
        eventually("the server exits", || self.process.try_wait().unwrap())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn write(path: PathBuf, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}
