# Makes the database if the volume is empty, and gives its owner the Secret's password.
set -eu

if [ ! -d "$PGDATA" ]; then
  # Built aside, so that an interrupted start leaves nothing that passes for a database.
  rm -rf "$PGDATA.new"
  initdb --pgdata="$PGDATA.new" --username=postgres --auth=reject --encoding=UTF8 --locale=C --data-checksums
  mv "$PGDATA.new" "$PGDATA"
fi
# The kubelet may have opened it to the pod's group, which PostgreSQL refuses.
chmod 700 "$PGDATA"

pg_ctl start --timeout=3600 --options="-c config_file=/etc/ixward/postgresql.conf -c listen_addresses=''"
psql --username=postgres --dbname=postgres --set=ON_ERROR_STOP=1 --file=/etc/ixward/prepare.sql
pg_ctl stop --timeout=3600
