//! Sorts the documents under the given paths into tests, policies and CRDs.

use std::fs;
use std::path::PathBuf;

use anyhow::Context;
use crdgate_core::diagnostic::Diagnostic;
use crdgate_core::document::{self, Document};
use crdgate_core::json::Value;
use crdgate_core::near_miss::closest;
use crdgate_core::path::FieldPath;
use crdgate_core::schema;
use crdgate_core::xrd;

use super::KIND;
use crate::files;
use crate::load::{self, Sources, shown};

pub struct TestDocument {
    file: PathBuf,
    pub document: Document,
}

impl TestDocument {
    /// `file:line`
    pub fn line_of(&self, path: &FieldPath) -> String {
        format!("{}:{}", shown(&self.file), self.document.positions.locate(path).line)
    }

    pub fn located(&self, mistake: Diagnostic) -> Diagnostic {
        load::located(&self.file, &self.document, mistake)
    }
}

/// The tests, each once. A file that holds a policy or a CRD is added to `sources`.
pub fn tests(paths: &[PathBuf], sources: &mut Sources) -> anyhow::Result<Vec<TestDocument>> {
    let (mut tests, mut problems, mut seen) = (Vec::new(), Vec::new(), foldhash::HashSet::default());
    let listed = paths.iter().map(|path| files::list(path)).collect::<Result<Vec<_>, _>>()?;
    for file in listed.concat() {
        if !seen.insert(fs::canonicalize(&file).unwrap_or_else(|_| file.clone())) {
            continue;
        }
        let mut others = Vec::new();
        for document in document::read(&files::read_kept(&file).with_context(|| shown(&file))?) {
            match document {
                Ok(document) if is_meant_as_test(&document.value) => {
                    problems.extend(load::duplicate_keys(&file, &document));
                    tests.push(TestDocument { file: file.clone(), document });
                }
                Ok(document) => others.extend(document.into_objects()),
                Err(error) => problems.push(load::unparsable(&file, &error)),
            }
        }
        if others.iter().any(|other| schema::is_crd(&other.value) || xrd::is_xrd(&other.value)) {
            sources.schemas.push(file.clone());
        }
        if others.iter().any(|other| load::is_meant_as_policy(&other.value)) {
            sources.policies.push(file);
        }
    }
    if !problems.is_empty() {
        return Err(load::refusal(&problems));
    }
    Ok(tests)
}

/// The kinds of the objects that the cases judge. What an object leaves out, it has from the test's base.
pub fn kinds(tests: &[TestDocument]) -> Vec<schema::Gvk> {
    let of_test = |test: &Value| -> Vec<_> {
        let kind_of = |case: &Value| {
            let field = |key| (key, case["object"].get(key).unwrap_or(&test["base"][key]).clone());
            schema::Gvk::of(&["apiVersion", "kind"].map(field).into_iter().collect())
        };
        test["cases"].items().iter().chain([&test["cases"]]).map(kind_of).collect()
    };
    tests.iter().flat_map(|test| of_test(&test.document.value)).collect()
}

/// A slip in `apiVersion` or `kind` must not make a test vanish, and so pass.
fn is_meant_as_test(document: &Value) -> bool {
    closest(document["kind"].text(), [KIND]).is_some()
        || document.get("cases").is_some() && document["apiVersion"].text().starts_with("crdgate")
}
