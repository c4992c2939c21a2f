apiVersion: v2
name: ixward-member
description: The agent that joins one port of a member to an ixward exchange
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
