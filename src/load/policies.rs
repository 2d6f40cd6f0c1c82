//! Compiles the policies in files, and says where each mistake is.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crdgate_core::document::{self, Document};
use crdgate_core::finding::Mistake;
use crdgate_core::json::{Text, Value};
use crdgate_core::path::FieldPath;
use crdgate_core::policy::{self, Policy};
use crdgate_core::schema::Schemas;
use crdgate_core::text::{closest, quote};
use foldhash::HashMap;
use foldhash::quality::FixedState;

use super::{duplicate_keys, located, shown};

/// The hash of each Policy document, by name.
pub type Contents = BTreeMap<Text, u64>;

pub struct Loaded {
    pub policies: Vec<Arc<Policy>>,
    pub warnings: Vec<String>,
    pub contents: Contents,
}

#[derive(Default)]
pub struct PolicyFiles {
    loaded: Vec<(PathBuf, Document, Arc<Policy>)>,
    problems: Vec<String>,
    /// How many of the first are not held against the schemas.
    trusted: usize,
}

impl PolicyFiles {
    /// Documents of other kinds, such as a policy's tests, are passed over. `must_hold_one` is for a file that the user named.
    pub fn add(&mut self, path: &Path, bytes: &[u8], must_hold_one: bool) {
        let before = self.loaded.len() + self.problems.len();
        for document in document::read(bytes) {
            match document {
                Ok(document) => document.into_objects().into_iter().for_each(|object| self.compile(path, object)),
                Err(error) => self.problems.push(format!("{}:{error}", shown(path))),
            }
        }
        if must_hold_one && self.loaded.len() + self.problems.len() == before {
            let (group, version, kind) = (policy::GROUP, policy::VERSION, policy::KIND);
            self.problems.push(format!(
                "{}: it holds no policy, which starts with `apiVersion: {group}/{version}` and `kind: {kind}`",
                shown(path)
            ));
        }
    }

    pub fn trust_those_so_far(&mut self) {
        self.trusted = self.loaded.len();
    }

    fn compile(&mut self, path: &Path, document: Document) {
        if !is_meant_as_policy(&document.value) {
            return;
        }
        self.problems.extend(duplicate_keys(path, &document));
        match Policy::compile(&document.value) {
            Ok(policy) => self.loaded.push((path.into(), document, Arc::new(policy))),
            Err(mistakes) => self.problems.extend(mistakes.iter().map(|mistake| located(path, &document, mistake))),
        }
    }

    /// Finds the mistakes that show only beside the schemas and the other policies. A policy that is `in_force` as it
    /// stands is not unloaded by a changed schema: that is a warning.
    pub fn finish(mut self, schemas: &Schemas, in_force: &Contents) -> Result<Loaded, Vec<String>> {
        let policies: Vec<_> = self.loaded.iter().map(|(.., policy)| policy.clone()).collect();
        // An override of a rule in a broken policy is no second mistake.
        let are_all_compiled = self.problems.is_empty();
        let (trusted, others) = self.loaded.split_at(self.trusted);
        let mut files: HashMap<_, _> = trusted.iter().map(|(path, _, policy)| (&policy.name, path)).collect();
        let (mut warnings, mut contents) = (Vec::new(), Contents::default());
        for (path, document, policy) in others {
            let content = FixedState::default().hash_one(&document.value);
            let (mut mistakes, mut doubts) = (Vec::new(), policy.doubts_among(schemas));
            if in_force.get(&policy.name) == Some(&content) { &mut doubts } else { &mut mistakes }
                .extend(policy.mistakes_against(schemas));
            if are_all_compiled {
                mistakes.extend(policy.override_mistakes(&policies));
            }
            if let Some(other) = files.insert(&policy.name, path) {
                let message =
                    format!("the name {} is used twice, also in {}: rename one", quote(&policy.name), shown(other));
                mistakes.push(Mistake::new(FieldPath::default().field("metadata").field("name"), message));
            }
            self.problems.extend(mistakes.iter().map(|mistake| located(path, document, mistake)));
            warnings.extend(doubts.iter().map(|doubt| located(path, document, doubt)));
            contents.insert(policy.name.clone(), content);
        }
        if self.problems.is_empty() { Ok(Loaded { policies, warnings, contents }) } else { Err(self.problems) }
    }
}

/// A slip in `apiVersion` or `kind` must not make a policy vanish, but other tools have a kind Policy too.
pub fn is_meant_as_policy(document: &Value) -> bool {
    let (api_version, kind) = (document["apiVersion"].text(), document["kind"].text());
    let group = api_version.split('/').next().unwrap_or_default();
    let is_ours = group.starts_with("crdgate") || closest(group, [policy::GROUP]).is_some();
    match kind {
        "" => is_ours,
        policy::KIND => is_ours || api_version.is_empty() || api_version == policy::VERSION,
        _ => is_ours && closest(kind, [policy::KIND]).is_some(),
    }
}
