PATH=$PATH:~/.local/bin
# On a first start, its chat panel would take the keyboard.
settings=${XDG_DATA_HOME:-~/.local/share}/code-server/User/settings.json
[ -e "$settings" ] || { mkdir -p "${settings%/*}" && echo '{"chat.disableAIFeatures": true}' >"$settings"; }
# Its port proxy would show the page of anyone on the node at this session's address.
exec code-server --socket "$SOCKET" --socket-mode 600 --session-socket "$SESSION_DIR/ipc.sock" --auth none \
  --disable-proxy --disable-telemetry --disable-update-check --ignore-last-opened "$PWD"
