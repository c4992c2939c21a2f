package main

// What a member sees.
var member = audience{"ixward member", "ixward-agent", []board{
	memberOverview, memberRoutes, memberFilter, memberSplitBox, memberSurelinks,
}}

var (
	synchronised = status("Route servers", "Whether every prefix has a working pair of servers.",
		"min(ixward_agent_synchronised)", yesOrNo("Synchronised", "Stale"))
	sessionsDown     = faults("BGP sessions down", "Between your agents and their neighbours.", "sum(1 - ixward_agent_bgp_established)", red)
	contractAttested = attestation("max(ixward_agent_contract_simulated and ixward_agent_contract_instances > 0)", "Not simulated")
	violations       = faults("Audits violated", "Rounds in the time shown: `ixward filter audit`.",
		`sum(increase(ixward_agent_audit_rounds_total{outcome="violated"}[$__range]))`, red)
	splitBoxServing = status("SplitBox", "Whether probes come through every party, and traffic is steered.",
		"min(ixward_splitbox_serving)", yesOrNo("Serving", "Not serving"))
	linksDown = faults("Surelinks down", "Links with no path. Their traffic is dropped.", "sum(1 - ixward_surelink_link_up)", red)

	filtered = graph("Filtered packets", "As the filter's instances report them. The audit checks what was passed.", packetRate,
		by("prefix", rate("ixward_agent_contract_passed_packets_total")).then("passed"),
		by("prefix", rate("ixward_agent_contract_dropped_packets_total")).then("dropped"))
	pathLoss = graph("Loss on surelink paths", "Over the last ten seconds. Forward is towards the peer.", ratio,
		by("link, path, direction", "ixward_surelink_monitor_loss_ratio"))
)

var memberOverview = board{
	"overview", "Overview",
	"Only you see this. It comes from your own processes, and names your protected prefixes and your surelinks' peers, " +
		"so keep it out of an operator's Prometheus.",
	[]line{
		beside(processesDown(), synchronised, sessionsDown, contractAttested, violations, splitBoxServing, linksDown),
		alertsAndProcesses(),
		beside(graph("Routes from other members", "Those that each agent holds.", count, by("pod", "ixward_agent_held_routes")), filtered, pathLoss),
	},
}

var memberRoutes = board{
	"routes", "Route server",
	"Each operator sees your routes' prefixes and origins. Neither sees their paths or communities, who gets them, which " +
		"routes you get, or how you rank them. That holds while the two do not pool their shares.",
	[]line{
		beside(synchronised, sessionsDown,
			figure("Routes received", "From other members: `ixward routes`.", "max(ixward_agent_held_routes)"),
			figure("Routes announced", "Your own.", "max(ixward_agent_announced_routes)"),
			faults("Stale routes", "They date from a lost session, and go after staleTime.", "max(ixward_agent_stale_routes)", orange),
			status("Import policy", "After a mistake in the file, the last good one stays in force.",
				"min(ixward_agent_import_policy_valid)", yesOrNo("In force", "Refused")),
		),
		under("Sessions",
			timeline("Route servers", "By agent, server and pair. A pair works only with both its servers.", yesOrNo("Connected", "Down"),
				by("pod, server, pair", "ixward_agent_server_connected")),
			timeline("BGP", "By agent and neighbour.", yesOrNo("Established", "Down"), by("pod, neighbour", "ixward_agent_bgp_established")),
		),
		under("From other members",
			graph("Routes", "What each agent holds, and what its router has of that.", count,
				by("pod", "ixward_agent_held_routes").then("held"), by("pod", "ixward_agent_stale_routes").then("stale"),
				by("pod, neighbour", "ixward_agent_bgp_advertised_routes").then("advertised")),
			graph("Changes sent to the router", "Forged routes are dropped before that.", eventRate,
				total("announced", rate("ixward_agent_bgp_sent_announcements_total")),
				total("withdrawn", rate("ixward_agent_bgp_sent_withdrawals_total")),
				total("forged", rate("ixward_agent_forged_routes_total"))),
		),
		under("From your router",
			graph("Routes", "Unsent changes wait for the servers.", count,
				by("pod", "ixward_agent_announced_routes").then("announced"), by("pod", "ixward_agent_unsent_changes").then("unsent")),
			graph("UPDATEs", "The agent's log has the fault in each malformed one.", eventRate,
				total("read", rate("ixward_agent_bgp_updates_total")), total("malformed", rate("ixward_agent_bgp_malformed_updates_total"))),
			list("Refusals", "Of your routes, since each agent started.", "No route was refused", "refusals", count,
				by("reason", "ixward_agent_refusals_total")),
		),
	},
}

var memberFilter = board{
	"filter", "DDoS filter",
	"The exchange sees each protected prefix, its number of rules, and each packet's verdict. In SGX it cannot read your " +
		"rules or forge an audit. **With simulated attestation it can do both, and a verified audit proves nothing.**",
	[]line{
		beside(contractAttested, violations,
			figure("Prefixes filtered", "Contracts whose traffic is steered to the filter.", `sum(ixward_agent_contract_state{state="filtering"})`),
			faults("Contracts with a problem", "`ixward filter status` names each.", "sum(ixward_agent_contract_problem)", red),
			status("Placement", "Without it, no new filter starts.", "1 - max(ixward_agent_placement_unreachable)", yesOrNo("No fault", "Unreachable")),
			faults("Sessions in band", "They could not use the control address, so a flood would cut them.", "sum(ixward_agent_in_band_connections)", orange),
		),
		under("Traffic", filtered,
			graph("Filtered bits", "What is passed has to fit your port.", bitRate,
				by("prefix", bits("ixward_agent_contract_passed_bytes_total")).then("passed"),
				by("prefix", bits("ixward_agent_contract_dropped_bytes_total")).then("dropped")),
		),
		under("Contracts and audits",
			list("Contracts", "Apply the rules again to renew one.", "There is no contract", "ends in", seconds, by("prefix, state",
				"ixward_agent_contract_state * ignoring (state) group_left () ((ixward_agent_contract_expiry_seconds > 0) - time())")),
			graph("Audit rounds each minute", "As the victim, and as a neighbour that sends to another member's filter.", count,
				by("role, outcome", perMinute("ixward_agent_audit_rounds_total"))),
			graph("FlowSpec routes", "Unplaced ones are valid, but no contract can take them.", count,
				total("accepted", "ixward_agent_flowspec_accepted_flows"), total("refused", "ixward_agent_flowspec_refused_flows"),
				total("unplaced", "ixward_agent_flowspec_unplaced_flows")),
		),
	},
}

var memberSplitBox = board{
	"splitbox", "SplitBox",
	"Only your client knows your rules and each packet's verdict. The exchange's entry sees the packets, and masks mixed " +
		"with decoys. The partner's processors see which rows a packet hits. Together they could work out your rules.",
	[]line{
		beside(splitBoxServing,
			figure("Prefixes steered", "Those whose traffic goes to an entry.", "sum(ixward_agent_splitbox_steered_prefixes)"),
			faults("Prefixes refused", "The directory no longer allows them.", "sum(ixward_agent_splitbox_refused_prefixes)", red),
			figure("Connections", "Those that the client tracks.", "sum(ixward_splitbox_connections)"),
		),
		under("Traffic",
			graph("Packets", "`direct` ones came by no entry.", packetRate,
				by("event", rate(`ixward_splitbox_packets_total{job="ixward-splitbox-client", event!="probes"}`))),
			graph("Dropped as you asked", "By a rule or a rate limit.", packetRate,
				by("cause", rate(`ixward_splitbox_drops_total{cause=~"rule|over_limit"}`))),
			graph("Dropped otherwise", "`incomplete` packets lacked a processor's answer.", packetRate,
				by("cause", rate(`ixward_splitbox_drops_total{cause!~"rule|over_limit"}`))),
		),
		under("Service",
			timeline("Serving", "While it is not, on-failure decides what becomes of traffic.", yesOrNo("Serving", "Not serving"),
				by("pod", "ixward_splitbox_serving")),
			graph("Set-ups each minute", "One follows each change of rules and each failover.", count,
				by("outcome", perMinute(`ixward_splitbox_set_ups_total{job="ixward-splitbox-client"}`))),
			graph("Connections", "Those that the client tracks.", count, by("pod", "ixward_splitbox_connections")),
		),
	},
}

// It turns the label into a number, since a timeline's bar is one series.
const verdicts = `0 * ixward_surelink_monitor_verdict{verdict="unknown"} or ixward_surelink_monitor_verdict{verdict="healthy"}` +
	` or 2 * ixward_surelink_monitor_verdict{verdict="recovering"} or 3 * ixward_surelink_monitor_verdict{verdict="tolerated"}` +
	` or 4 * ixward_surelink_monitor_verdict{verdict="bad"}`

var memberSurelinks = board{
	"surelinks", "Surelinks",
	"A path sees that two endpoints have a link, and its packets' times and size classes. It cannot read them, or tell " +
		"which are probes. A registry learns your peers, loss and delay only if you share them.",
	[]line{
		beside(linksDown,
			faults("Paths without keys", "IKE is down on them.", "sum(1 - ixward_surelink_path_established)", orange),
			faults("Paths avoided", "`ixward surelink status` says why.", "sum(ixward_surelink_monitor_weight == bool 0)", orange),
			status("Monitor", "Without it, traffic stays on a path that turns bad.", "min(ixward_surelink_monitored)", yesOrNo("Steering", "Absent")),
			faults("Prefixes withheld", "No longer the peer's, so their traffic is dropped.", "sum(ixward_surelink_withheld_prefixes)", red),
		),
		under("Paths",
			timeline("Verdicts", "A tolerated path is in alarm, but no other is clearly better.",
				[]state{{"Unknown", plain}, {"Healthy", green}, {"Recovering", blue}, {"Tolerated", orange}, {"Bad", red}}, by("link, path", verdicts)),
			graph("Share of flows", "A failover shows as one line falling to 0.", ratio, by("link, path", "ixward_surelink_path_share")),
		),
		beside(pathLoss,
			graph("Extra delay", "The median, beyond that of the link's quickest path.", seconds,
				by("link, path, direction", "ixward_surelink_monitor_extra_delay_seconds")),
			graph("Round trip", "The median.", seconds, by("link, path", "ixward_surelink_monitor_round_trip_seconds")),
		),
		under("Traffic",
			graph("Sent", "Before encryption and padding.", bitRate, by("link, path", bits("ixward_surelink_path_sent_bytes_total"))),
			graph("Received", "After decryption.", bitRate, by("link, path", bits("ixward_surelink_path_received_bytes_total"))),
			list("Alarms", "Since the monitor started.", "No alarm was raised", "alarms", count,
				by("link, path, cause, direction", "ixward_surelink_monitor_alarms_raised_total")),
		),
	},
}
