//! Which device a port is, and DPDK's arguments for it.

use serde::Deserialize;

use crate::Error;

/// Each queue's 12,288 buffers, for each KiB of their size. Without hugepages, each is padded to whole pages.
const MIB_PER_QUEUE_AND_KIB: usize = 20;

/// One port. It has either `pci` or `virtual`.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct PortConfig {
    /// A NIC or virtual function, as `0000:3b:02.0`, with any of its driver's options after a comma.
    pub pci: Option<String>,
    /// One of DPDK's virtual devices, as `net_af_packet0,iface=peering`.
    pub r#virtual: Option<String>,
    /// How many threads receive and send.
    #[serde(default = "one")]
    pub queues: u16,
    /// The longest IP packet.
    #[serde(default = "ethernet_mtu")]
    pub mtu: u16,
}

fn one() -> u16 {
    1
}

fn ethernet_mtu() -> u16 {
    1500
}

impl PortConfig {
    /// Finds what is wrong without touching the device.
    pub fn check(&self) -> Result<(), Error> {
        let fault = match (&self.pci, &self.r#virtual) {
            (None, None) | (Some(_), Some(_)) => "a port has either `pci` or `virtual`",
            _ if self.name().is_empty() || self.device().contains('\0') => "a port's device needs a name",
            _ if self.queues == 0 => "a port needs at least one queue",
            _ if !(1280..=9180).contains(&self.mtu) => "a port's MTU is from 1280 to 9180",
            _ => return Ok(()),
        };
        Err(Error::Config(fault))
    }

    fn device(&self) -> &str {
        self.pci.as_deref().or(self.r#virtual.as_deref()).unwrap_or_default().trim()
    }

    /// As DPDK spells it, which for PCI is in lower case and with the domain.
    pub(crate) fn name(&self) -> String {
        let name = self.device().split(',').next().unwrap_or_default();
        match (&self.pci, name.matches(':').count()) {
            (None, _) => name.into(),
            (Some(_), 1) => format!("0000:{}", name.to_lowercase()),
            (Some(_), _) => name.to_lowercase(),
        }
    }
}

/// Gives each port one of the devices that an environment variable lists, as the SR-IOV device plugin sets it.
pub fn assign_pci(variable: &str, ports: &mut [&mut PortConfig]) -> Result<(), Error> {
    let value = std::env::var(variable).unwrap_or_default();
    if value.split_terminator(',').count() != ports.len() {
        return Err(Error::Variable { variable: variable.into(), wanted: ports.len(), value });
    }
    ports.iter_mut().zip(value.split(',')).for_each(|(port, device)| port.pci = Some(device.into()));
    Ok(())
}

/// DPDK probes only the devices that are named, so it never takes one of the machine's own.
pub(crate) fn arguments(ports: &[PortConfig], cpu: usize) -> Vec<String> {
    let mut arguments = ["ixward", "--no-telemetry", "--log-level=*:warning"].map(String::from).to_vec();
    arguments.push(format!("--lcores=0@{cpu}"));
    if ports.iter().any(|port| port.pci.is_some()) {
        arguments.push("--in-memory".into());
    } else {
        let buffers = |port: &PortConfig| usize::from(port.queues) * (usize::from(port.mtu) / 1024 + 2);
        let memory = 64 + MIB_PER_QUEUE_AND_KIB * ports.iter().map(buffers).sum::<usize>();
        arguments.extend(["--no-pci", "--no-huge", "--no-shconf", "-m", &memory.to_string()].map(String::from));
    }
    let option = |port: &PortConfig| if port.pci.is_some() { "--allow" } else { "--vdev" };
    arguments.extend(ports.iter().map(|port| format!("{}={}", option(port), port.device())));
    arguments
}

#[cfg(test)]
mod tests {
    use super::*;

    fn port(pci: Option<&str>, device: Option<&str>) -> PortConfig {
        PortConfig { pci: pci.map(Into::into), r#virtual: device.map(Into::into), queues: 1, mtu: 1500 }
    }

    #[test]
    fn only_a_named_pci_device_is_probed() {
        assert!(arguments(&[port(None, Some("net_null0"))], 0).contains(&"--no-pci".into()));
        let nic = port(Some("3B:02.0,option=1"), None);
        assert_eq!(nic.name(), "0000:3b:02.0");
        assert!(arguments(&[nic], 0).contains(&"--allow=3B:02.0,option=1".into()));
        for unclear in [port(None, None), port(Some(" "), None), port(Some("3b:02.0"), Some("net_null0"))] {
            assert!(unclear.check().is_err());
        }
    }
}
