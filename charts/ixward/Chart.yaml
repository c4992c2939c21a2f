apiVersion: v2
name: ixward
description: One operator's half of an ixward exchange, with its registry, PostgreSQL, Envoy and route server
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
