//! One file of a `--schema`: which kinds it holds, and on first use their schemas.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use crdgate_core::document::{self, Document};
use crdgate_core::finding::Mistake;
use crdgate_core::schema::{Deferred, Gvk, Kind, Origin, Schemas, compile_catalog, compile_crd, is_crd, served_kinds};
use crdgate_core::syntax::names;
use memchr::memmem;

use super::{located, shown, skim};

pub struct SchemaFile {
    path: PathBuf,
    /// Its kind, if its path is that of a catalog schema.
    catalog_name: Option<Gvk>,
    contents: OnceLock<Contents>,
    /// What it was found to hold without being compiled.
    names: OnceLock<Vec<Gvk>>,
}

#[derive(Default)]
struct Contents {
    kinds: Vec<(Gvk, Result<Arc<Kind>, String>)>,
    /// Each names the file and the place.
    problems: Vec<String>,
}

impl SchemaFile {
    pub fn new(path: &Path) -> SchemaFile {
        let catalog_name = catalog_name(path).filter(|_| !starts_like_a_crd(path));
        SchemaFile { path: path.into(), catalog_name, contents: OnceLock::new(), names: OnceLock::new() }
    }

    /// Compiles all of it.
    pub fn problems(&self) -> &[String] {
        &self.contents().problems
    }

    /// The problems that have come to light so far.
    pub fn known_problems(&self) -> &[String] {
        self.contents.get().map_or(&[], |contents| &contents.problems)
    }

    /// Whether it has been compiled, and was sound.
    pub fn is_in_use(&self) -> bool {
        self.contents.get().is_some_and(|contents| contents.problems.is_empty() && !contents.kinds.is_empty())
    }

    pub fn names(&self) -> &[Gvk] {
        self.names.get_or_init(|| {
            let unread = || self.catalog_name.clone().map(|name| vec![name]).or_else(|| skim_names(&self.path));
            let listed = if self.contents.get().is_none() { unread() } else { None };
            listed.unwrap_or_else(|| self.contents().kinds.iter().map(|(name, _)| name.clone()).collect())
        })
    }

    pub fn add_to(self: &Arc<Self>, schemas: &mut Schemas) {
        for name in self.names() {
            schemas.insert_deferred(name.clone(), self.catalog_name.as_ref() == Some(name), self.clone());
        }
    }

    fn contents(&self) -> &Contents {
        self.contents.get_or_init(|| {
            let mut contents = Contents::default();
            match fs::read(&self.path) {
                Ok(bytes) => document::read(&bytes).for_each(|document| match document {
                    Ok(document) => {
                        document.into_objects().iter().for_each(|object| self.compile(object, &mut contents))
                    }
                    Err(error) => {
                        let problem = format!("{}:{error}", shown(&self.path));
                        let names = skim::names_around(&String::from_utf8_lossy(&bytes), error.line);
                        contents.kinds.extend(names.into_iter().map(|name| (name, Err(problem.clone()))));
                        contents.problems.push(problem);
                    }
                }),
                Err(error) => contents.problems.push(format!("{}: {error}", shown(&self.path))),
            }
            contents
        })
    }

    fn compile(&self, document: &Document, contents: &mut Contents) {
        let value = &document.value;
        let (names, compiled) = match &self.catalog_name {
            _ if is_crd(value) => (served_kinds(value), compile_crd(value, Origin::Given)),
            Some(name) if value["kind"].as_str().is_none() => {
                (vec![name.clone()], compile_catalog(value, name.clone()).map(|kind| vec![kind]))
            }
            _ => return,
        };
        match compiled {
            Ok(kinds) => contents.kinds.extend(kinds.into_iter().map(|kind| (kind.gvk.clone(), Ok(kind)))),
            Err(mistakes) => {
                let problems: Vec<_> =
                    mistakes.iter().map(|mistake: &Mistake| located(&self.path, document, mistake)).collect();
                contents.kinds.extend(names.into_iter().map(|name| (name, Err(problems.join("; ")))));
                contents.problems.extend(problems);
            }
        }
    }
}

impl Deferred for SchemaFile {
    fn kind(&self, gvk: &Gvk) -> Result<Arc<Kind>, String> {
        let Contents { kinds, problems } = self.contents();
        match kinds.iter().rfind(|(name, _)| name == gvk) {
            Some((_, kind)) => kind.clone(),
            None if problems.is_empty() => Err(format!("{}: it holds no schema for {gvk}", shown(&self.path))),
            None => Err(problems.join("; ")),
        }
    }
}

/// From `GROUP/KIND_VERSION.json`.
fn catalog_name(path: &Path) -> Option<Gvk> {
    let (kind, version) = path.file_name()?.to_str()?.strip_suffix(".json")?.rsplit_once('_')?;
    let path = std::path::absolute(path).ok()?;
    let folder = path.parent()?;
    let folder = if folder.ends_with("..") { &fs::canonicalize(folder).ok()? } else { folder };
    let group = folder.file_name()?.to_str()?;
    (group.contains('.') && names::dns_subdomain(group).is_empty())
        .then(|| Gvk::new(group, version, &kind.to_lowercase()))
}

/// A CRD can have a catalog's kind of path too.
fn starts_like_a_crd(path: &Path) -> bool {
    let mut start = Vec::with_capacity(512);
    File::open(path).and_then(|file| file.take(512).read_to_end(&mut start)).is_ok()
        && [&b"\"apiextensions.k8s.io/"[..], b"\"CustomResourceDefinition"]
            .iter()
            .any(|sign| memmem::find(&start, sign).is_some())
}

/// None if only reading the whole file can tell.
fn skim_names(path: &Path) -> Option<Vec<Gvk>> {
    let mut names = Vec::new();
    for document in document::read(&skim::without_schemas(&fs::read(path).ok()?)) {
        let objects = document.ok()?.into_objects();
        names.extend(objects.iter().filter(|object| is_crd(&object.value)).flat_map(|crd| served_kinds(&crd.value)));
    }
    Some(names)
}
