package ixf

import (
	"encoding/json"

	"ixward/services/registry/internal/document"
)

// The parts of the IX-F schema that are read. They are the same in versions 0.6, 0.7 and 1.0.

type file struct {
	Version json.Number `json:"version"`
	IXPs    []ixp       `json:"ixp_list"`
	// Each is decoded alone, so that an error can name it.
	Members []json.RawMessage `json:"member_list"`
}

type ixp struct {
	ID        json.Number `json:"ixp_id"`
	ShortName string      `json:"shortname"`
	VLANs     []struct {
		ID   json.Number `json:"id"`
		Name string      `json:"name"`
	} `json:"vlan"`
}

type member struct {
	ASN  document.ASN `json:"asnum"`
	Name string       `json:"name"`
	// Version 0.6 marks a route server here.
	Type        string       `json:"member_type"`
	Connections []connection `json:"connection_list"`
}

type connection struct {
	IXP   json.Number  `json:"ixp_id"`
	State string       `json:"state"`
	VLANs []attachment `json:"vlan_list"`
}

type attachment struct {
	VLAN json.Number `json:"vlan_id"`
	IPv4 endpoint    `json:"ipv4"`
	IPv6 endpoint    `json:"ipv6"`
}

type endpoint struct {
	Address   string      `json:"address"`
	MACs      []string    `json:"mac_addresses"`
	MaxPrefix json.Number `json:"max_prefix"`
	// Versions 0.7 and 1.0 mark a route server in these.
	ServiceTypes []string  `json:"service_type"`
	Services     []service `json:"services"`
}

type service struct {
	Type string `json:"type"`
}
