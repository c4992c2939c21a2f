//! Asking a service on its local socket.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use ixward_transport::{connect_local, describe};
use tonic::{Code, Response, Status, Streaming, transport::Channel};

use crate::output::{Output, Row};

pub const AGENT_SOCKET: &str = "/run/ixward/agent.sock";
pub const SERVER_SOCKET: &str = "/run/ixward/route-server.sock";
/// The largest message of a list. Routes with long attributes make pages that pass gRPC's default of 4 MiB.
pub const MAX_PAGE_BYTES: usize = 256 << 20;

/// A service's socket, and what to call the service in errors.
pub struct Socket<'a> {
    pub path: &'a Path,
    pub service: &'static str,
}

impl Socket<'_> {
    pub async fn connect(&self) -> Result<Channel> {
        connect_local(self.path)
            .await
            .map_err(|error| anyhow!("{error} (--socket names the {}'s socket)", self.service))
    }

    /// The answer to a request, or why there is none.
    pub fn answer<T>(&self, answer: Result<Response<T>, Status>) -> Result<T> {
        answer.map(Response::into_inner).map_err(|status| self.failure(&status))
    }

    /// Prints the rows of each page as it arrives.
    pub async fn print_pages<Page, Entry, R: Row + From<Entry>>(
        &self,
        answer: Result<Response<Streaming<Page>>, Status>,
        entries: impl Fn(Page) -> Vec<Entry>,
        output: Output,
    ) -> Result<()> {
        let mut pages = self.answer(answer)?;
        let mut list = output.list::<R>();
        while let Some(page) =
            pages.message().await.map_err(|status| self.failure(&status)).context("the list is incomplete")?
        {
            entries(page).into_iter().try_for_each(|entry| list.push(entry.into()))?;
        }
        Ok(list.finish()?)
    }

    fn failure(&self, status: &Status) -> anyhow::Error {
        let (path, service) = (self.path.display(), self.service);
        match status.code() {
            Code::Unimplemented => anyhow!("{path} belongs to another kind of service, not to the {service}"),
            _ => anyhow!("the {service} at {path} did not answer: {}", describe(status)),
        }
    }
}
