//! Makes certificates, and holds the one that is being served.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, anyhow};
use arc_swap::ArcSwapOption;
use jiff::Timestamp;
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose,
};
use rustls::crypto::CryptoProvider;
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use rustls_pki_types::pem::PemObject;
use rustls_pki_types::{CertificateDer, PrivateKeyDer};
use time::OffsetDateTime;

/// How the name of every CA made here begins.
const AUTHORITY_NAME: &str = "crdgate CA";

/// The cryptography behind every TLS connection.
#[expect(deprecated, reason = "ring has no post-quantum key exchange, but aws-lc-rs is a far larger C build")]
pub fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// A certificate and its private key, both in PEM.
#[derive(Clone, PartialEq, Eq)]
pub struct Pair {
    pub certificate: String,
    pub key: String,
}

impl Pair {
    /// A new self-signed CA.
    pub fn authority(validity: Range<Timestamp>) -> anyhow::Result<Pair> {
        let key = new_key()?;
        // During a rotation two CAs are trusted at once, and some clients tell them apart by name alone.
        let suffix: String = key.public_key_raw().iter().rev().take(4).map(|byte| format!("{byte:02x}")).collect();
        let mut params = params(&format!("{AUTHORITY_NAME} {suffix}"), &[], validity)?;
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        Ok(Pair { certificate: params.self_signed(&key)?.pem(), key: key.serialize_pem() })
    }

    /// A server certificate for these DNS names and IP addresses, signed by this CA.
    pub fn issue(&self, names: &[String], validity: Range<Timestamp>) -> anyhow::Result<Pair> {
        let signer = KeyPair::from_pem(&self.key).context("the CA's key cannot be read")?;
        let issuer = Issuer::from_ca_cert_pem(&self.certificate, signer).context("the CA cannot be read")?;
        let key = new_key()?;
        let mut params = params("crdgate", names, validity)?;
        params.is_ca = IsCa::ExplicitNoCa;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        Ok(Pair { certificate: params.signed_by(&key, &issuer)?.pem(), key: key.serialize_pem() })
    }

    /// The pair as rustls takes it, if the key belongs to the certificate.
    pub fn certified_key(&self) -> anyhow::Result<CertifiedKey> {
        CertifiedKey::from_der(chain(&self.certificate)?, private_key(&self.key)?, &provider()).map_err(|error| {
            match error {
                rustls::Error::InconsistentKeys(_) => anyhow!("the key does not belong to the certificate"),
                error => error.into(),
            }
        })
    }
}

/// With rcgen's default, P-384, each handshake would cost over a millisecond.
fn new_key() -> Result<KeyPair, rcgen::Error> {
    KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)
}

fn params(common_name: &str, names: &[String], validity: Range<Timestamp>) -> anyhow::Result<CertificateParams> {
    let mut params = CertificateParams::new(names)?;
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, common_name);
    params.not_before = OffsetDateTime::from_unix_timestamp(validity.start.as_second())?;
    params.not_after = OffsetDateTime::from_unix_timestamp(validity.end.as_second())?;
    // Strict verifiers, such as Python's, refuse a certificate without it.
    params.use_authority_key_identifier_extension = true;
    Ok(params)
}

/// The certificates in PEM text, of which there is at least one.
pub fn chain(pem: &str) -> anyhow::Result<Vec<CertificateDer<'static>>> {
    let chain: Vec<_> = CertificateDer::pem_slice_iter(pem.as_bytes())
        .collect::<Result<_, _>>()
        .map_err(|_| anyhow!("a PEM certificate is damaged"))?;
    anyhow::ensure!(!chain.is_empty(), "no PEM certificate found");
    Ok(chain)
}

pub fn private_key(pem: &str) -> anyhow::Result<PrivateKeyDer<'static>> {
    // The parser's own error can quote the file, and so the key.
    PrivateKeyDer::from_pem_slice(pem.as_bytes()).map_err(|_| anyhow!("no unencrypted PEM private key found"))
}

/// What the first certificate in PEM text says of itself.
pub struct CertificateFacts {
    pub validity: Range<Timestamp>,
    /// Whether a CA from [`Pair::authority`] signed it.
    pub is_ours: bool,
}

impl CertificateFacts {
    pub fn of(pem: &str) -> anyhow::Result<CertificateFacts> {
        let chain = chain(pem)?;
        let (_, first) = x509_parser::parse_x509_certificate(&chain[0]).context("the certificate is damaged")?;
        let instant = |time: x509_parser::time::ASN1Time| Timestamp::from_second(time.timestamp());
        let mut issuers = first.issuer().iter_common_name().filter_map(|name| name.as_str().ok());
        Ok(CertificateFacts {
            // A certificate that never expires names a day later than any `Timestamp`.
            validity: instant(first.validity.not_before)?..instant(first.validity.not_after).unwrap_or(Timestamp::MAX),
            is_ours: issuers.any(|name| name.starts_with(AUTHORITY_NAME)),
        })
    }
}

/// The certificate that new connections get. Until one is set, handshakes fail.
#[derive(Debug, Default)]
pub struct Served(ArcSwapOption<CertifiedKey>);

impl Served {
    /// Keeps the present certificate if the pair is broken.
    pub fn set(&self, pair: &Pair) -> anyhow::Result<()> {
        self.0.store(Some(Arc::new(pair.certified_key()?)));
        Ok(())
    }
}

impl ResolvesServerCert for Served {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        self.0.load_full()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seconds(range: Range<i64>) -> Range<Timestamp> {
        Timestamp::from_second(range.start).unwrap()..Timestamp::from_second(range.end).unwrap()
    }

    #[test]
    fn an_issued_certificate_has_the_validity_that_was_asked_for() {
        let leaf = Pair::authority(seconds(0..1000)).unwrap().issue(&["a.svc".into()], seconds(10..20)).unwrap();
        let facts = CertificateFacts::of(&leaf.certificate).unwrap();
        assert_eq!(facts.validity, seconds(10..20));
        assert!(facts.is_ours);
    }

    #[test]
    fn a_broken_pair_is_refused_with_the_cause() {
        let [good, other] = [(); 2].map(|()| Pair::authority(seconds(0..1)).unwrap());
        for (certificate, key, cause) in [
            (good.certificate.as_str(), other.key.as_str(), "does not belong"),
            (&good.key, &good.key, "no PEM certificate"),
            (&good.certificate[..100], &good.key, "damaged"),
            (&good.certificate, &good.certificate, "no unencrypted PEM private key"),
        ] {
            let error = Served::default().set(&Pair { certificate: certificate.into(), key: key.into() }).unwrap_err();
            assert!(error.to_string().contains(cause), "{error}");
        }
    }
}
