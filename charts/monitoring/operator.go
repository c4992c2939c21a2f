package main

// What an exchange or a partner sees.
var operator = audience{"ixward", "ixward-registry", []board{
	operatorOverview, operatorRoutes, operatorFilter, operatorSplitBox, operatorSurelinks,
}}

const week = 7 * 24 * 3600

var (
	pairsUp = status("Route-server pairs", "Whether this operator's servers reach the other's.",
		"min(ixward_route_server_paired) + max(ixward_route_server_paired)",
		[]state{{"All down", red}, {"Some down", orange}, {"All up", green}})
	connectedAgents = figure("Agents connected", "At the server that has the fewest.", "min(ixward_route_server_connected_members)")
	listedPorts     = figure("Ports listed", "Enrolled ports in the directory.", "max(ixward_registry_listed_ports)")
	fleetAttested   = attestation(`max(ixward_filter_enclave_info{backend="simulated"}) or 0 * max(ixward_filter_enclave_info)`, "SGX")
	contracts       = figure("Filter contracts", "Prefixes that members have asked to protect.", "sum(ixward_placement_contracts)")
)

const responses = `envoy_http_downstream_rq_xx{envoy_http_conn_manager_prefix!~"admin|monitoring"}`

var operatorOverview = board{
	"overview", "Overview",
	"You see your own processes, and counts. No metric here depends on who gets a route or holds a member's rule, " +
		"and none names a member. The other operator and each member have their own dashboards.",
	[]line{
		beside(processesDown(), pairsUp, connectedAgents, listedPorts, contracts, fleetAttested),
		alertsAndProcesses(),
		under("Registry",
			status("Database", "While it is down, nothing can change.", "min(ixward_registry_database_up)", yesOrNo("Up", "Down")),
			status("Co-signing", "The link to the other operator's registry.", "max(ixward_registry_peer_up)", yesOrNo("Up", "Down")),
			faults("Disputes", "Records on which the operators differ: `ixward member disputes`.", "max(ixward_registry_disputes)", orange),
			remaining("Directory expires in", "It is signed again each day, for 14 days.",
				"max(ixward_registry_directory_expiry_timestamp_seconds) - time()", week),
		),
		beside(
			graph("Calls", "By their gRPC status.", eventRate, by("code", rate("ixward_registry_calls_total"))),
			graph("Open streams", "Agents, servers and pages that follow a replica.", count, by("pod", "ixward_registry_streams")),
			graph("Directory version", "A server whose line lags may miss a revocation.", "none",
				by("pod", "ixward_registry_directory_version"), by("pod", "ixward_route_server_directory_version")),
		),
		under("Envoy",
			graph("Connections", "Each replica takes at most envoy.maxConnections.", count, by("pod", "envoy_server_total_connections")),
			graph("HTTP responses", "By their class. gRPC's own errors count as 2xx.", eventRate,
				query{by("envoy_response_code_class", rate(responses)).expression, "{{envoy_response_code_class}}xx"}),
		),
	},
}

var operatorRoutes = board{
	"routes", "Route server",
	"Your server sees each route's announcer, prefix and origin AS. It does not see who gets the route, its path or its " +
		"communities, or how a member ranks routes. That holds while the two operators do not pool their shares.",
	[]line{
		beside(pairsUp, connectedAgents, listedPorts,
			figure("Routes", "At the server that holds the most.", "max(ixward_route_server_routes)"),
			figure("Routes withheld", "By the import filters: `ixward server routes`.", "max(ixward_route_server_withheld_routes)"),
			figure("ROAs", "At the server that has the fewest.", "min(ixward_route_server_rpki_roas)"),
		),
		under("Sessions",
			timeline("Link to the other server", "While it is down, no new route flows through that pair.",
				yesOrNo("Paired", "Down"), by("pod", "ixward_route_server_paired")),
			graph("Agents connected", "A port may have two agents.", count,
				by("pod", "ixward_route_server_connected_members"), query{"max(ixward_registry_listed_ports)", "ports listed"}),
			graph("Breaks each minute", "Agents cut off for bad input or slowness, and new links to the other server.", count,
				by("pod", perMinute("ixward_route_server_cut_offs_total")).then("cut-offs"),
				by("pod", perMinute("ixward_route_server_pairings_total")).then("pairings")),
		),
		under("Routes",
			graph("Routes", "Sealed routes, and those of them that a filter withholds.", count,
				by("pod", "ixward_route_server_routes").then("held"), by("pod", "ixward_route_server_withheld_routes").then("withheld")),
			graph("Shares computed", "One for each route and member, whether or not the member gets the route.", eventRate,
				by("pod", rate("ixward_route_server_outputs_total"))),
			graph("Time for a batch", "It has gaps while no route changes.", seconds,
				percentile(50, "ixward_route_server_batch_seconds"), percentile(99, "ixward_route_server_batch_seconds")),
			graph("Precomputed transfers", "A burst that empties the pool waits for new ones.", count,
				by("pod", "ixward_route_server_pooled_transfers")),
		),
		under("RPKI",
			timeline("Caches", "With no data from any, RPKI-invalid routes are accepted.",
				[]state{{"Down", red}, {"Not fresh", orange}, {"In use", green}},
				by("pod, cache", "ixward_route_server_rpki_cache_connected + ixward_route_server_rpki_cache_used")),
			graph("Records in use", "A sudden fall points at a validator.", count,
				by("pod", "ixward_route_server_rpki_roas").then("ROAs"), by("pod", "ixward_route_server_rpki_aspas").then("ASPA records")),
		),
		under("Load-aware selection",
			graph("Ports", "Only the exchange's server knows any load.", count,
				query{"max(ixward_route_server_selection_members)", "took part"},
				query{"max(ixward_route_server_selection_measured_ports)", "with a known load"}),
			graph("Time spent on epochs", "It is held below routeServer.selection.busyPercent.", ratio,
				by("pod", rate("ixward_route_server_selection_busy_seconds_total"))),
		),
	},
}

var operatorFilter = board{
	"filter", "DDoS filter",
	"The exchange sees each contract's member, prefix, number of rules and traffic, and each packet's verdict. In SGX it " +
		"cannot read a rule or forge an audit. **With simulated attestation it can do both.**",
	[]line{
		beside(fleetAttested, contracts,
			figure("Instances", "Those that report to placement.", `sum(ixward_placement_instances{state="live"})`),
			faults("Instances missing", "How many more the load needs.", "sum(ixward_placement_instances_missing)", red),
			faults("Contracts with a problem", "Refused, or not run as asked: `ixward contract list`.", "sum(ixward_placement_contract_problems)", orange),
			faults("Violations reported", "In the time shown, by members' audits.", "sum(increase(ixward_placement_violations_total[$__range]))", red),
		),
		under("Traffic",
			graph("Passed and dropped", "By members' rules, in all instances.", packetRate,
				by("event", rate(`ixward_filter_frames_total{event=~"passed|dropped"}`))),
			graph("Received", "By each instance.", packetRate, by("pod", rate(`ixward_filter_frames_total{event="received"}`))),
			graph("Lost for lack of room", "An audit cannot tell this from cheating.", packetRate,
				by("pod", rate("ixward_filter_missed_frames_total")).then("on receiving"),
				by("pod", rate(`ixward_filter_frames_total{event="unsent"}`)).then("on sending")),
		),
		under("Instances",
			list("Enclaves", "`simulated` protects nothing from the exchange.", "No instance runs", "slices", count,
				by("pod, backend", "ixward_filter_slices * on (instance) group_left (backend) ixward_filter_enclave_info")),
			graph("Rules", "In all of an instance's slices.", count, by("pod", "ixward_filter_rules")),
			graph("Enclave memory", "What slices and audits take.", size, by("pod", "ixward_filter_memory_bytes")),
		),
		under("Placement",
			graph("Fleet", "The operator starts the missing ones, up to maxInstances.", count,
				by("state", "ixward_placement_instances"), total("missing", "ixward_placement_instances_missing")),
			graph("Contracts with a problem", "By its kind.", count, by("problem", "ixward_placement_contract_problems")),
			timeline("Calls to the registry", "While one fails, placement keeps what it last heard.", yesOrNo("Works", "Fails"),
				by("call", "ixward_placement_registry_up")),
			graph("Time for a round", "One round plans for the whole fleet.", seconds, percentile(99, "ixward_placement_round_seconds")),
		),
	},
}

var operatorSplitBox = board{
	"splitbox", "SplitBox",
	"The exchange's entry sees the packets, and masks mixed with decoys. The partner's processors see which rows a packet " +
		"hits, and no packet. Neither alone learns a rule or a verdict. Only the member's own dashboard has those.",
	[]line{
		beside(
			figure("Hosts", "Entries at the exchange, and processors at the partner.", "count(ixward_splitbox_members)"),
			figure("Members", "At the host that serves the most.", "max(ixward_splitbox_members)"),
			faults("Failed set-ups", "In the time shown. A host's log has each cause.",
				`sum(increase(ixward_splitbox_set_ups_total{outcome="failed"}[$__range]))`, orange),
		),
		under("Traffic",
			graph("Packets", "Taken by an entry, or evaluated by a processor.", packetRate,
				by("pod", rate(`ixward_splitbox_packets_total{event=~"taken|evaluated"}`))),
			graph("Not served", "`overloaded` needs more CPU, and `over_quota` is a member above its rate.", packetRate,
				by("event", rate(`ixward_splitbox_packets_total{event!~"taken|evaluated"}`))),
			graph("Lost at the port", "`missed` and `unsent` found a queue full.", packetRate,
				by("event", rate(`ixward_splitbox_frames_total{event!~"received|sent|ignored"}`))),
		),
		under("Members",
			graph("Members", "Those that hold an epoch at each host.", count, by("pod", "ixward_splitbox_members")),
			graph("Set-ups each minute", "One follows each change of rules and each failover.", count,
				by("outcome", perMinute("ixward_splitbox_set_ups_total"))),
		),
	},
}

const sharing = `ixward_registry_calls_total{method=~".*/RecordPathHealth"}`

var operatorSurelinks = board{
	"surelinks", "Surelinks",
	"Surelinks run between members. You see their endpoints, but not what a link carries. The registry learns a member's " +
		"peers, loss and delay only if the member shares them, and the portal then shows them.",
	[]line{
		beside(
			figure("Ports with a tunnel", "Those whose endpoints the directory lists.", "max(ixward_registry_surelink_ports)"),
			listedPorts,
			status("Co-signing", "While it is down, a new or changed endpoint waits.", "max(ixward_registry_peer_up)", yesOrNo("Up", "Down")),
		),
		beside(
			graph("Ports with a tunnel", "A tunnel that leaves the directory loses its links.", count,
				query{"max(ixward_registry_surelink_ports)", "ports"}),
			graph("Shared histories each minute", "By gRPC status. It is empty while no member shares.", count, by("code", perMinute(sharing))),
		),
	},
}
