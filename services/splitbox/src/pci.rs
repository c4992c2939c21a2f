//! PCI addresses from the environment, where the SR-IOV device plugin puts them.

use anyhow::{Context, Result, ensure};
use ixward_packetio::PortConfig;

/// Gives each port one of the devices that a variable lists, in order.
pub fn assign(variable: &str, ports: &mut [&mut PortConfig]) -> Result<()> {
    let value = std::env::var(variable).with_context(|| format!("cannot read a PCI address from {variable}"))?;
    let (devices, wanted): (Vec<_>, _) = (value.split(',').collect(), ports.len());
    ensure!(devices.len() == wanted, "{variable} must name one device for each of {wanted} ports, and is {value}");
    ports.iter_mut().zip(devices).for_each(|(port, device)| port.pci = Some(device.into()));
    Ok(())
}
