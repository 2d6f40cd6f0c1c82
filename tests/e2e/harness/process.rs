//! Background processes that never outlive their test.

use std::fs::File;
use std::io::Write;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};

pub struct Process {
    child: Child,
    /// Kills the child if the test program dies without unwinding, which closes this one's input.
    watchdog: Child,
    log: PathBuf,
}

impl Process {
    pub fn start(command: &mut Command, log: &Path) -> Process {
        let output = File::create(log).unwrap();
        let child = command.stdin(Stdio::null()).stdout(output.try_clone().unwrap()).stderr(output).spawn().unwrap();
        let script = format!("read -r _ || kill -9 {}", child.id());
        let watchdog = Command::new("sh").args(["-c", &script]).stdin(Stdio::piped()).spawn().unwrap();
        Process { child, watchdog, log: log.to_owned() }
    }

    /// All that it has printed so far.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(&self.log).unwrap_or_default()).into_owned()
    }

    pub fn pid(&self) -> rustix::process::Pid {
        rustix::process::Pid::from_child(&self.child)
    }

    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().unwrap()
    }

    #[track_caller]
    pub fn assert_running(&mut self) {
        assert_eq!(self.exit_status(), None, "{} ended", self.log.display());
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.watchdog.stdin.take().map(|mut input| input.write_all(b"\n"));
        let _ = (self.child.kill(), self.child.wait(), self.watchdog.wait());
        if std::thread::panicking() {
            let log = self.log();
            let last: Vec<_> = log.lines().rev().take(15).map(|line| line.chars().take(400).collect()).collect();
            eprintln!(
                "--- end of {}\n{}",
                self.log.display(),
                last.into_iter().rev().collect::<Vec<String>>().join("\n")
            );
        }
    }
}

/// Addresses on `host` that nothing listens on.
pub fn free_addresses<const N: usize>(host: Ipv4Addr) -> [SocketAddr; N] {
    let held: [_; N] = std::array::from_fn(|_| TcpListener::bind((host, 0)).unwrap());
    held.map(|listener| listener.local_addr().unwrap())
}
