//! Sends one review many times with h2load, and measures the server meanwhile.

use std::fs;

use serde_json::Value;

use crate::common::{Answer, Server};
use crate::quantile;
use crate::servers::{Core, pinned};

const ROUNDS: usize = 5;
/// The server's CPU time for one job in one round, in µs.
const ROUND_CPU: f64 = 5e5;

/// A review that a server must allow.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub server: &'a Server,
    pub path: &'a str,
    pub review: &'a Value,
    pub connections: usize,
}

#[derive(Clone, Copy)]
pub struct Figures {
    /// The server's user and system time for one review, in µs.
    pub cpu: f64,
    pub per_second: f64,
    /// In µs.
    pub p50: f64,
    pub p99: f64,
}

impl<'a> Job<'a> {
    /// Enough connections to keep the server's core busy.
    pub const BUSY: usize = 16;

    pub fn validate(server: &'a Server, review: &'a Value) -> Job<'a> {
        Job { server, path: "/validate", review, connections: Self::BUSY }
    }

    /// Sends the review `count` times, and fails unless every answer is as long as the one that was checked.
    pub fn run(&self, count: usize) -> Figures {
        let reply = self.server.client().post(self.path, self.review.to_string()).unwrap();
        let answer = Answer::of(self.review, &reply);
        assert!(answer.allowed() && answer.warnings().is_empty(), "{answer:?}");

        let (body, log) = (self.server.path("review.json"), self.server.path("h2load.log"));
        fs::write(&body, self.review.to_string()).unwrap();
        fs::write(&log, "").unwrap();
        let count = count.max(self.connections);
        let mut h2load = pinned(Core::Load, "h2load");
        h2load
            .args(["--h1", "--header=Content-Type: application/json", "--data"])
            .arg(body)
            .arg("--log-file")
            .arg(&log);
        h2load.args([format!("--clients={}", self.connections), format!("--requests={count}")]);
        let cpu_before = cpu_time(self.server);
        let output = h2load.arg(format!("https://{}{}", self.server.address, self.path)).output().unwrap();
        let cpu = (cpu_time(self.server) - cpu_before) / count as f64;

        let report = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
        let all_alike = [format!(" {count} 2xx"), format!("({}) data", count * reply.body.len())];
        assert!(all_alike.iter().all(|words| report.contains(words)), "{report}");
        let per_second = report.split_once(" req/s").unwrap().0.rsplit(' ').next().unwrap().parse().unwrap();
        let log = fs::read_to_string(log).unwrap();
        let mut latencies: Vec<f64> =
            log.lines().map(|line| line.split('\t').nth(2).unwrap().parse().unwrap()).collect();
        Figures { cpu, per_second, p50: quantile(&mut latencies, 0.5), p99: quantile(&mut latencies, 0.99) }
    }

    /// Warms the server up, and finds how many reviews fill a round.
    fn calibrate(&self) -> usize {
        let mut count = self.connections;
        loop {
            let cpu = self.run(count).cpu;
            if cpu * count as f64 >= ROUND_CPU / 3.0 {
                return (ROUND_CPU / cpu) as usize;
            }
            count *= 4;
        }
    }
}

/// Runs the jobs in turn, several times over so that all meet the same noise, and gives each one's median round.
pub fn compare(jobs: &[Job]) -> Vec<Figures> {
    let mut rounds: Vec<_> = jobs.iter().map(|job| (job, job.calibrate(), Vec::new())).collect();
    for _ in 0..ROUNDS {
        rounds.iter_mut().for_each(|(job, count, figures)| figures.push(job.run(*count)));
    }
    let median = |(_, _, mut figures): (_, _, Vec<Figures>)| {
        figures.sort_by(|one, other| one.cpu.total_cmp(&other.cpu));
        figures[ROUNDS / 2]
    };
    rounds.into_iter().map(median).collect()
}

/// In µs, for all threads, living and dead. Linux counts it in hundredths of a second.
fn cpu_time(server: &Server) -> f64 {
    let stat = fs::read_to_string(format!("/proc/{}/stat", server.pid())).unwrap();
    let after_name = stat.rsplit_once(") ").unwrap().1.split(' ');
    after_name.skip(11).take(2).map(|ticks| ticks.parse::<f64>().unwrap() * 1e4).sum()
}
