apiVersion: v2
name: ixward-crds
description: The custom resource definitions that the ixward charts need
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
