//! `ixward user`: who may use a registry.

use anyhow::Result;
use ixward_directory::{Asn, PublicKey};
use ixward_proto::registry as proto;
use serde::Serialize;

use crate::{
    output::{Output, Removed, Report, Row, joined, table},
    registry::{Client, Connection, PAGE_SIZE, key_bytes, key_in, print_pages},
    values::{present, word_in},
};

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
    /// List the users, apart from the admins in the registry's configuration
    List,
    /// Add a user, or change its role
    Add {
        /// The email address in the user's ID token, or the user's public key
        #[arg(value_name = "EMAIL_OR_KEY", value_parser = parse_name)]
        name: Name,
        /// What the user may do
        #[arg(long, value_enum, ignore_case = true)]
        role: Role,
        /// One of a member admin's AS numbers
        #[arg(long = "asn", value_name = "ASN")]
        asns: Vec<Asn>,
    },
    /// Remove a user
    Remove {
        /// The user's email address or public key
        #[arg(value_name = "EMAIL_OR_KEY", value_parser = parse_name)]
        name: Name,
    },
    /// Show what the registry takes you for
    Whoami,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Role {
    /// Sees and changes everything
    OperatorAdmin = proto::Role::OperatorAdmin as isize,
    /// Sees its own members, makes their tokens and revokes their keys
    MemberAdmin = proto::Role::MemberAdmin as isize,
    /// Sees everything, and changes nothing
    ReadOnly = proto::Role::ReadOnly as isize,
}

/// One of the two is set.
#[derive(Clone, Serialize)]
struct Name {
    email: Option<String>,
    key: Option<PublicKey>,
}

fn parse_name(text: &str) -> Result<Name, &'static str> {
    if text.contains('@') {
        return Ok(Name { email: Some(text.trim().into()), key: None });
    }
    Ok(Name { email: None, key: Some(text.parse().map_err(|_| "expected an email address or a public key")?) })
}

impl Name {
    fn text(&self) -> String {
        self.email.clone().unwrap_or_else(|| joined(self.key.as_slice()))
    }

    fn encode(&self) -> (String, bytes::Bytes) {
        (self.email.clone().unwrap_or_default(), self.key.as_ref().map(key_bytes).unwrap_or_default())
    }
}

pub async fn run(Arguments { command, output, connection }: Arguments) -> Result<()> {
    let registry = connection.open().await?;
    match command {
        Command::List => {
            let page = async |page_token| {
                let request = proto::ListUsersRequest { page_size: PAGE_SIZE, page_token, ..Default::default() };
                registry.ask(Client::list_users, request).await.map(|page| (page.users, page.next_page_token))
            };
            print_pages::<_, User>(output, page).await
        }
        Command::Add { name, role, asns } => {
            let (email, key) = name.encode();
            let user =
                Some(proto::User { email, key, role: role as i32, asns: asns.iter().map(|asn| asn.0).collect() });
            let user = registry.ask(Client::put_user, proto::PutUserRequest { user }).await?.user;
            Ok(output.print(&User::from(user.unwrap_or_default()))?)
        }
        Command::Remove { name } => {
            let (email, key) = name.encode();
            registry.ask(Client::delete_user, proto::DeleteUserRequest { email, key }).await?;
            Ok(output.print(&Removed::new(name.text()))?)
        }
        Command::Whoami => {
            Ok(output.print(&Caller::from(registry.ask(Client::who_am_i, proto::WhoAmIRequest {}).await?))?)
        }
    }
}

#[derive(Serialize)]
struct User {
    #[serde(flatten)]
    name: Name,
    role: String,
    asns: Vec<u32>,
}

impl From<proto::User> for User {
    fn from(user: proto::User) -> Self {
        let role = word_in(user.role().as_str_name(), "ROLE_");
        let name = Name { email: present(user.email), key: key_in(&user.key) };
        Self { name, role, asns: user.asns }
    }
}

impl Row for User {
    const HEADINGS: &[&str] = &["USER", "ROLE", "MEMBERS"];

    fn cells(&self) -> Vec<String> {
        vec![self.name.text(), self.role.clone(), joined(&self.asns.iter().copied().map(Asn).collect::<Vec<_>>())]
    }
}

impl Report for User {
    fn lines(&self) -> Vec<String> {
        table(std::slice::from_ref(self))
    }
}

/// What a registry takes a caller for.
#[derive(Serialize)]
pub struct Caller {
    actor: String,
    role: Option<String>,
    asns: Vec<u32>,
    port_asn: Option<u32>,
    route_server: bool,
}

impl From<proto::WhoAmIResponse> for Caller {
    fn from(answer: proto::WhoAmIResponse) -> Self {
        let user = answer.user.filter(|user| user.role() != proto::Role::Unspecified).map(User::from);
        let (role, asns) = user.map(|user| (Some(user.role), user.asns)).unwrap_or_default();
        let port_asn = Some(answer.port_asn).filter(|&asn| asn != 0);
        Self { actor: answer.actor, role, asns, port_asn, route_server: answer.route_server }
    }
}

impl Caller {
    /// As in `a port of AS64500`, unless the registry does not know the caller.
    pub fn standing(&self) -> Option<String> {
        let members: String = self.asns.iter().map(|&asn| format!(" {}", Asn(asn))).collect();
        let role = self.role.as_ref().map(|role| format!("{role}{members}"));
        let port = self.port_asn.map(|asn| format!("a port of {}", Asn(asn)));
        role.or(port).or(self.route_server.then(|| "a route server".into()))
    }
}

impl Report for Caller {
    fn lines(&self) -> Vec<String> {
        vec![format!("{}: {}", self.actor, self.standing().unwrap_or("not known to this registry".into()))]
    }
}
