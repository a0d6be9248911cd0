use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};

use super::*;

/// Writes a new authority to `root`, and its certificate for `localhost` where the settings name it.
fn issue(folder: &Path, root: &str) {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(rcgen::DnType::CommonName, root);
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    let (leaf, key) = (CertificateParams::new(["localhost".into()]).unwrap(), KeyPair::generate().unwrap());
    fs::write(folder.join(root), authority.pem()).unwrap();
    fs::write(folder.join("fullchain.pem"), leaf.signed_by(&key, &authority).unwrap().pem()).unwrap();
    fs::write(folder.join("privkey.pem"), key.serialize_pem()).unwrap();
}

#[test]
fn a_server_shows_an_authoritys_certificate_takes_up_its_renewal_and_outlasts_a_broken_one() {
    let temporary = tempfile::tempdir().unwrap();
    let folder = temporary.path();
    run(folder, "new hello");
    issue(folder, "first.pem");
    fs::write(folder.join("s.toml"), "certificate = 'fullchain.pem'\ncertificate_key = 'privkey.pem'").unwrap();
    assert!(run(folder, "serve hello --settings s.toml --seconds 0").2.contains("needs `public_host`"));

    let mut server = Running::start(folder, "serve hello --settings s.toml --public-host localhost");
    let address = server.after("join at ");
    assert!(address.starts_with("localhost:") && !address.contains('#'), "{address}");
    let trusts = |root: &str| run(folder, &format!("schema {address} --trust-roots {root}")).0;
    assert!(run(folder, &format!("schema {address}")).2.contains("certificate is not trusted"));

    fs::write(folder.join("privkey.pem"), "").unwrap();
    assert!(server.after("the last certificate stays in use: ").contains("privkey.pem"));
    assert!(trusts("first.pem"));
    issue(folder, "second.pem");
    server.after("the certificate has been renewed");
    assert!(trusts("second.pem") && !trusts("first.pem"));
}
