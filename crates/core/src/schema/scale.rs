//! The fields that a scale subresource reads.

use crate::finding::Findings;
use crate::json::Value;
use crate::path::FieldPath;

#[derive(Debug)]
pub struct Scale {
    replica_paths: [String; 2],
}

impl Scale {
    pub fn of(subresource: &Value) -> Option<Scale> {
        let replica_paths = ["specReplicasPath", "statusReplicasPath"].map(|key| subresource[key].text().into());
        subresource.as_map().map(|_| Scale { replica_paths })
    }

    /// Such as `.spec.replicas`.
    pub fn spec_path(&self) -> &str {
        &self.replica_paths[0]
    }

    /// Checks the counts under the top-level fields that are `wanted`.
    pub fn check(&self, object: &Value, wanted: impl Fn(&str) -> bool, findings: &mut Findings) {
        for path in &self.replica_paths {
            let names = || path.split('.').skip(1);
            let replicas = names().fold(object, |value, name| &value[name]);
            let fault = match replicas {
                _ if !names().next().is_some_and(&wanted) => continue,
                Value::Null | Value::Int(0..=0x7fff_ffff) => continue,
                Value::Int(1..) => "should be less than or equal to 2147483647",
                _ => "should be a non-negative integer",
            };
            findings.invalid(|| names().fold(FieldPath::default(), FieldPath::field), replicas, fault);
        }
    }
}
