//! Loads the sources, and again when they change.
//!
//! It compares what the files' paths lead to, and watches no file: kubelet updates a mounted ConfigMap by swapping
//! a symlink, which a watch on the file never sees.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, bail};
use crdgate_core::schema::Schemas;
use foldhash::HashMap;

use super::policies::{Contents, PolicyFiles};
use super::schemas::SchemaFile;
use super::{Config, Sources, builtin, shown};
use crate::files;

/// A folder of schemas up to this size, that of a full ConfigMap, is compiled at once. A larger one waits for use.
const SMALL_FOLDER_BYTES: u64 = 1 << 20;
/// Files that are still being written get this many polls to settle.
const SETTLING_POLLS: u8 = 2;

pub struct Reloader {
    sources: Sources,
    /// What the last load saw, whether it succeeded or not.
    loaded: Result<Listing, String>,
    /// A change, and how many polls have waited for it.
    pending: Option<(Result<Listing, String>, u8)>,
    /// Those of the last good load.
    schema_files: HashMap<PathBuf, (Stamp, Arc<SchemaFile>)>,
    policies_in_force: Contents,
}

#[derive(Clone, PartialEq)]
struct Listing {
    schemas: Vec<Argument>,
    policies: Vec<Argument>,
}

/// The files of one `--schema` or `--policy`.
#[derive(Clone, PartialEq)]
struct Argument {
    is_folder: bool,
    files: Vec<(PathBuf, Stamp)>,
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Stamp {
    bytes: u64,
    modified: Option<SystemTime>,
    /// The inode and its change time, as tools can set `modified` to anything.
    identity: (u64, i64, i64),
}

impl Reloader {
    pub fn start(sources: &Sources) -> anyhow::Result<(Reloader, Config)> {
        let mut reloader = Reloader::new(sources);
        let config = reloader.load(|_| {})?;
        Ok((reloader, config))
    }

    pub(super) fn new(sources: &Sources) -> Reloader {
        Reloader {
            sources: sources.clone(),
            loaded: list(sources),
            pending: None,
            schema_files: HashMap::default(),
            policies_in_force: Contents::default(),
        }
    }

    /// Blocks. None if there is nothing new; after an error the caller keeps what it has.
    pub fn poll(&mut self) -> Option<anyhow::Result<Config>> {
        let (listing, pending) = (list(&self.sources), self.pending.take());
        if listing == self.loaded {
            return None;
        }
        let (has_settled, polls) = pending.map_or((false, 0), |(seen, polls)| (seen == listing, polls));
        if !has_settled && polls < SETTLING_POLLS {
            self.pending = Some((listing, polls + 1));
            return None;
        }
        self.loaded = listing;
        Some(self.load(|_| {}))
    }

    pub(super) fn load(&mut self, add_schemas: impl FnOnce(&mut Schemas)) -> anyhow::Result<Config> {
        let listing = self.loaded.clone().map_err(anyhow::Error::msg)?;
        let (mut schemas, mut schema_files) = (builtin::schemas()?, HashMap::default());
        let mut warnings = Vec::new();
        for argument in &listing.schemas {
            self.load_schemas(argument, &mut schemas, &mut schema_files, &mut warnings)?;
        }
        add_schemas(&mut schemas);
        let mut policies = PolicyFiles::default();
        for (name, bytes) in builtin::POLICIES.into_iter().filter(|_| !self.sources.no_guardrails) {
            policies.add(name.as_ref(), bytes, true);
        }
        // The guardrails are for the vendors' latest CRDs too, and must load beside any `--schema`.
        policies.trust_those_so_far();
        let mut seen = foldhash::HashSet::default();
        for Argument { is_folder, files } in &listing.policies {
            for (path, _) in
                files.iter().filter(|(path, _)| seen.insert(fs::canonicalize(path).unwrap_or_else(|_| path.clone())))
            {
                policies.add(path, &fs::read(path).with_context(|| shown(path))?, !is_folder);
            }
        }
        let loaded =
            policies.finish(&schemas, &self.policies_in_force).or_else(|problems| bail!(problems.join("\n")))?;
        // An emptied file may be meant, but must not go unseen.
        let gone = self.policies_in_force.keys().filter(|name| !loaded.contents.contains_key(*name));
        warnings.extend(gone.map(|name| format!("the policy {name} is in no file any more, and no longer in force")));
        if loaded.contents.is_empty() && !listing.policies.is_empty() {
            warnings.push("--policy holds no policy".into());
        }
        (self.schema_files, self.policies_in_force) = (schema_files, loaded.contents);
        Ok(Config { schemas, policies: loaded.policies, warnings: [warnings, loaded.warnings].concat() })
    }

    /// A broken file stops the load if the user named it, or if it would replace one that is in use.
    fn load_schemas(
        &self,
        argument: &Argument,
        schemas: &mut Schemas,
        schema_files: &mut HashMap<PathBuf, (Stamp, Arc<SchemaFile>)>,
        warnings: &mut Vec<String>,
    ) -> anyhow::Result<()> {
        let is_small = argument.files.iter().map(|(_, stamp)| stamp.bytes).sum::<u64>() <= SMALL_FOLDER_BYTES;
        let mut holds_any = false;
        for (path, stamp) in &argument.files {
            let before = self.schema_files.get(path);
            let unchanged = before.filter(|(old_stamp, _)| old_stamp == stamp);
            let file = unchanged.map_or_else(|| Arc::new(SchemaFile::new(path)), |(_, file)| file.clone());
            let is_needed = !argument.is_folder || before.is_some_and(|(_, file)| file.is_in_use());
            let problems = if is_needed || is_small { file.problems() } else { &[] };
            if is_needed && !problems.is_empty() {
                bail!(problems.join("\n"));
            }
            if !argument.is_folder && file.names().is_empty() {
                bail!("{}: it holds no CRD, and is no catalog schema at GROUP/KIND_VERSION.json", shown(path));
            }
            let lost = before.filter(|_| unchanged.is_none()).into_iter().flat_map(|(_, old)| old.names());
            let lost = lost.filter(|name| !file.names().contains(name));
            warnings.extend(lost.map(|name| format!("{}: it no longer holds {name}", shown(path))));
            file.add_to(schemas);
            warnings.extend_from_slice(file.known_problems());
            holds_any |= !file.names().is_empty();
            schema_files.insert(path.clone(), (*stamp, file));
        }
        if !holds_any {
            warnings.push("a --schema folder holds no CRD, and no catalog schema at GROUP/KIND_VERSION.json".into());
        }
        Ok(())
    }
}

fn list(sources: &Sources) -> Result<Listing, String> {
    let arguments = |paths: &[PathBuf]| -> Result<_, String> {
        let argument = |path: &PathBuf| {
            let files = files::list(path).map_err(|error| error.to_string())?;
            let files = files.into_iter().map(|file| (fs::metadata(&file).map(stamp).unwrap_or_default(), file));
            Ok(Argument { is_folder: path.is_dir(), files: files.map(|(stamp, file)| (file, stamp)).collect() })
        };
        paths.iter().map(argument).collect()
    };
    Ok(Listing { schemas: arguments(&sources.schemas)?, policies: arguments(&sources.policies)? })
}

fn stamp(metadata: fs::Metadata) -> Stamp {
    #[cfg(unix)]
    let identity = {
        use std::os::unix::fs::MetadataExt;
        (metadata.ino(), metadata.ctime(), metadata.ctime_nsec())
    };
    #[cfg(not(unix))]
    let identity = Default::default();
    Stamp { bytes: metadata.len(), modified: metadata.modified().ok(), identity }
}
