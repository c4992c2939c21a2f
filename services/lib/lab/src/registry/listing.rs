//! Putting SplitBox hosts and surelink endpoints in the registries' directory.

use anyhow::Result;
use ixward_directory::{SecretKey, SplitboxHost, SplitboxRole, SurelinkEndpoint};
use ixward_proto::registry::{self as proto, SetSplitboxHostsRequest, SetSurelinkEndpointsRequest};

use super::Registries;

impl Registries {
    /// Has the role's operator list these hosts, and waits until the directory has them. It needs a pair of route
    /// servers.
    pub async fn list_splitbox_hosts(&self, role: SplitboxRole, hosts: &[SplitboxHost]) -> Result<()> {
        let registry = &self[role.side()];
        let role = proto::SplitboxRole::from(role);
        let request = SetSplitboxHostsRequest { role: role.into(), hosts: hosts.iter().map(Into::into).collect() };
        let admin = registry.admin().await?;
        let set = || async { admin.clone().set_splitbox_hosts(request.clone()).await };
        set().await?;
        let is_listed = || async { set().await.is_ok_and(|answer| answer.get_ref().listed) };
        registry.daemon.until("did not list the SplitBox hosts", is_listed).await
    }

    /// Has the port with this enrolled key state its endpoints to both operators, and waits until the directory has
    /// them.
    pub async fn list_surelink_endpoints(&self, key: &SecretKey, endpoints: &[SurelinkEndpoint]) -> Result<()> {
        let request = SetSurelinkEndpointsRequest { endpoints: endpoints.iter().map(Into::into).collect() };
        for registry in &self.registries {
            registry.connect(key).await?.set_surelink_endpoints(request.clone()).await?;
        }
        for registry in &self.registries {
            let port = registry.connect(key).await?;
            let is_listed = || async {
                port.clone().set_surelink_endpoints(request.clone()).await.is_ok_and(|answer| answer.get_ref().listed)
            };
            registry.daemon.until("did not list the surelink endpoints", is_listed).await?;
        }
        Ok(())
    }
}
