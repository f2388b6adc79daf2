# Set-up shared by bin/demo and bin/test. Source it from the top of the checkout.

fail() { printf '%s\n' "$@" >&2; exit 1; }

# What the sandbox needs, as COMMAND:PACKAGE or PATH:PACKAGE. What is present is never installed again.
# The -core packages hold MariaDB's programs without its system service.
SANDBOX_NEEDS=(
  slurmctld:slurmctld slurmd:slurmd slurmdbd:slurmdbd sbatch:slurm-client munged:munge
  mariadbd:mariadb-server-core mariadb-install-db:mariadb-server-core mariadb:mariadb-client-core
  sshd:openssh-server redis-server:redis-server sudo:sudo useradd:passwd ps:procps
  mpicc:libopenmpi-dev mpirun:openmpi-bin gcc:gcc /usr/include/stdio.h:libc6-dev
  nsenter:util-linux mount:mount /usr/bin/python3:python3
)
# For terminals and the desktop. The demo fetches its other apps itself.
APP_NEEDS=(tmux:tmux Xtigervnc:tigervnc-standalone-server xauth:xauth icewm-session:icewm xterm:xterm
  /usr/share/fonts/truetype/dejavu:fonts-dejavu-core)
# The login shells of the site with history.
HISTORY_NEEDS=(tcsh:tcsh zsh:zsh)
# Lmod does as well, and the two packages conflict.
[ -e /etc/profile.d/lmod.sh ] || SANDBOX_NEEDS+=(/etc/profile.d/modules.sh:environment-modules)

# The system's own comes first, since it is built with optimisations that pyenv, for one, leaves out.
find_python() {
  local python
  for python in /usr/bin/python3 python3 python3.14 python3.13 python3.12 python3.11; do
    if "$python" -c 'import sys, ensurepip; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
      echo "$python"
      return
    fi
  done
  return 1
}

# python-ldap is built from source.
python_headers() {
  local header
  header=$("$(find_python || echo python3)" -c 'import sysconfig; print(sysconfig.get_path("include"))' 2>/dev/null) || true
  echo "${header:-/usr/include/python3}/Python.h:python3-dev"
}

# Ubuntu 22.04 puts a version in these names, and its python3 is too old.
package_name() {
  if grep -qs '^VERSION_CODENAME=jammy' /etc/os-release; then
    case $1 in mariadb-*) set -- "$1-10.6" ;; python3-venv | python3-dev) set -- "python3.11-${1#*-}" ;; esac
  fi
  echo "$1"
}

ensure_packages() {
  local need answer missing=()
  for need in "$@"; do
    PATH=$PATH:/usr/sbin:/sbin command -v "${need%%:*}" >/dev/null || [ -e "${need%%:*}" ] || missing+=("$(package_name "${need##*:}")")
  done
  [ -x .venv/bin/python ] || find_python >/dev/null || missing+=("$(package_name python3-venv)")
  [ ${#missing[@]} -gt 0 ] || return 0
  # shellcheck disable=SC2207  # package names hold no spaces
  missing=($(printf '%s\n' "${missing[@]}" | sort -u))

  local instead="To use a real cluster instead, which needs only Python 3.11 and Redis here, see docs/install.md."
  command -v apt-get >/dev/null ||
    fail "The sandbox cluster needs Debian or Ubuntu. Missing here: ${missing[*]}." "$instead"

  echo "These system packages are missing: ${missing[*]}"
  echo "Installing them starts and enables no service, and removes no package."
  if [ "$(id -u)" = 0 ]; then
    bin/lib/install-packages "${missing[@]}"
    return
  fi
  command -v sudo >/dev/null ||
    fail "There is no sudo here. Ask an administrator to run: bin/lib/install-packages ${missing[*]}" "$instead"
  if [ -z "${CI:-}" ]; then
    read -r -p "Install them with sudo? [y/N] " answer || answer=
    [[ $answer == [yY]* ]] || fail "Nothing was installed." "$instead"
  fi
  sudo bin/lib/install-packages "${missing[@]}"
}

ensure_venv() {
  local requirements=$1 python wanted stamp=.venv/.installed-$1
  if [ ! -x .venv/bin/pip ]; then
    python=$(find_python) || fail "Cluster Portal needs Python 3.11 or newer, with its venv module."
    "$python" -m venv .venv
  fi
  wanted=$(cat requirements*.txt pyproject.toml hatch_build.py browser/package-lock.json browser/bundles/* locale/*/LC_MESSAGES/*.po | cksum)$PWD
  [ "$(cat "$stamp" 2>/dev/null)" != "$wanted" ] || [ ! -d portal/static/libraries ] || return 0
  echo "Installing Python packages into .venv ..."
  .venv/bin/python -m pip install --quiet --disable-pip-version-check -r "$requirements" -e .
  echo "$wanted" >"$stamp"
}
