# shellcheck shell=bash
# Installs what the checks need into a cache folder outside the checkout. Source it, then call a need_* function.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/hookgate
n8n_version=2.41.1
mkdir -p "$cache"

fail() {
  echo "error: $*" >&2
  exit 1
}

# install_once NAME COMMAND...: runs COMMAND in an empty $cache/NAME unless an earlier run finished there.
install_once() {
  local folder=$cache/$1
  shift
  (
    flock 9
    [[ -e $folder/.done ]] && exit
    echo "Installing $folder" >&2
    rm -rf "$folder"
    mkdir -p "$folder"
    cd "$folder" || exit
    # An installer's stray children must not inherit the lock.
    "$@" >&2 9>&-
    touch "$folder/.done"
  ) 9>"$folder.lock"
}

# Puts Node 24 or newer, which n8n needs, first on the PATH.
need_node() {
  if node -e 'process.exit(parseInt(process.versions.node) >= 24 ? 0 : 1)' 2>/dev/null; then return; fi
  [[ -e $cache/node-24/.done ]] || command -v micromamba >/dev/null ||
    fail "n8n needs Node 24. Put it on the PATH, or install micromamba so that this script can fetch it."
  install_once node-24 micromamba create --yes --quiet --prefix "$cache/node-24/env" --channel conda-forge nodejs=24
  export PATH=$cache/node-24/env/bin:$PATH
}

install_n8n() {
  local prefix
  prefix=$(node -p 'path.resolve(process.execPath, "../..")')
  echo '{"private": true}' >package.json
  npm install --ignore-scripts --no-audit --no-fund --loglevel=error "n8n@$n8n_version"
  # The one native module that n8n needs and that does not ship built. Node's own headers spare a download.
  JOBS=max npm_config_nodedir=$prefix CPLUS_INCLUDE_PATH=$prefix/include npm rebuild sqlite3
}

# Sets N8N_BIN.
need_n8n() {
  need_node
  install_once "n8n-$n8n_version" install_n8n
  export N8N_BIN=$cache/n8n-$n8n_version/node_modules/n8n/bin/n8n
}
