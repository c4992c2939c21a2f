version: "2"
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, gocritic, gosec, intrange, nolintlint, unconvert, unparam, usestdlibvars]
  settings:
    gosec:
      excludes:
        - G115 # Every conversion of a length or a time.
        - G304 # Reading the files that the configuration names.
  exclusions:
    presets: [std-error-handling]
    rules:
      # Tests run programs and write files in folders of their own.
      - {path: '(_test\.go|test/)', linters: [gosec]}
      # The SDK deprecates the one dashboard schema that every Grafana loads.
      - {path: charts/monitoring/, text: SA1019, linters: [staticcheck]}
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports: {local-prefixes: [ixward]}
