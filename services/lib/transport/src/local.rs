//! Unix sockets that only the service's own user can open.

use std::{
    fs::{self, File, Permissions},
    io::{self, ErrorKind},
    os::{
        fd::AsFd,
        unix::fs::{FileTypeExt, PermissionsExt},
    },
    path::{Path, PathBuf},
};

use tokio::{
    net::{UnixListener, UnixSocket, UnixStream},
    task::JoinSet,
    time::sleep,
};
use tonic::{service::Routes, transport::Channel};

use crate::{
    Error,
    http2::{self, ACCEPT_PAUSE},
};

const BACKLOG: u32 = 128;

/// A listening Unix socket. Dropping it removes its file.
#[derive(Debug)]
pub struct LocalListener {
    listener: UnixListener,
    path: PathBuf,
}

impl Drop for LocalListener {
    fn drop(&mut self) {
        // If this fails, the next start replaces the file.
        let _ = fs::remove_file(&self.path);
    }
}

/// Listens at `path` with mode 0600, in place of a socket that a dead process left there. It needs a tokio runtime.
pub fn bind_local(path: &Path) -> Result<LocalListener, Error> {
    match remove_stale(path).and_then(|()| listen(path)) {
        Ok(listener) => Ok(LocalListener { listener, path: path.to_owned() }),
        Err(reason) => Err(Error::Bind { path: path.to_owned(), reason }),
    }
}

fn remove_stale(path: &Path) -> io::Result<()> {
    let Ok(metadata) = fs::symlink_metadata(path) else { return Ok(()) };
    if !metadata.file_type().is_socket() {
        return Err(io::Error::other("a file that is not a socket is in the way"));
    }
    match std::os::unix::net::UnixStream::connect(path) {
        Ok(_) => Err(io::Error::other("another process is listening there")),
        Err(error) if error.kind() == ErrorKind::ConnectionRefused => fs::remove_file(path),
        Err(error) => Err(error),
    }
}

fn listen(path: &Path) -> io::Result<UnixListener> {
    // The usual folder is in /run, which each boot empties.
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let socket = UnixSocket::new_stream()?;
    // Linux creates the file with the mode of the unbound socket, so it is never wider than this.
    File::from(socket.as_fd().try_clone_to_owned()?).set_permissions(Permissions::from_mode(0o600))?;
    socket.bind(path)?;
    socket.listen(BACKLOG)
}

/// Serves `routes` until the future is dropped, which closes every connection.
pub async fn serve_local(local: LocalListener, routes: Routes) -> Result<(), Error> {
    let routes = routes.prepare();
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            accepted = local.listener.accept() => match accepted {
                Ok((stream, _)) => drop(connections.spawn(http2::answer(stream, routes.clone(), None))),
                Err(error) => {
                    tracing::warn!(%error, socket = %local.path.display(), "cannot accept a connection");
                    sleep(ACCEPT_PAUSE).await;
                }
            },
            Some(_) = connections.join_next() => {}
        }
    }
}

/// Connects to a service's local socket.
pub async fn connect_local(path: &Path) -> Result<Channel, Error> {
    let socket = path.to_owned();
    http2::open(None, http2::WIDE_WINDOW, move || {
        let connecting = UnixStream::connect(socket.clone());
        async move {
            connecting.await.map_err(|error| match error.kind() {
                ErrorKind::NotFound | ErrorKind::ConnectionRefused => io::Error::other("no service is listening there"),
                ErrorKind::PermissionDenied => io::Error::other("only the user that runs the service may open it"),
                _ => error,
            })
        }
    })
    .await
    .map_err(|error| Error::connect(path.display(), &error))
}
