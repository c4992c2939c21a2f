//! `ixward quota`: how much of the filter fleet a member's port may use.

use anyhow::Result;
use ixward_directory::Asn;
use ixward_proto::registry as proto;
use serde::Serialize;

use crate::{
    output::{Output, Removed, Report, Row, table},
    registry::{Client, Connection, PAGE_SIZE, print_pages},
};

/// 1 Gb/s in bytes a second.
pub const GIGABIT: f64 = 1e9 / 8.0;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the default quota, and those of members that have their own
    List,
    /// Set limits on the sums over each port's contracts. Those that you leave out stay as they are
    Set {
        /// An AS number, or `default`
        #[arg(value_parser = parse_whose)]
        whose: Whose,
        #[command(flatten)]
        limits: Limits,
    },
    /// Return a member to the default quota, or the default to its built-in values
    Remove {
        /// An AS number, or `default`
        #[arg(value_parser = parse_whose)]
        whose: Whose,
    },
}

#[derive(clap::Args)]
#[group(required = true)]
struct Limits {
    /// Protected prefixes
    #[arg(long, value_name = "N")]
    contracts: Option<u32>,
    /// Rules
    #[arg(long, value_name = "N")]
    rules: Option<u32>,
    /// Bandwidth that is kept free for them, in Gb/s
    #[arg(long, value_name = "GBPS")]
    reserve_gbps: Option<f64>,
}

/// No AS number stands for the default.
#[derive(Clone, Copy, Serialize)]
struct Whose(Option<u32>);

fn parse_whose(text: &str) -> Result<Whose, &'static str> {
    if text.trim().eq_ignore_ascii_case("default") {
        return Ok(Whose(None));
    }
    let asn = text.parse::<Asn>().ok().filter(|asn| asn.0 != 0);
    Ok(Whose(Some(asn.ok_or("expected an AS number or `default`")?.0)))
}

impl Whose {
    fn text(self) -> String {
        self.0.map_or("default".into(), |asn| Asn(asn).to_string())
    }
}

pub async fn run(Arguments { command, output, connection }: Arguments) -> Result<()> {
    let registry = connection.open().await?;
    match command {
        Command::List => {
            let page = async |page_token| {
                let request = proto::ListQuotasRequest { page_size: PAGE_SIZE, page_token };
                registry.ask(Client::list_quotas, request).await.map(|page| (page.quotas, page.next_page_token))
            };
            print_pages::<_, Quota>(output, page).await
        }
        Command::Set { whose, limits: Limits { contracts, rules, reserve_gbps } } => {
            let reserve = reserve_gbps.map(|gigabits| gigabits * GIGABIT);
            let quota = Some(proto::Quota { asn: whose.0.unwrap_or(0), contracts, rules, reserve });
            let quota = registry.ask(Client::set_quota, proto::SetQuotaRequest { quota }).await?.quota;
            Ok(output.print(&Quota::from(quota.unwrap_or_default()))?)
        }
        Command::Remove { whose } => {
            registry.ask(Client::delete_quota, proto::DeleteQuotaRequest { asn: whose.0.unwrap_or(0) }).await?;
            Ok(output.print(&Removed::new(format!("the {} quota", whose.text())))?)
        }
    }
}

/// A limit that is absent is as in the default.
#[derive(Serialize)]
struct Quota {
    asn: Whose,
    contracts: Option<u32>,
    rules: Option<u32>,
    reserve_gbps: Option<f64>,
}

impl From<proto::Quota> for Quota {
    fn from(proto::Quota { asn, contracts, rules, reserve }: proto::Quota) -> Self {
        let reserve_gbps = reserve.map(|bytes| bytes / GIGABIT);
        Self { asn: Whose(Some(asn).filter(|&asn| asn != 0)), contracts, rules, reserve_gbps }
    }
}

impl Row for Quota {
    const HEADINGS: &[&str] = &["MEMBER", "CONTRACTS", "RULES", "RESERVE"];

    fn cells(&self) -> Vec<String> {
        let [contracts, rules] = [self.contracts, self.rules].map(|limit| limit.map(|limit| limit.to_string()));
        let limits = [contracts, rules, self.reserve_gbps.map(|gigabits| format!("{gigabits} Gb/s"))];
        [self.asn.text()].into_iter().chain(limits.map(|limit| limit.unwrap_or("default".into()))).collect()
    }
}

impl Report for Quota {
    fn lines(&self) -> Vec<String> {
        table(std::slice::from_ref(self))
    }
}
