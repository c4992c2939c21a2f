//! Files of certificates and their keys.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

/// Several times a bundle of every public CA.
const MAX_BYTES: usize = 4 << 20;

/// A file's text without byte order marks, since the block after one is passed over. Joined files can have several.
pub fn read_pem(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > MAX_BYTES {
        return Err(io::Error::other(format!("it is larger than the limit of {} MiB", MAX_BYTES >> 20)));
    }
    Ok(String::from_utf8_lossy(&bytes).replace('\u{feff}', "").into_bytes())
}

#[cfg(test)]
mod tests {
    use std::{fs, path::Path};

    use crate::registry::ca_certificates;

    #[test]
    fn every_certificate_of_joined_files_is_found() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("ca.crt");
        let saved = |body| format!("\u{feff}-----BEGIN CERTIFICATE-----\r\n{body}\r\n-----END CERTIFICATE-----\r\n");
        fs::write(&path, ["b25l", "dHdv"].map(saved).concat()).unwrap();
        let found: Vec<Vec<u8>> = ca_certificates(Some(&path)).unwrap().iter().map(|each| each.to_vec()).collect();
        assert_eq!(found, [b"one".to_vec(), b"two".to_vec()]);
    }

    #[test]
    fn an_endless_file_is_refused() {
        let refusal = ca_certificates(Some(Path::new("/dev/zero"))).unwrap_err().to_string();
        assert!(refusal.contains("larger than the limit of 4 MiB"), "{refusal}");
    }
}
