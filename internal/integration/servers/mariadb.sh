#!/bin/bash
# Throwaway MariaDB: user rig, password rig-password, database rig, on 127.0.0.1:PORT.
# usage: mariadb.sh STATE_DIR PORT      (Debian: mariadb-server-core mariadb-client-core)
# It also offers TLS if STATE_DIR holds server.crt and server.key.
# Run as root, it drops to nobody, who must be able to reach STATE_DIR.
set -euo pipefail
mkdir -p "${1:?state dir}"; state=$(cd "$1" && pwd); port=${2:?port}
PATH=$PATH:/usr/sbin
as=()
if [ "$(id -u)" = 0 ]; then chown -R nobody "$state"; as=(setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups); fi
cd "$state"
common=(--no-defaults --datadir="$state/data" --innodb-log-file-size=8M --innodb-buffer-pool-size=32M)
[ -d data/mysql ] || "${as[@]}" mariadb-install-db "${common[@]}" --skip-test-db --skip-name-resolve >install.log
cat >init.sql <<'EOF'
CREATE DATABASE IF NOT EXISTS rig;
CREATE USER IF NOT EXISTS 'rig'@'127.0.0.1' IDENTIFIED BY 'rig-password';
GRANT ALL ON *.* TO 'rig'@'127.0.0.1' WITH GRANT OPTION;
EOF
chmod 644 init.sql
[ ! -f server.crt ] || common+=(--ssl-cert="$state/server.crt" --ssl-key="$state/server.key")
exec "${as[@]}" mariadbd "${common[@]}" --bind-address=127.0.0.1 --port="$port" --skip-name-resolve \
  --socket="$state/sock" --pid-file="$state/pid" --init-file="$state/init.sql" \
  --character-set-server=utf8mb4 --innodb-flush-log-at-trx-commit=0
