//! `ixward routes --mrt`.

use std::{fs::File, io, os::unix::fs::OpenOptionsExt, path::Path, time::UNIX_EPOCH};

use anyhow::{Context, Result};
use ixward_bgp::Attributes;
use ixward_mrt::{Dump, Peer};
use ixward_proto::agent::{ListRoutesResponse, Route};
use serde::Serialize;

use crate::{
    output::{Output, Report, Unwritable},
    socket::{Pages, Socket},
};

#[derive(Serialize)]
struct Exported {
    file: String,
    prefixes: usize,
    routes: usize,
}

impl Report for Exported {
    fn lines(&self) -> Vec<String> {
        vec![format!("Wrote {}. Prefixes: {}. Routes: {}.", self.file, self.prefixes, self.routes)]
    }
}

/// The file is not touched until the list is complete, so a failing agent leaves an earlier dump as it was.
pub async fn write(socket: &Socket<'_>, answer: Pages<ListRoutesResponse>, file: &Path, output: Output) -> Result<()> {
    let mut dump = Dump::new(UNIX_EPOCH.elapsed()?.as_secs().try_into()?);
    let mut exported = Exported { file: file.display().to_string(), prefixes: 0, routes: 0 };
    let add = |page: ListRoutesResponse| {
        for routes in page.routes.chunk_by(|one, other| one.prefix == other.prefix) {
            let prefix = &routes[0].prefix;
            let mut add =
                || anyhow::Ok(dump.add(prefix.parse()?, &routes.iter().map(path).collect::<Result<Vec<_>>>()?)?);
            add().with_context(|| format!("cannot put {prefix} in the dump"))?;
            exported.prefixes += 1;
            exported.routes += routes.len();
        }
        Ok(())
    };
    socket.each_page(answer, add).await?;
    if file == "-" {
        return Ok(dump.write(io::stdout().lock()).map_err(Unwritable::from)?);
    }
    // The table shows who exports what to this member, which is why the socket is private too.
    let opened = File::options().write(true).create(true).truncate(true).mode(0o600).open(file);
    opened.and_then(|file| dump.write(file)).with_context(|| format!("cannot write {}", file.display()))?;
    Ok(output.print(&exported)?)
}

fn path(route: &Route) -> Result<ixward_mrt::Path> {
    let (neighbour, attributes) =
        route.neighbour.as_ref().zip(route.attributes.as_ref()).context("it is incomplete")?;
    let peer = Peer { address: neighbour.address.parse()?, asn: neighbour.asn };
    Ok(ixward_mrt::Path { peer, id: route.path_id, attributes: Attributes::from_bytes(&attributes.encoded)? })
}
