//! The folder in which `serve` keeps a certificate for localhost: `ca.crt`, `tls.crt` and `tls.key`.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use anyhow::Context;
use jiff::{SignedDuration, Timestamp};

use super::tls::PairFiles;
use crate::replica::certificate::{self, CertificateFacts, Pair};

const AUTHORITY: &str = "ca.crt";
const CERTIFICATE: &str = "tls.crt";
const KEY: &str = "tls.key";

const NAMES: [&str; 3] = ["localhost", "127.0.0.1", "::1"];
/// Apple's systems refuse a server certificate that lives longer than 825 days.
const LIFETIME: SignedDuration = SignedDuration::from_hours(800 * 24);
/// Allows for a client whose clock is behind.
const BACKDATING: SignedDuration = SignedDuration::from_hours(24);

/// Makes sure that the folder holds a certificate that is good at `now`.
pub fn prepare(folder: &Path, now: Timestamp) -> anyhow::Result<PairFiles> {
    let unwritable = || {
        format!(
            "cannot write a certificate to {}: choose another --cert-dir, or give --tls-cert and --tls-key",
            folder.display()
        )
    };
    fs::create_dir_all(folder).with_context(unwritable)?;
    // Servers that start together take turns. A file system without locks is no reason not to start.
    let _turn = File::open(folder).and_then(|handle| handle.lock().map(|()| handle));
    let reusable = is_reusable(folder, now)
        .with_context(|| format!("cannot use the certificate in {}: repair or remove its files", folder.display()))?;
    if !reusable {
        renew(folder, now).with_context(unwritable)?;
        tracing::info!(trust = %folder.join(AUTHORITY).display(), "made a certificate for localhost");
    }
    Ok(PairFiles { certificate: folder.join(CERTIFICATE), key: folder.join(KEY) })
}

/// False if something is missing or expired, and an error if something makes no sense.
fn is_reusable(folder: &Path, now: Timestamp) -> anyhow::Result<bool> {
    let authority = read(folder, AUTHORITY, CertificateFacts::of)?;
    let (Some((certificate, facts)), Some((key, _))) =
        (read(folder, CERTIFICATE, CertificateFacts::of)?, read(folder, KEY, certificate::private_key)?)
    else {
        return Ok(false);
    };
    Pair { certificate, key }.certified_key()?;
    // Someone else's pair, such as a mounted Secret, need not come with its CA.
    Ok(now < facts.validity.end && (authority.is_some() || !facts.is_ours))
}

/// A file's text and what it means, or None if it is missing or empty.
fn read<T>(
    folder: &Path,
    name: &'static str,
    parse: fn(&str) -> anyhow::Result<T>,
) -> anyhow::Result<Option<(String, T)>> {
    match fs::read_to_string(folder.join(name)) {
        Ok(text) if text.is_empty() => Ok(None),
        Ok(text) => parse(&text).map(|meaning| Some((text, meaning))).context(name),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error).context(name),
    }
}

/// All old files are renamed before any new one is written, so a crash cannot leave a mix of old and new files.
fn renew(folder: &Path, now: Timestamp) -> anyhow::Result<()> {
    let validity = now.checked_sub(BACKDATING)?..now.checked_add(LIFETIME)?;
    let authority = Pair::authority(validity.clone())?;
    let leaf = authority.issue(&NAMES.map(String::from), validity)?;
    let files =
        [(KEY, &leaf.key, 0o600), (CERTIFICATE, &leaf.certificate, 0o644), (AUTHORITY, &authority.certificate, 0o644)];
    for (name, ..) in files {
        match fs::rename(folder.join(name), folder.join(format!("{name}.old"))) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error.into()),
            _ => {}
        }
    }
    for (name, text, mode) in files {
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, mode);
        options.write(true).create_new(true).open(folder.join(name))?.write_all(text.as_bytes())?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn contents(folder: &Path) -> [Option<String>; 3] {
        [AUTHORITY, CERTIFICATE, KEY].map(|name| fs::read_to_string(folder.join(name)).ok())
    }

    fn prepared() -> tempfile::TempDir {
        let folder = tempfile::tempdir().unwrap();
        prepare(folder.path(), Timestamp::now()).unwrap();
        folder
    }

    #[test]
    fn a_certificate_is_reused_until_it_expires_and_then_set_aside() {
        let folder = prepared();
        let first = contents(folder.path());
        prepare(folder.path(), Timestamp::now() + LIFETIME / 2).unwrap();
        assert_eq!(contents(folder.path()), first);
        prepare(folder.path(), Timestamp::now() + LIFETIME * 2).unwrap();
        assert!(contents(folder.path()).iter().zip(&first).all(|(new, old)| new.is_some() && new != old));
        assert_eq!(fs::read_to_string(folder.path().join("tls.key.old")).ok(), first[2]);
    }

    #[test]
    fn an_incomplete_set_is_renewed_whole() {
        let spoilers: [fn(&Path) -> io::Result<()>; 2] = [|file| fs::remove_file(file), |file| fs::write(file, "")];
        for name in [AUTHORITY, CERTIFICATE, KEY] {
            for spoil in spoilers {
                let folder = prepared();
                let first = contents(folder.path());
                spoil(&folder.path().join(name)).unwrap();
                prepare(folder.path(), Timestamp::now()).unwrap();
                assert!(contents(folder.path()).iter().zip(&first).all(|(new, old)| new.is_some() && new != old));
            }
        }
    }

    #[test]
    fn files_that_make_no_sense_are_named_and_left_alone() {
        let other_key = contents(prepared().path())[2].clone().unwrap();
        for (name, text, cause) in [
            (AUTHORITY, "notes", "ca.crt: no PEM certificate"),
            (CERTIFICATE, "notes", "tls.crt: no PEM certificate"),
            (KEY, "notes", "tls.key: no unencrypted PEM private key"),
            (KEY, &other_key, "the key does not belong"),
        ] {
            let folder = prepared();
            fs::write(folder.path().join(name), text).unwrap();
            let before = contents(folder.path());
            let error = prepare(folder.path(), Timestamp::now()).err().unwrap();
            assert!(format!("{error:#}").contains(cause), "{error:#}");
            assert_eq!(contents(folder.path()), before);
        }
    }

    #[test]
    fn someone_elses_pair_is_used_without_a_ca() {
        let folder = tempfile::tempdir().unwrap();
        let theirs = rcgen::generate_simple_self_signed(["example.test".to_string()]).unwrap();
        fs::write(folder.path().join(CERTIFICATE), theirs.cert.pem()).unwrap();
        fs::write(folder.path().join(KEY), theirs.signing_key.serialize_pem()).unwrap();
        let before = contents(folder.path());
        prepare(folder.path(), Timestamp::now()).unwrap();
        assert_eq!(contents(folder.path()), before);
    }

    #[test]
    fn servers_that_start_together_make_one_certificate() {
        let folder = tempfile::tempdir().unwrap();
        let certs = folder.path().join("certs");
        let start = || prepare(&certs, Timestamp::now()).map(|_| contents(&certs)).unwrap();
        let seen =
            std::thread::scope(|scope| [(); 8].map(|()| scope.spawn(start)).map(|thread| thread.join().unwrap()));
        assert!(seen.iter().all(|files| *files == seen[0]));
    }
}
