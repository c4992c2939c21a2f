//! `--check`.

use std::path::Path;
use std::time::SystemTime;

use anyhow::Context;
use ixward_service::Source;

use crate::config::Config;
use crate::duty::Duty;
use crate::import_policy::PolicyFile;

pub fn run(path: &Path) -> anyhow::Result<()> {
    let (mut config, name) = (Config::load(path)?, path.display());
    let key = ixward_service::read_key(&config.key)?.public();
    config.import_policy.take().map(PolicyFile::open).transpose()?;
    config.console.check_certificate()?;
    let filter = match &config.filter {
        Some(_) if config.instance > 0 => Some("It ignores `filter`, as a port's second agent.".into()),
        filter => filter.as_ref().map(ixward_protection::Config::describe).transpose()?,
    };
    let splitbox = if config.instance == 0 { config.splitbox.describe()? } else { None };
    let print_stored = || filter.iter().chain(&splitbox).for_each(|line| println!("{line}"));
    let Source::File(file) = config.directory.source(&config.folder)? else {
        match config.check_is_one_router() {
            Ok(()) => print!("{name} is valid."),
            Err(error) => print!("{name} is valid for a gateway alone: {error}."),
        }
        println!(" To check its registries: ixward check --config {name}");
        print_stored();
        return Ok(());
    };
    let directory = ixward_service::read_directory(&file)?
        .verify(&config.directory.operators(), SystemTime::now())
        .with_context(|| file.display().to_string())?;
    let member = directory
        .member_by_key(&key)
        .with_context(|| format!("{} lists no member with the key {key}", file.display()))?;
    config.settle(member.gateway).with_context(|| name.to_string())?;

    println!("{name} is valid.");
    let (server, own) = (directory.route_server_asn(), member.asn);
    for neighbours in config.neighbours.chunk_by(|first, second| first.duty == second.duty) {
        let (heading, peer) = match neighbours[0].duty {
            Duty::Serve => (format!("The agent speaks as AS{server} to"), own),
            Duty::Listen => (format!("In shadow mode the agent speaks as AS{server}, and sends no route, to"), own),
            Duty::Shadow => (format!("It listens as AS{own} to"), server),
            Duty::Relay => (format!("The gateway speaks as AS{own} to"), server),
            Duty::Detect => (format!("It takes FlowSpec alone, as AS{server} unless over iBGP, from"), own),
        };
        println!("{heading}:");
        for neighbour in neighbours {
            println!("  AS{} at {} for {}", neighbour.asn.unwrap_or(peer), neighbour.address, neighbour.carried());
        }
    }
    print_stored();
    Ok(())
}
