version: v2
managed:
  enabled: true
  override:
    - {file_option: go_package, path: ixward/directory/v1, value: "ixward/proto/go/directory/v1;directoryv1"}
    - {file_option: go_package, path: ixward/placement/v1, value: "ixward/proto/go/placement/v1;placementv1"}
    - {file_option: go_package, path: ixward/registry/v1, value: "ixward/proto/go/registry/v1;registryv1"}
    - {file_option: go_package, path: ixward/routes/v1, value: "ixward/proto/go/routes/v1;routesv1"}
    - {file_option: go_package, path: ixward/surelink/v1, value: "ixward/proto/go/surelink/v1;surelinkv1"}
plugins:
  - {local: [go, tool, protoc-gen-go], out: ., opt: module=ixward}
  - {local: [go, tool, protoc-gen-go-grpc], out: ., opt: module=ixward}
inputs:
  - directory: .
    paths:
      - proto/ixward/directory
      - proto/ixward/placement
      - proto/ixward/registry
      - proto/ixward/routes/v1/reason.proto
      - proto/ixward/surelink
