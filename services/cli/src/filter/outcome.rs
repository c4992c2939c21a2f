//! What becomes of the contracts that a command has changed.

use anyhow::{Context, Result, bail};
use ixward_proto::agent::{WatchContractsRequest, contract_service_client::ContractServiceClient};
use ixward_transport::describe;
use serde::Serialize;
use tonic::transport::Channel;

use super::contract::Contract;
use crate::output::{Output, Report};
use crate::socket::{MAX_PAGE_BYTES, Socket};

pub type Client = ContractServiceClient<Channel>;

pub async fn connect(socket: &Socket<'_>) -> Result<Client> {
    Ok(Client::new(socket.connect().await?).max_decoding_message_size(MAX_PAGE_BYTES))
}

#[derive(Serialize)]
pub struct Outcome {
    contracts: Vec<Contract>,
    /// Those that had no instance, and so ended at once.
    ended: Vec<String>,
    /// The other prefixes with applied rules.
    #[serde(skip)]
    pub untouched: Vec<String>,
}

impl Outcome {
    /// Waits until each runs as asked, or has a problem. A long wait is one, so this ends.
    pub async fn wait(socket: &Socket<'_>, client: &mut Client, prefixes: &[String]) -> Result<Self> {
        let mut changes = socket.answer(client.watch_contracts(WatchContractsRequest {}).await)?;
        loop {
            let status = changes.message().await.map_err(|status| anyhow::Error::msg(describe(&status)));
            let status = status.and_then(|status| status.context("it has stopped"));
            let all = status.context("the agent has stored the change, but did not tell its outcome")?.contracts;
            let (own, others): (Vec<_>, Vec<_>) = all.into_iter().partition(|it| prefixes.contains(&it.prefix));
            if own.iter().all(|contract| contract.settled || !contract.problem.is_empty()) {
                return Ok(Self {
                    ended: prefixes.iter().filter(|it| own.iter().all(|own| own.prefix != **it)).cloned().collect(),
                    contracts: own.into_iter().map(Contract::from).collect(),
                    untouched: others.into_iter().filter(|it| it.applied_rules > 0).map(|it| it.prefix).collect(),
                });
            }
        }
    }

    /// Prints it, and fails with `sequel` unless every contract runs as asked.
    pub fn conclude(self, output: Output, sequel: &str) -> Result<()> {
        output.conclude(&self, self.verdict(sequel))
    }

    fn verdict(&self, sequel: &str) -> Result<()> {
        let unsettled: Vec<_> = self.contracts.iter().filter(|contract| !contract.settled).collect();
        let Some(Contract { prefix, problem, .. }) = unsettled.first() else { return Ok(()) };
        let others = if unsettled.len() > 1 { format!(" (and {} more)", unsettled.len() - 1) } else { String::new() };
        bail!("{prefix}{others}: {}. {sequel}", problem.as_deref().unwrap_or_default())
    }
}

impl Report for Outcome {
    fn lines(&self) -> Vec<String> {
        let mut lines: Vec<_> = self.ended.iter().map(|prefix| format!("{prefix}: ended")).collect();
        for contract in &self.contracts {
            lines.push(contract.headline());
            lines.extend(contract.advice());
        }
        if lines.is_empty() { vec!["There was nothing to stop.".into()] } else { lines }
    }
}
