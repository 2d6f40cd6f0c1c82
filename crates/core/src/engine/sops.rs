//! A file that SOPS has encrypted is decrypted before it is applied, so its ciphertext says nothing about the verdict.

use foldhash::HashSet;

use crate::finding::{Findings, Reason};
use crate::json::Value;
use crate::path::{FieldPath, Step, Trail};

/// The pointers of an object's encrypted values, and of everything that holds one but the object itself.
#[derive(Default)]
pub struct Encrypted(HashSet<String>);

impl Encrypted {
    /// Takes the `sops` key out of an object, and puts a stand-in of the right type for each encrypted value.
    pub fn take_from(object: &mut Value) -> Encrypted {
        let mut encrypted = Encrypted::default();
        if let Some(fields) =
            object.as_map_mut().filter(|it| it.get("sops").is_some_and(|sops| sops.get("mac").is_some()))
        {
            fields.remove("sops");
            encrypted.replace(object, &Trail::ROOT);
        }
        encrypted
    }

    fn replace(&mut self, value: &mut Value, at: &Trail) {
        match value {
            Value::List(items) => {
                items.iter_mut().enumerate().for_each(|(index, it)| self.replace(it, &at.index(index)))
            }
            Value::Map(map) => map.iter_mut().for_each(|(key, it)| self.replace(it, &at.field(key))),
            Value::String(text) if text.starts_with("ENC[") => {
                *value = match text.rsplit_once(",type:").map(|(_, type_)| type_) {
                    Some("int]" | "float]") => Value::Int(1),
                    Some("bool]") => Value::Bool(false),
                    // This is base64, a quantity and a name at once.
                    _ => "1000".into(),
                };
                self.note(at.path());
            }
            _ => {}
        }
    }

    fn note(&mut self, mut path: FieldPath) {
        // The API server moves a Secret's `stringData` into `data`.
        if path.0.first() == Some(&Step::Field("stringData".into())) {
            self.note(FieldPath([&[Step::Field("data".into())], &path.0[1..]].concat()));
        }
        while !path.is_root() && self.0.insert(path.pointer()) {
            path.0.pop();
        }
    }

    /// Leaves out the findings that may rest on a stand-in. Keys are not encrypted, so an unknown one stays.
    pub fn excuse(&self, findings: Findings) -> Findings {
        if self.0.is_empty() {
            return findings;
        }
        let mut kept = Findings::default();
        let is_sure = |field: &FieldPath, reason| reason == Reason::UnknownField || !self.0.contains(&field.pointer());
        findings.iter().filter(|it| is_sure(&it.field, it.reason)).for_each(|finding| kept.push(finding.clone()));
        kept
    }
}
