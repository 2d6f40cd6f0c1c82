//! How long a cheap review waits beside a flood of costly ones.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use crate::scaling::with_subnets;
use crate::{quantile, recorded, servers, table};

const SAMPLES: usize = 300;

pub fn run() {
    let costly = with_subnets(3000).to_string();
    println!("Each client of the flood sends a GCPManagedCluster of {} kB over and over.\n", costly.len() / 1000);
    table(&["clients", "a Stack of, kB", "p50, ms", "p99, ms", "slowest, ms", "without a verdict"]);
    for clients in [16, 48, 200] {
        let (server, is_over) = (servers::crdgate(&[]), AtomicBool::new(false));
        thread::scope(|scope| {
            for _ in 0..clients {
                scope.spawn(|| {
                    while !is_over.load(Ordering::Relaxed) {
                        // The API server, too, waits before it tries again.
                        if !server.client().post("/validate", &costly).is_ok_and(|reply| reply.status == 200) {
                            thread::sleep(Duration::from_secs(1));
                        }
                    }
                });
            }
            thread::sleep(Duration::from_secs(2));
            for padding in [0, 40_000, 500_000] {
                let mut review = recorded("stack-update");
                review["request"]["object"]["spec"]["forProvider"]["description"] = "a".repeat(padding).into();
                let (body, mut client, mut unjudged) = (review.to_string(), server.client(), 0);
                let sample = |_| {
                    thread::sleep(Duration::from_millis(10));
                    let started = Instant::now();
                    unjudged += usize::from(!client.post("/validate", &body).is_ok_and(|reply| reply.status == 200));
                    started.elapsed().as_secs_f64() * 1e3
                };
                let mut times: Vec<_> = (0..SAMPLES).map(sample).collect();
                let [p50, p99, slowest] = [0.5, 0.99, 0.999].map(|share| quantile(&mut times, share));
                println!("| {clients} | {} | {p50:.1} | {p99:.1} | {slowest:.1} | {unjudged} |", body.len() / 1000);
            }
            is_over.store(true, Ordering::Relaxed);
        });
    }
}
