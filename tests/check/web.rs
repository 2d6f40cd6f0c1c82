//! `--schema URL`, against a server on loopback.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use crate::{CONFIG_MAP, DIAL, Repo, Run};

const SCHEMA: &str = r#"{"type": "object", "properties": {"size": {"type": "integer", "maximum": 5}}}"#;
const DENIED: [&str; 2] = ["dial.yaml:1 denied schema@4:7", "map.yaml:1 allowed"];

struct Catalog {
    repo: Repo,
    url: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Catalog {
    /// Gives these answers in turn, and then the last one again.
    fn answering(answers: Vec<(u16, String)>) -> Catalog {
        let (listener, requests) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(Mutex::new(Vec::new())));
        let (url, noted) = (format!("http://user:hunter2@{}/main", listener.local_addr().unwrap()), requests.clone());
        std::thread::spawn(move || {
            for (number, stream) in listener.incoming().flatten().enumerate() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                noted.lock().unwrap().push(head[0].clone());
                let (status, body) = &answers[number.min(answers.len() - 1)];
                let _ = write!(
                    &stream,
                    "HTTP/1.1 {status} X\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}",
                    body.len()
                );
            }
        });
        Catalog { repo: Repo::with(&[("dial.yaml", DIAL), ("map.yaml", CONFIG_MAP)]), url, requests }
    }

    fn check_with(&self, url: &str, proxy: &str) -> Run {
        let mut command = self.repo.command(&format!("check dial.yaml map.yaml --format json --schema {url}"));
        let run = Run::of(command.env("CRDGATE_CACHE_DIR", "cache").env("HTTP_PROXY", proxy));
        assert!(!format!("{run:?}").contains("hunter2"), "{run:?}");
        run
    }

    fn check(&self) -> Run {
        self.check_with(&self.url, "")
    }

    fn age_the_cache(&self) {
        for entry in fs::read_dir(self.repo.0.path().join("cache/schemas")).unwrap() {
            File::open(entry.unwrap().path()).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        }
    }
}

#[test]
fn only_the_needed_kinds_are_fetched_and_only_once() {
    let catalog = Catalog::answering(vec![(200, SCHEMA.into())]);
    catalog.check().gives(1, &DENIED);
    catalog.check().gives(1, &DENIED);
    assert_eq!(*catalog.requests.lock().unwrap(), ["GET /main/example.com/dial_v1.json HTTP/1.1"]);
}

#[test]
fn a_404_is_no_schema_and_a_passing_fault_is_tried_again() {
    Catalog::answering(vec![(404, "".into())]).check().gives(0, &["dial.yaml:1 skipped", "map.yaml:1 allowed"]);
    Catalog::answering(vec![(503, "".into()), (200, SCHEMA.into())]).check().gives(1, &DENIED);
}

#[test]
fn any_other_failure_uses_the_cache_and_is_never_a_pass() {
    for (answer, words) in [
        ((500, String::new()), "status 500"),
        ((403, String::new()), "status 403"),
        ((200, "<html>Log in</html>".into()), "no JSON schema"),
        ((200, " ".repeat(9 << 20)), "larger than 8 MiB"),
    ] {
        assert_eq!(Catalog::answering(vec![answer.clone()]).check().says(words).code, 2);
        let catalog = Catalog::answering(vec![(200, SCHEMA.into()), answer]);
        catalog.check().gives(1, &DENIED);
        catalog.age_the_cache();
        catalog.check().gives(1, &DENIED).says("cached answers");
    }
}

#[test]
fn the_proxy_variable_is_obeyed() {
    let (target, proxy) = (Catalog::answering(vec![(200, SCHEMA.into())]), Catalog::answering(vec![(403, "".into())]));
    assert_eq!(target.check_with(&target.url, proxy.url.trim_end_matches("/main")).code, 2);
    assert!(target.requests.lock().unwrap().is_empty() && !proxy.requests.lock().unwrap().is_empty());
}
