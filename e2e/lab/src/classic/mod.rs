//! A classic route server: BIRD, with the configuration that arouteserver makes for it from local data.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use ixward_directory::Authorisation;
use ixward_sandbox::{Daemon, eventually, output};
use ixward_vetting::Roa;
use serde_json::json;

use crate::irr;
use crate::network::{Host, Station};
use crate::router::ROUTE_SERVER_ASN;

/// Where `.ci/install` puts it.
const AROUTESERVER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../.tools/arouteserver");
/// The oldest version that has roles (RFC 9234).
const BIRD_VERSION: &str = "2.0.11";
const ONLY_DEFAULT_ROUTES: &str =
    "bogons: [{prefix: 0.0.0.0, length: 0, exact: true}, {prefix: '::', length: 0, exact: true}]";

/// What the classic route server is configured from.
#[derive(Default)]
pub struct Setup {
    /// Its clients.
    pub clients: Vec<Client>,
    /// More entries for `clients.yml`.
    pub other_clients: String,
    /// What the IRR says.
    pub authorisations: Vec<Authorisation>,
    /// What the RPKI says.
    pub roas: Vec<Roa>,
    /// Whether it refuses bogon prefixes and ASNs, such as those for documentation.
    pub refuses_bogons: bool,
    /// BIRD's configuration in `footer.local`.
    pub footer: String,
}

/// A port with an IPv4 and an IPv6 session.
pub struct Client {
    /// Its ASN.
    pub asn: u32,
    /// Its place on the LAN.
    pub station: Station,
    /// Whether it is offered every path.
    pub add_path: bool,
}

/// A running classic route server.
pub struct Classic {
    folder: PathBuf,
    _daemon: Daemon,
    _host: Host,
}

impl Classic {
    /// Starts it in a sandbox's `folder`, on a LAN that exists.
    pub fn start(folder: &Path, station: Station, setup: &Setup) -> Result<Self> {
        let folder = folder.join(format!("classic{}", station.0));
        fs::create_dir_all(folder.join("irr"))?;
        write_inputs(&folder, station, setup)?;
        generate(&folder, setup)?;
        let host = Host::attach(station)?;
        let mut bird = host.command("bird");
        bird.args(["-f", "-c", "bird.conf", "-s", "bird.ctl"]).current_dir(&folder);
        let classic = Self { _daemon: Daemon::spawn(&mut bird, &folder.join("bird.log"))?, _host: host, folder };
        eventually("the classic route server to start", || classic.ask("show status"))?;
        Ok(classic)
    }

    /// Runs a `birdc` command.
    pub fn ask(&self, command: &str) -> Result<String> {
        output(Command::new("birdc").args(["-s", "bird.ctl", command]).current_dir(&self.folder))
    }

    /// Its log, in which the filters give their reasons.
    pub fn log(&self) -> Result<String> {
        Ok(fs::read_to_string(self.folder.join("bird.log"))?)
    }
}

fn write_inputs(folder: &Path, station: Station, setup: &Setup) -> Result<()> {
    let general = include_str!("general.yml")
        .replace("RS_ASN", &ROUTE_SERVER_ASN.to_string())
        .replace("ROUTER_ID", &station.ipv4().to_string())
        .replace("REFUSES_BOGONS", &setup.refuses_bogons.to_string())
        .replace("BLACKHOLE_IPV4", &Station::BLACKHOLE.ipv4().to_string())
        .replace("BLACKHOLE_IPV6", &Station::BLACKHOLE.ipv6().to_string());
    let client = |Client { asn, station, add_path }: &Client| {
        let options = json!({"add_path": add_path, "filtering": {"irrdb": {"as_sets": [format!("AS{asn}:AS-ALL")]}}});
        format!("- {}\n", json!({"asn": asn, "ip": station.addresses(), "cfg": options}))
    };
    let clients: String = setup.clients.iter().map(client).collect();
    let roa = |roa: &Roa| json!({"asn": roa.asn, "prefix": roa.prefix, "maxLength": roa.max_length, "ta": "ripe"});
    let files = [
        ("arouteserver.yml", "bgpq3_path: ./bgpq4\ncheck_new_release: false\n"),
        ("general.yml", &general),
        ("clients.yml", &format!("clients:\n{clients}{}", setup.other_clients)),
        ("bogons.yml", ONLY_DEFAULT_ROUTES),
        ("bgpq4", include_str!("bgpq4")),
        ("roas.json", &json!({"roas": setup.roas.iter().map(roa).collect::<Vec<_>>()}).to_string()),
        ("logging.local", "log stderr all;\n"),
        ("footer.local", &setup.footer),
    ];
    files.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))?;
    fs::set_permissions(folder.join("bgpq4"), Permissions::from_mode(0o755))?;
    setup.authorisations.iter().try_for_each(|authorisation| write_irr(&folder.join("irr"), authorisation))
}

/// The stand-in's answers about an AS's set, and about the AS itself. arouteserver asks to include longer prefixes.
fn write_irr(folder: &Path, authorisation: &Authorisation) -> Result<()> {
    let mut widened = authorisation.clone();
    widened.prefixes.iter_mut().for_each(|range| range.max_length = range.prefix.max_prefix_len());
    for name in [format!("AS{}:AS-ALL", widened.asn), format!("AS{}", widened.asn)] {
        irr::write(folder, &name, &widened)?;
    }
    Ok(())
}

fn generate(folder: &Path, setup: &Setup) -> Result<()> {
    let venv = Path::new(AROUTESERVER);
    ensure!(venv.exists(), "arouteserver is missing: run `.ci/install routers`");
    let python = fs::read_dir(venv.join("lib"))?.next().context("arouteserver's folder has no Python")??.path();
    let package = python.join("site-packages/pierky/arouteserver");
    let mut command = Command::new(venv.join("bin/arouteserver"));
    command.args(["bird", "--cfg", "arouteserver.yml", "--target-version", BIRD_VERSION, "--output", "bird.conf"]);
    command.args(["--cache-dir", "irr", "--local-files-dir", ".", "--use-local-files", "logging", "footer"]);
    command.arg("--templates-dir").arg(package.join("templates"));
    command.arg("--logging-config-file").arg(package.join("config.d/log.ini"));
    if setup.refuses_bogons {
        command.arg("--bogons").arg(package.join("config.d/bogons.yml"));
    }
    output(command.current_dir(folder))?;
    output(Command::new("bird").args(["-p", "-c", "bird.conf"]).current_dir(folder)).map(drop)
}
