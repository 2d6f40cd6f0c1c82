//! Keeps what catalogs have answered, in one file for each URL.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use etcetera::BaseStrategy;
use ring::digest::{SHA256, digest};
use tempfile::NamedTempFile;

use super::client::CatalogAnswer;

/// An answer is used without asking again for this long. A corrected schema then arrives within the hour.
const FRESH_FOR: Duration = Duration::from_secs(60 * 60);
/// Stands for a 404. An empty file could be one that a full disk has cut short.
const NO_SCHEMA: &[u8] = b"404";

pub struct CacheEntry {
    /// None for a user who has no home folder.
    file: Option<PathBuf>,
}

impl CacheEntry {
    pub fn of(url: &str) -> CacheEntry {
        let chosen = std::env::var_os("CRDGATE_CACHE_DIR").filter(|folder| !folder.is_empty()).map(PathBuf::from);
        let folder = chosen.or_else(|| Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("crdgate")));
        let name = BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA256, url.as_bytes()));
        CacheEntry { file: folder.map(|folder| folder.join("schemas").join(name)) }
    }

    pub fn read(&self) -> Option<CatalogAnswer> {
        let bytes = fs::read(self.file.as_ref()?).ok()?;
        Some(if bytes == NO_SCHEMA { CatalogAnswer::NoSchema } else { CatalogAnswer::Body(bytes) })
    }

    pub fn is_fresh(&self) -> bool {
        let age = || fs::metadata(self.file.as_ref()?).ok()?.modified().ok()?.elapsed().ok();
        age().is_some_and(|age| age < FRESH_FOR)
    }

    /// The file appears whole, so runs can share the cache.
    pub fn write(&self, answer: &CatalogAnswer) -> io::Result<()> {
        let (file, folder) =
            self.file.as_ref().and_then(|it| Some((it, it.parent()?))).ok_or(io::ErrorKind::NotFound)?;
        fs::create_dir_all(folder)?;
        let mut draft = NamedTempFile::new_in(folder)?;
        draft.write_all(match answer {
            CatalogAnswer::NoSchema => NO_SCHEMA,
            CatalogAnswer::Body(bytes) => bytes,
        })?;
        draft.persist(file)?;
        Ok(())
    }
}
