//! Puts one write to both the API server and crdgate, and reports where they disagree.

use std::collections::BTreeSet;
use std::fmt;

use serde_json::{Value, json};

use super::subject::Subject;
use crate::common::{Client, Server, review};
use crate::harness::Cluster;

/// How many mismatches of one CRD are cut down and printed.
const SHOWN: usize = 3;

#[derive(Clone)]
pub struct Write<'a> {
    pub object: Value,
    pub old: Option<&'a Value>,
    pub is_status: bool,
}

#[derive(Default)]
pub struct Score {
    /// Creates, updates and status writes.
    pub allowed: [usize; 3],
    pub denied: [usize; 3],
    pub mismatches: usize,
}

impl fmt::Display for Score {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [allowed, denied] = [self.allowed, self.denied].map(|counts| counts.iter().sum::<usize>());
        write!(f, "{allowed} allowed, {denied} denied, {} mismatches", self.mismatches)
    }
}

enum Verdict {
    /// With the part of the object that the write is about, defaults and all.
    Allowed(Value),
    /// With its causes. The API server gives none if it cannot decode the object, as with an unknown field.
    Denied(Vec<Value>),
}

pub struct Judges<'a> {
    cluster: &'a Cluster,
    subject: &'a Subject,
    client: Client,
    _server: Server,
    pub score: Score,
}

impl<'a> Judges<'a> {
    pub fn new(cluster: &'a Cluster, subject: &'a Subject) -> Self {
        subject.await_in_force(cluster, false);
        let server = subject.serve();
        Self { cluster, subject, client: server.client(), _server: server, score: Score::default() }
    }

    /// Scores the write, and tells how many faults the API server found in it.
    pub fn compare(&mut self, write: &Write) -> usize {
        let expected = self.ask_api_server(write);
        if let Some(difference) = difference(&expected, &self.ask_crdgate(write))
            && !finds_list_unequal_to_itself(write, &expected)
        {
            self.score.mismatches += 1;
            if self.score.mismatches <= SHOWN {
                self.show(write, difference);
            }
        }
        let sort = usize::from(write.old.is_some()) + usize::from(write.is_status);
        let (count, faults) = match expected {
            Verdict::Allowed(_) => (&mut self.score.allowed[sort], 0),
            Verdict::Denied(causes) if causes.is_empty() => (&mut self.score.denied[sort], usize::MAX),
            Verdict::Denied(causes) => (&mut self.score.denied[sort], causes.len()),
        };
        *count += 1;
        faults
    }

    fn ask_api_server(&self, write: &Write) -> Verdict {
        let name = write.object["metadata"]["name"].as_str().unwrap();
        let (method, tail) = match write {
            Write { old: None, .. } => ("POST", String::new()),
            Write { is_status: false, .. } => ("PUT", format!("/{name}")),
            Write { is_status: true, .. } => ("PUT", format!("/{name}/status")),
        };
        let send = |validation: &str| {
            let path = format!("{}{tail}?dryRun=All&fieldValidation={validation}", self.subject.collection());
            self.cluster.request(method, &path, Some(&write.object))
        };
        let mut outcome = send("Strict");
        // A known difference: crdgate does not look at the part of an object that the write cannot change.
        let mut unknown = outcome.messages.split("unknown field \"").skip(1).peekable();
        let is_ignored = |field: &str| self.subject.has_status() && field.starts_with("status.") != write.is_status;
        if unknown.peek().is_some() && unknown.all(is_ignored) {
            outcome = send("Ignore");
        }
        let body: Value = serde_json::from_str(&outcome.output).unwrap();
        match outcome.code {
            200 | 201 => Verdict::Allowed(self.written_part(write, body)),
            400 => Verdict::Denied(Vec::new()),
            422 => Verdict::Denied(body["details"]["causes"].as_array().unwrap().clone()),
            _ => panic!("no verdict on {}: {outcome:?}", write.object),
        }
    }

    fn ask_crdgate(&mut self, write: &Write) -> Verdict {
        let mut review = review(Some(&write.object), write.old);
        if write.is_status {
            review["request"]["subResource"] = "status".into();
        }
        match self.client.admit(&review) {
            (object, answer) if answer.allowed() => Verdict::Allowed(self.written_part(write, object)),
            (_, answer) => Verdict::Denied(answer.causes().to_vec()),
        }
    }

    fn written_part(&self, write: &Write, mut object: Value) -> Value {
        if self.subject.has_status() {
            object.as_object_mut().unwrap().retain(|key, _| (key == "status") == write.is_status);
        }
        normalize(&mut object);
        object
    }

    /// Prints the mismatch, after removing from the object whatever it does not depend on.
    fn show(&mut self, write: &Write, kind: &str) {
        let mut smallest = write.clone();
        let mut pointers = vec![String::new()];
        while let Some(pointer) = pointers.pop() {
            let mut smaller = smallest.clone();
            let removal = serde_json::from_value(json!({"op": "remove", "path": pointer})).unwrap();
            if json_patch::patch(&mut smaller.object, &[removal]).is_ok()
                && difference(&self.ask_api_server(&smaller), &self.ask_crdgate(&smaller)) == Some(kind)
            {
                smallest = smaller;
            } else if let Some(value) = smallest.object.pointer(&pointer) {
                let children = child_tokens(value).into_iter().map(|token| format!("{pointer}/{token}"));
                pointers.extend(children.filter(|child| !["/apiVersion", "/kind", "/metadata"].contains(&&**child)));
            }
        }
        let without_metadata = |object: &Value| {
            let mut object = object.clone();
            normalize(&mut object);
            object
        };
        let lines = [
            format!("MISMATCH of {kind} in {}{}", self.subject.name(), if write.is_status { "/status" } else { "" }),
            format!("API server  {}", self.ask_api_server(&smallest)),
            format!("crdgate     {}", self.ask_crdgate(&smallest)),
            format!("object      {}", without_metadata(&smallest.object)),
            format!("old object  {}", smallest.old.map(without_metadata).unwrap_or_default()),
        ];
        println!("{}", lines.join("\n  "));
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Allowed(object) => write!(f, "allows {object}"),
            Self::Denied(causes) => write!(f, "denies {}", json!(causes)),
        }
    }
}

fn difference(expected: &Verdict, got: &Verdict) -> Option<&'static str> {
    match (expected, got) {
        (Verdict::Allowed(expected), Verdict::Allowed(got)) => (expected != got).then_some("defaults"),
        (Verdict::Denied(expected), Verdict::Denied(got)) => {
            // Where the API server names no field, crdgate may name one.
            let (named, unnamed): (Vec<_>, Vec<_>) =
                expected.iter().partition(|cause| cause["field"].as_str().is_some_and(|field| field != "<nil>"));
            let key = |cause: &Value| format!("{} {}", cause["field"], cause["reason"]);
            let wanted: BTreeSet<_> = named.into_iter().map(key).collect();
            let found: BTreeSet<_> = got.iter().map(key).collect();
            let agree = wanted.is_subset(&found) && found.len() <= wanted.len() + unnamed.len();
            (!agree && !expected.is_empty()).then_some("causes")
        }
        _ => Some("verdict"),
    }
}

/// A known difference: to the API server, a stored map list with a repeated key can differ from itself.
fn finds_list_unequal_to_itself(write: &Write, verdict: &Verdict) -> bool {
    let (Verdict::Denied(causes), Some(old)) = (verdict, write.old) else { return false };
    causes.iter().filter(|cause| cause["message"].to_string().contains("failed rule: self == oldSelf")).any(|cause| {
        let pointer = format!("/{}", cause["field"].as_str().unwrap_or_default().replace('.', "/"));
        let is_ignored = write.is_status && !pointer.starts_with("/status/");
        old.pointer(&pointer)
            .is_some_and(|list| list.is_array() && (is_ignored || write.object.pointer(&pointer) == Some(list)))
    })
}

/// Evens out what the API server rewrites in passing: 2.0 becomes 2, and any resource's metadata is tidied.
fn normalize(value: &mut Value) {
    match value {
        Value::Number(number) if number.is_f64() => {
            *value = serde_json::from_str(&number.as_f64().unwrap().to_string()).unwrap()
        }
        Value::Array(items) => items.iter_mut().for_each(normalize),
        Value::Object(fields) => {
            if fields.contains_key("kind") {
                fields.remove("metadata");
            }
            fields.values_mut().for_each(normalize);
        }
        _ => {}
    }
}

/// The JSON pointer tokens below a value.
fn child_tokens(value: &Value) -> Vec<String> {
    match value {
        Value::Array(items) => (0..items.len()).map(|index| index.to_string()).collect(),
        Value::Object(fields) => fields.keys().map(|key| key.replace('~', "~0").replace('/', "~1")).collect(),
        _ => Vec::new(),
    }
}
