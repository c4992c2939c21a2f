//! Asking a service on its local socket.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use ixward_transport::{connect_local, describe};
use tonic::{Code, Response, Status, Streaming, transport::Channel};

use crate::output::{Output, Report, Row, print_paragraphs};

pub const AGENT_SOCKET: &str = "/run/ixward/agent.sock";
pub const SERVER_SOCKET: &str = "/run/ixward/route-server.sock";
/// The largest message of a list. Routes with long attributes make pages that pass gRPC's default of 4 MiB.
pub const MAX_PAGE_BYTES: usize = 256 << 20;

/// The answer to a request for a list.
pub type Pages<Page> = Result<Response<Streaming<Page>>, Status>;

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

    /// Hands over each page as it arrives.
    pub async fn each_page<Page>(&self, answer: Pages<Page>, mut take: impl FnMut(Page) -> Result<()>) -> Result<()> {
        let mut pages = self.answer(answer)?;
        while let Some(page) =
            pages.message().await.map_err(|status| self.failure(&status)).context("the list is incomplete")?
        {
            take(page)?;
        }
        Ok(())
    }

    /// Prints a row for each entry.
    pub async fn print_pages<Page, Entry, R: Row + From<Entry>>(
        &self,
        answer: Pages<Page>,
        entries: impl Fn(Page) -> Vec<Entry>,
        output: Output,
    ) -> Result<()> {
        let mut list = output.list::<R>();
        let print = |page| Ok(entries(page).into_iter().try_for_each(|entry| list.push(entry.into()))?);
        self.each_page(answer, print).await?;
        Ok(list.finish()?)
    }

    /// Prints a paragraph for each entry. JSON is the same as for rows.
    pub async fn print_details<Page, Entry, R: Row + Report + From<Entry>>(
        &self,
        answer: Pages<Page>,
        entries: impl Fn(Page) -> Vec<Entry>,
        output: Output,
    ) -> Result<()> {
        if output.is_json() {
            return self.print_pages::<_, _, R>(answer, entries, output).await;
        }
        self.each_page(answer, |page| Ok(print_paragraphs(entries(page).into_iter().map(R::from))?)).await
    }

    fn failure(&self, status: &Status) -> anyhow::Error {
        let (path, service) = (self.path.display(), self.service);
        match status.code() {
            Code::Unimplemented => anyhow!("{path} belongs to another kind of service, not to the {service}"),
            Code::InvalidArgument | Code::FailedPrecondition => anyhow!("{path}: {}", status.message()),
            _ => anyhow!("the {service} at {path} did not answer: {}", describe(status)),
        }
    }
}
