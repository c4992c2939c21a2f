# Each target runs in Debian 12, whose packages it installs and whose DPDK the images are made of.
# This has not been run on GitHub: see CONTRIBUTING.md.
name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  make:
    name: make ${{ matrix.target }}
    runs-on: ubuntu-24.04
    timeout-minutes: 150
    strategy:
      fail-fast: false
      matrix:
        target: [test, e2e]
    steps:
      - uses: actions/checkout@v5
        with:
          # .ci/breaking compares proto/ with the last tag and with origin/main.
          fetch-depth: 0
          persist-credentials: false

      - name: Prepare the runner
        run: |
          # Room for the builds and the cluster's images.
          sudo rm -rf /usr/local/lib/android /usr/share/dotnet
          # The runner's AppArmor reaches into a privileged container. It would restrict the tests' user namespaces,
          # and keep tcpdump from their files.
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          if sudo grep -q '^tcpdump ' /sys/kernel/security/apparmor/profiles; then
            sudo apparmor_parser --remove /etc/apparmor.d/usr.bin.tcpdump
          fi

      - name: Make the Debian image
        run: |
          # Debian 12's own Docker client is too old for some engines. The checkout belongs to the runner's user.
          docker build --tag ixward-ci - <<'IMAGE'
          FROM debian:12
          COPY --from=docker:cli /usr/local/bin/docker /usr/local/bin/
          RUN apt-get update && apt-get install --yes --no-install-recommends git make procps \
              && git config --system safe.directory /src/ixward
          IMAGE

      # Not a job's `container`, which cannot share the runner's network.
      - name: make ${{ matrix.target }}
        env:
          TARGET: ${{ matrix.target }}
        run: |
          # The tests make namespaces, leave orphans to reap, and run PostgreSQL and Chromium.
          options=(--privileged --init --shm-size 2g --env CARGO_INCREMENTAL=0)
          if [[ $TARGET == e2e ]]; then
            # kind's nodes run on the runner's engine. They mount folders in /tmp, and their API is on its loopback.
            options+=(--network host --volume /tmp:/tmp --volume /var/run/docker.sock:/var/run/docker.sock)
          fi
          docker run --rm "${options[@]}" --volume "$PWD:/src/ixward" --workdir /src/ixward ixward-ci make "$TARGET"
