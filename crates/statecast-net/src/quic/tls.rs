//! Which certificates a client accepts.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, ServerName, TrustAnchor, UnixTime};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};

use crate::identity::{NATIVE_PROTOCOL, provider};
use crate::{CertificateHash, Error};

/// Verifies by `hashes` if there are any, and otherwise by the public roots and `roots`.
pub(super) fn client(hashes: &[CertificateHash], roots: &[TrustAnchor<'static>]) -> Result<ClientConfig, Error> {
    let provider = provider();
    let algorithms = provider.signature_verification_algorithms;
    let builder = ClientConfig::builder_with_provider(Arc::new(provider))
        .with_protocol_versions(&[&rustls::version::TLS13])
        .map_err(Error::system)?;
    let builder = if hashes.is_empty() {
        builder.with_root_certificates(RootCertStore { roots: [webpki_roots::TLS_SERVER_ROOTS, roots].concat() })
    } else {
        builder.dangerous().with_custom_certificate_verifier(Arc::new(Pinned { hashes: hashes.to_vec(), algorithms }))
    };
    let mut config = builder.with_no_client_auth();
    config.alpn_protocols = vec![NATIVE_PROTOCOL.to_vec()];
    Ok(config)
}

/// Accepts a server that shows one of these certificates and proves that it has the key. Names and dates would add
/// nothing, since the hash stands for the whole certificate.
#[derive(Debug)]
struct Pinned {
    hashes: Vec<CertificateHash>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Pinned {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        _intermediates: &[CertificateDer<'_>],
        _name: &ServerName<'_>,
        _ocsp: &[u8],
        _now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if self.hashes.contains(&CertificateHash::of(certificate)) {
            Ok(ServerCertVerified::assertion())
        } else {
            // This becomes the alert "access denied", by which `reason` knows it.
            Err(CertificateError::ApplicationVerificationFailure.into())
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
