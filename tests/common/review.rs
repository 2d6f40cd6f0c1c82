//! AdmissionReviews, and the answers to them.

use base64::Engine;
use serde_json::{Value, json};

use super::Reply;

/// A strict create, update or delete by the user `dev`, by which objects are given.
pub fn review(object: Option<&Value>, old_object: Option<&Value>) -> Value {
    let (operation, subject) = match (object, old_object) {
        (Some(object), None) => ("CREATE", object),
        (Some(object), Some(_)) => ("UPDATE", object),
        (None, old_object) => ("DELETE", old_object.unwrap()),
    };
    let api_version = subject["apiVersion"].as_str().unwrap();
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    json!({
        "apiVersion": "admission.k8s.io/v1",
        "kind": "AdmissionReview",
        "request": {
            "uid": format!("{:032x}", fastrand::u128(..)),
            "kind": {"group": group, "version": version, "kind": subject["kind"]},
            "operation": operation,
            "namespace": subject["metadata"]["namespace"],
            "userInfo": {"username": "dev", "groups": ["system:authenticated"]},
            "object": object,
            "oldObject": old_object,
            "options": {"fieldValidation": "Strict"},
        },
    })
}

/// The `response` of an AdmissionReview.
#[derive(Debug)]
pub struct Answer(pub Value);

impl Answer {
    /// Fails the test unless `reply` is a verdict on `review`.
    #[track_caller]
    pub fn of(review: &Value, reply: &Reply) -> Answer {
        assert_eq!(reply.status, 200, "{}", reply.body);
        let mut answer: Value = serde_json::from_str(&reply.body).unwrap();
        assert_eq!((&answer["apiVersion"], &answer["kind"]), (&review["apiVersion"], &review["kind"]));
        assert_eq!(answer["response"]["uid"], review["request"]["uid"]);
        Answer(answer["response"].take())
    }

    pub fn allowed(&self) -> bool {
        self.0["allowed"].as_bool().unwrap()
    }

    /// The denial's message, or nothing.
    pub fn message(&self) -> &str {
        self.0["status"]["message"].as_str().unwrap_or_default()
    }

    /// Each cause's `field`, `reason` and `message`.
    pub fn causes(&self) -> &[Value] {
        self.0["status"]["details"]["causes"].as_array().map_or(&[], Vec::as_slice)
    }

    pub fn warnings(&self) -> Vec<&str> {
        self.0["warnings"].as_array().into_iter().flatten().filter_map(Value::as_str).collect()
    }

    pub fn patch(&self) -> Option<json_patch::Patch> {
        let encoded = self.0.get("patch")?.as_str().unwrap();
        assert_eq!(self.0["patchType"], "JSONPatch");
        Some(serde_json::from_slice(&base64::engine::general_purpose::STANDARD.decode(encoded).unwrap()).unwrap())
    }

    /// The object after this answer's patch, applied as RFC 6902 says.
    pub fn apply_to(&self, object: &Value) -> Value {
        let mut object = object.clone();
        json_patch::patch(&mut object, &self.patch().unwrap_or_default()).unwrap();
        object
    }
}
