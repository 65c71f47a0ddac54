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

# Names a cache folder after the files that decide its content, so that a changed pin installs afresh.
fingerprint() {
  cat "$@" | sha256sum | cut -c1-12
}

install_packages() {
  cp "$1/package.json" .
  if [[ -e $1/package-lock.json ]]; then
    cp "$1/package-lock.json" .
    npm ci --ignore-scripts --no-audit --no-fund --loglevel=error
  else
    npm install --ignore-scripts --no-audit --no-fund --loglevel=error
  fi
}

# need_packages FOLDER: links FOLDER/node_modules to the cached dependencies of its package.json.
need_packages() {
  local folder=$root/$1 name
  need_node
  # Whoever ran `npm install` there looks after that folder.
  if [[ -d $folder/node_modules && ! -L $folder/node_modules ]]; then return; fi
  name=npm-$(basename "$1")-$(fingerprint "$folder"/package*.json)
  install_once "$name" install_packages "$folder"
  ln -sfn "$cache/$name/node_modules" "$folder/node_modules"
}

install_python() {
  python3 -c 'import ensurepip' 2>/dev/null || install_debian python3-venv
  python3 -m venv .
  bin/pip install --quiet --requirement "$1"
}

# Sets E2E_PYTHON, an interpreter that has the MCP SDK.
need_python() {
  local pins=$root/tests/e2e/requirements.txt name
  name=python-$(fingerprint "$pins")
  install_once "$name" install_python "$pins"
  export E2E_PYTHON=$cache/$name/bin/python
}

# Sets TOOLBOX_BIN: Google's MCP Toolbox itself, without the Python launcher that would slow its start.
need_toolbox() {
  local pins=$root/benches/requirements.txt name
  name=toolbox-$(fingerprint "$pins")
  install_once "$name" install_python "$pins"
  TOOLBOX_BIN=$(find "$cache/$name/lib" -type f -path '*/toolbox_server/*' -name toolbox)
  chmod +x "$TOOLBOX_BIN"
  export TOOLBOX_BIN
}

install_debian() {
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600)
  command -v apt-get >/dev/null || fail "please install: $*"
  [[ $EUID == 0 ]] || apt=(sudo "${apt[@]}")
  echo "Installing $*" >&2
  "${apt[@]}" update >&2
  "${apt[@]}" install --yes --no-install-recommends "$@" >&2
}

# Puts PostgreSQL's server, nginx, curl and Chromium on the PATH. Debian keeps the first two off a user's.
need_programs() {
  local missing=()
  PATH=$PATH:/usr/sbin
  command -v initdb >/dev/null || compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || missing+=(postgresql)
  command -v nginx >/dev/null || missing+=(nginx)
  command -v curl >/dev/null || missing+=(curl)
  command -v openssl >/dev/null || missing+=(openssl)
  command -v chromium >/dev/null || missing+=(chromium)
  ((${#missing[@]} == 0)) || install_debian "${missing[@]}"
  command -v initdb >/dev/null || PATH=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -1):$PATH
}
