#!/usr/bin/env bash
# Installs the servers that these tests run, into the folder $1. Needs micromamba.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
mkdir -p "$1" && cd "$1"

micromamba create -y -q -p "$PWD/services" -c conda-forge mongodb=8.0 redis-server docker-compose
# Girder 3's web client builds only with an old Node.js.
micromamba create -y -q -p "$PWD/node" -c conda-forge nodejs=14

python3 -m venv girder
girder/bin/pip install --quiet -r "$here/requirements-girder.txt"
PATH=$PWD/node/bin:$PATH npm_config_cache=$PWD/npm npm_config_audit=false npm_config_fund=false \
    NO_UPDATE_NOTIFIER=1 girder/bin/girder build >web-client.log 2>&1 ||
    { tail -n 40 web-client.log; exit 1; }

# HistomicsTK's requirements pull in GDAL, and its annotation tools need none of that.
python3 -m venv histomicstk
histomicstk/bin/pip install --quiet --no-deps histomicstk==1.4.0 girder-slicer-cli-web==1.5.14
histomicstk/bin/pip install --quiet --no-warn-conflicts -r "$here/requirements-histomicstk.txt"
