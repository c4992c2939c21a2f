//! Transport errors, in words that a person can act on.

use std::{io, iter, path::PathBuf};

/// Why a connection or a listener could not be set up.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message documents its variant")]
pub enum Error {
    #[error("cannot use the key for TLS: {0}")]
    Identity(String),
    #[error("cannot connect to {endpoint}: {reason}")]
    Connect { endpoint: String, reason: String, refused: bool },
    #[error("cannot use the CA certificates in {from}: {reason}")]
    Roots { from: String, reason: String },
    #[error("the certificate of {endpoint} is refused: {reason}")]
    Certificate { endpoint: String, reason: String },
    #[error("cannot listen on {}: {reason}", path.display())]
    Bind { path: PathBuf, reason: io::Error },
}

impl Error {
    pub(crate) fn connect(endpoint: impl ToString, error: &(dyn std::error::Error + 'static)) -> Self {
        let mut kinds = causes(error).filter_map(|cause| Some(cause.downcast_ref::<io::Error>()?.kind()));
        let refused = kinds.any(|kind| kind == io::ErrorKind::ConnectionRefused);
        Self::Connect { endpoint: endpoint.to_string(), reason: describe(error), refused }
    }

    /// Whether the host answered that nothing listens there. Silence may be the network's fault, but this is not.
    pub fn is_refused(&self) -> bool {
        matches!(self, Self::Connect { refused: true, .. })
    }
}

/// An error, its source, and so on.
pub(crate) fn causes<'a>(
    error: &'a (dyn std::error::Error + 'static),
) -> impl Iterator<Item = &'a (dyn std::error::Error + 'static)> {
    iter::successors(Some(error), |error| error.source())
}

/// One readable line from a `tonic::Status` or a chain of errors. Control characters, which a peer may have put in a
/// status, become spaces.
pub fn describe(error: &(dyn std::error::Error + 'static)) -> String {
    let mut parts: Vec<String> = Vec::new();
    for cause in causes(error) {
        let text = match cause.downcast_ref::<tonic::Status>() {
            // A status with a source was made here from a failure of the connection, which the source says better.
            Some(_) if cause.source().is_some() => "the connection failed".to_owned(),
            Some(status) if status.message().is_empty() => status.code().description().to_owned(),
            Some(status) => status.message().to_owned(),
            None if cause.source().is_some()
                && (cause.is::<tonic::transport::Error>() || cause.is::<hyper::Error>()) =>
            {
                continue;
            }
            None => cause.to_string(),
        };
        // rustls follows this with a link to its manual.
        let text =
            if text.contains("without sending TLS close_notify") { "the peer closed it".to_owned() } else { text };
        if !parts.iter().any(|part| part.contains(&text)) {
            parts.push(text);
        }
    }
    parts.join(": ").replace(char::is_control, " ")
}
