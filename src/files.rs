//! Finds the manifests that a path names.

use std::io;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

/// A file, or what could not be opened and why.
pub type Listed = Result<PathBuf, (PathBuf, io::Error)>;

/// A file as it is, or a folder's YAML and JSON files at any depth, sorted. The first error ends the search.
pub fn list(path: &Path) -> io::Result<Vec<PathBuf>> {
    let named =
        |(path, error): (PathBuf, io::Error)| io::Error::new(error.kind(), format!("{}: {error}", path.display()));
    walk(path).map(|found| found.map_err(named)).collect()
}

/// Like [`list`], but goes on after what cannot be opened.
///
/// Hidden entries are left out, so a mounted ConfigMap's `..data` is not read twice, nor `.git` at all.
pub fn walk(root: &Path) -> impl Iterator<Item = Listed> {
    let is_visible = |entry: &DirEntry| entry.depth() == 0 || !is_hidden(entry.path());
    let entries = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_visible);
    entries.filter_map(move |entry| match entry {
        Ok(entry) if entry.depth() == 0 => (!entry.file_type().is_dir()).then(|| Ok(entry.into_path())),
        Ok(entry) => (entry.file_type().is_file() && is_manifest(entry.path())).then(|| Ok(entry.into_path())),
        Err(error) => {
            let path = error.path().unwrap_or(root).to_owned();
            let matters = error.depth() == 0 || (!is_hidden(&path) && (is_manifest(&path) || path.is_dir()));
            // A link to a folder above it is no I/O error: what it holds is listed anyway.
            error.into_io_error().filter(|_| matters).map(|error| Err((path, error)))
        }
    })
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

fn is_manifest(path: &Path) -> bool {
    path.extension().is_some_and(|found| ["yaml", "yml", "json"].iter().any(|known| found.eq_ignore_ascii_case(known)))
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    fn names(root: &Path) -> Vec<String> {
        list(root).unwrap().iter().map(|path| path.strip_prefix(root).unwrap().display().to_string()).collect()
    }

    #[test]
    fn a_folder_gives_its_manifests_in_order_and_each_once() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path();
        for name in ["z.json", "b/c.YML", "notes.txt", ".hidden.yaml", "..data/a.yaml"] {
            fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
            fs::write(root.join(name), "").unwrap();
        }
        symlink("..data/a.yaml", root.join("a.yaml")).unwrap();
        symlink("..", root.join("b/up")).unwrap();
        symlink("nowhere", root.join("result")).unwrap();
        symlink("nowhere", root.join(".#a.yaml")).unwrap();
        assert_eq!(names(root), ["a.yaml", "b/c.YML", "z.json"]);
        assert_eq!(names(&root.join("..data")), ["a.yaml"]);
        assert_eq!(list(&root.join("notes.txt")).unwrap(), [root.join("notes.txt")]);
    }

    #[test]
    fn what_is_missing_is_named() {
        let folder = tempfile::tempdir().unwrap();
        symlink("nowhere", folder.path().join("gone.yaml")).unwrap();
        for path in [folder.path().to_owned(), folder.path().join("gone.yaml")] {
            assert!(list(&path).unwrap_err().to_string().contains("gone.yaml: "));
        }
    }
}
