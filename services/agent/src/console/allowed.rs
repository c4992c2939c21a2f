//! The only calls that the console carries. A new call is out of its reach until it is listed here.

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    /// It needs no session.
    SignIn,
    Read,
    /// It is logged, and refused by `read-only`.
    Change,
}

#[derive(Clone, Copy)]
pub enum Target {
    Agent,
    SplitBox,
    Tunnel,
    Monitor,
}

use Access::{Change, Read, SignIn};
use Target::{Agent, Monitor, SplitBox, Tunnel};

const CALLS: &[(&str, Access, Target)] = &[
    ("/ixward.agent.v1.ConsoleService/OpenSession", SignIn, Agent),
    ("/ixward.agent.v1.ConsoleService/CloseSession", Read, Agent),
    ("/ixward.agent.v1.ConsoleService/GetOverview", Read, Agent),
    ("/ixward.agent.v1.AgentService/GetStatus", Read, Agent),
    ("/ixward.agent.v1.AgentService/ListRoutes", Read, Agent),
    ("/ixward.agent.v1.AgentService/ListAnnouncements", Read, Agent),
    ("/ixward.agent.v1.LookingGlassService/SearchRoutes", Read, Agent),
    ("/ixward.agent.v1.LookingGlassService/SearchAnnouncements", Read, Agent),
    ("/ixward.agent.v1.LookingGlassService/GetMatrix", Read, Agent),
    ("/ixward.agent.v1.LookingGlassService/ListPeers", Read, Agent),
    ("/ixward.agent.v1.ShadowService/Compare", Read, Agent),
    ("/ixward.agent.v1.ImportPolicyService/GetImportPolicy", Read, Agent),
    ("/ixward.agent.v1.ImportPolicyService/CheckImportPolicy", Read, Agent),
    ("/ixward.agent.v1.ImportPolicyService/SetImportPolicy", Change, Agent),
    ("/ixward.agent.v1.RuleService/CheckFilterRules", Read, Agent),
    ("/ixward.agent.v1.RuleService/GetFilterRules", Read, Agent),
    ("/ixward.agent.v1.RuleService/CheckSplitboxRules", Read, Agent),
    ("/ixward.agent.v1.ContractService/ListContracts", Read, Agent),
    ("/ixward.agent.v1.ContractService/WatchContracts", Read, Agent),
    ("/ixward.agent.v1.ContractService/ApplyRules", Change, Agent),
    ("/ixward.agent.v1.ContractService/StopContracts", Change, Agent),
    ("/ixward.agent.v1.AuditService/ListAudits", Read, Agent),
    ("/ixward.agent.v1.AuditService/ExportReport", Read, Agent),
    ("/ixward.agent.v1.SteeringService/GetSteering", Read, Agent),
    ("/ixward.splitbox.v1.ClientService/GetStatus", Read, SplitBox),
    ("/ixward.splitbox.v1.ClientService/Apply", Change, SplitBox),
    ("/ixward.splitbox.v1.ClientService/Stop", Change, SplitBox),
    ("/ixward.surelink.v1.LinkService/GetStatus", Read, Tunnel),
    ("/ixward.surelink.v1.LinkService/WatchStatus", Read, Tunnel),
    ("/ixward.surelink.v1.MonitorService/WatchHealth", Read, Monitor),
];

pub fn find(path: &str) -> Option<(&'static str, Access, Target)> {
    CALLS.iter().copied().find(|(listed, ..)| *listed == path)
}
